#pragma once

/* What a disk is, and which [Disk] sections mean it. */

#include <sys/types.h>

#include "config/cost.h"
#include "config/section.h"

typedef enum DiskKind {
    DISK_REGULAR,
    DISK_PSEUDO,    /* loop, optical, floppy, null: skipped unless a section names it */
    DISK_STACKED,   /* LVM, LUKS, md */
    DISK_BIO_BASED, /* zram and others that bypass blk-mq */
    DISK_NVME_MULTIPATH,
    DISK_MULTIPATH_MEMBER,
} DiskKind;

/* An entry of the hardware database. */
typedef struct Solution {
    char *name;
    CostModel model;
    CostQos qos;
} Solution;

/* Strings are printable and never NULL. */
typedef struct Disk {
    char *name;
    char *node;
    char *sysfs;
    dev_t device;
    uint64_t instance; /* tells it from an earlier disk of the same name and number */
    uint64_t size;
    DiskKind kind;
    bool opted_out; /* SLICED_MANAGE=0 */
    char *class;
    char *firmware, *serial, *wwid, *bus_path;
    GPtrArray *models;     /* the spellings of its model, best first */
    GPtrArray *hwdb_names; /* those, and other spellings that the hardware database may have */
    GPtrArray *links;      /* in /dev */
    GPtrArray *solutions;  /* of Solution */
    char *target_solution; /* of systemd's iocost program; may be NULL */
} Disk;

Disk *disk_new(void);
void disk_free(Disk *disk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Disk, disk_free)

const char *disk_model(const Disk *disk);

/* Whether udev and sysfs have said the same of both. Solutions do not count. */
bool disk_equal(const Disk *a, const Disk *b);

bool disk_matches(const Disk *disk, const Section *section);

/* Whether a matching section picks this disk by more than its class or "*". */
bool section_names_disk(const Section *section);

/* By kernel name, node or link. */
bool disk_is_called(const Disk *disk, const char *name);

/* An empty section that matches this disk alone, by WWID, serial, bus path or, failing all those, its node. It is not
 * stable if a reboot or a replacement could make it mean another disk. */
Section *disk_own_section(const Disk *disk, Origin origin, bool *ret_stable);

/* An empty section that matches the disks of this model and firmware. */
Section *disk_model_section(const Disk *disk, Origin origin);

/* A pattern that matches only this text. */
char *glob_escape(const char *text);

/* sdb before sdaa, loop2 before loop10. For g_ptr_array_sort(). */
int compare_disk_names(const void *a, const void *b);
