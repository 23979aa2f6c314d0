#pragma once

/* What we have changed, written before each change so that it can be undone after any crash. It lives under /run, like
 * the changes themselves, in one file for each slice and disk. */

#include "base/files.h"
#include "policy/disk-plan.h"

typedef struct SliceRecord {
    /* The fingerprints that make one of systemd's drop-ins ours. While a change is under way there are two. */
    char *value[N_PROPERTY_KEYS];
    char *previous[N_PROPERTY_KEYS];
    bool anchored;
    bool damaged; /* the file is there, and is no record */
} SliceRecord;

void slice_record_clear(SliceRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SliceRecord, slice_record_clear)

/* A missing record is empty. Saving an empty one removes the file. */
void slice_record_load(const char *slice, SliceRecord *ret);
int slice_record_save(const char *slice, const SliceRecord *record, char **error);
GPtrArray *slice_records_list(void);

/* The values from before our first write. A record of an earlier disk of this name counts as empty. */
void disk_record_load(const Disk *disk, Knobs *ret);
int disk_record_save(const Disk *disk, const Knobs *before, char **error);
void disk_record_remove(const char *name);

/* Whether a release has written it that did not look after write-back throttling. Saving the record ends that. */
bool disk_record_predates_wbt(const Disk *disk);

/* For a disk under a self-tuned ceiling, the values that lift it. They go with the disk's record. */
void ceiling_record_load(const Disk *disk, Knobs *ret);
int ceiling_record_save(const Disk *disk, const Knobs *untuned, char **error);
bool ceiling_records_exist(void);

/* On a hybrid host: a table from slice to the controllers that we have enabled below it. */
GHashTable *controller_record_load(void);
int controller_record_save(GHashTable *enabled, char **error);

/* Whether any slice or disk holds a value of ours. */
bool records_exist(void);

/* Enabling sliced anew ends a release too. */
bool released_flag_is_set(void);
int released_flag_set(bool released, char **error);

/* "slicectl migrate" has changed the next boot's arguments. Being in /run, the flag ends with this boot. */
#define REBOOT_FLAG RUNTIME_DIR "/reboot-pending"
int reboot_flag_set(bool pending, char **error);
void reboot_flag_check(GPtrArray *findings);

/* Only one process may act on the records. Returns a descriptor that holds the lock, or -EBUSY. */
int records_lock(uint64_t patience_usec);
