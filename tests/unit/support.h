#pragma once

/* What the unit tests share: tables, a scratch root, configs from text, and a made-up host and disk. */

#include "config/merge.h"
#include "disk/disk.h"
#include "disk/location.h"
#include "host/host.h"

/* Most tables map a text to a text. */
typedef struct TextCase {
    const char *input, *expected;
} TextCase;

/* Also points $SLICED_ROOT at nothing, so that no test can reach the host's files. */
void test_init(int *argc, char ***argv);

/* Makes a test PATH/N of each row. */
void add_rows(const char *path, const void *rows, size_t count, size_t size, GTestDataFunc test);
#define add_table(path, table, test) add_rows((path), (table), G_N_ELEMENTS(table), sizeof(table)[0], (test))

void assert_contains(const char *text, const char *part);

/* Gives the running test an empty $SLICED_ROOT, which is removed after it. */
void scratch_root_enter(void);
void scratch_write(const char *path, const char *text);
void scratch_link(const char *path, const char *target);

/* The text must be valid. In the file layer it is called test.conf. */
GPtrArray *sections_from(const char *text, Layer layer);

/* One text for each layer; NULL is empty. The shipped defaults are left out. */
Config *config_from(const char *const texts[N_LAYERS]);
Policy *policy_from(const char *const texts[N_LAYERS]);

/* "SEVERITY REASON: MESSAGE", a line each. */
char *findings_text(const GPtrArray *findings);

/* "SUBJECT KEY: FROM -> TO", a line each. */
char *changes_text(const GPtrArray *changes);

/* Unified, with every feature and 16G of RAM. */
Host capable_host(void);

/* /srv and /var lie on sda (8:0), /data on sdb (8:16), /raid on both, /ext4 on sda with a journal, /exfat on sda
 * without charging of buffered writes, and /nfs on no disk. Every other path is still being resolved. */
const Locations *fake_locations(void);

/* sda: a regular sata-ssd, model "Acme SSD 900 Pro", firmware 1.2, serial S123, WWID naa.5001, on pci-0:1f-ata-1. */
Disk *sample_disk(void);
