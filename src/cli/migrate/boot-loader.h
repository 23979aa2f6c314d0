#pragma once

/* Where the next boot's kernel command line comes from. */

#include "cli/migrate/kernel-arguments.h"

typedef struct BootConfig {
    GPtrArray *lines;  /* of all entries, the default first, as they are now */
    ArgumentEdit ours; /* what earlier migrations have done to them */
    bool edited;       /* there is something to undo */
} BootConfig;

BootConfig boot_config_new(void);
void boot_config_clear(BootConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BootConfig, boot_config_clear)

typedef struct BootLoader {
    const char *name;  /* a public token */
    const char *title; /* for people */

    /* Fills in a new config. */
    int (*read)(BootConfig *config, char **error);

    /* Puts this edit in the place of ours, so an empty one undoes it. After a failure the old one is in force. NULL for
     * a loader that we leave alone. */
    int (*write)(const BootConfig *config, const ArgumentEdit *edit, char **error);

    /* Appends what that would do or, for a loader that we leave alone, what the administrator has to. */
    void (*describe)(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps);
} BootLoader;

extern const BootLoader grub_loader, grubby_loader;

/* NULL in a container. */
const BootLoader *boot_loader_detect(void);

/* Proxmox boots from copies on partitions that are not mounted, and this program refreshes them. */
#define PROXMOX_BOOT_TOOL "proxmox-boot-tool"
bool boots_through_proxmox(void);

/* The file that holds a Raspberry Pi's command line, or NULL. */
const char *raspberry_pi_file(void);

/* Without what the loader adds by itself. */
char *running_command_line(void);
