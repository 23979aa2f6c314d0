#pragma once

/* What we have changed, written before each change so that it can be undone after any crash. It lives under /run, like
 * the changes themselves, in one file for each unit and disk. */

#include "base/files.h"

#define RECORDS RUNTIME_DIR "/record"
#define SLICE_RECORDS RECORDS "/slices"
#define DISK_RECORDS RECORDS "/disks"

/* A missing record is empty. A damaged one is a file that is there and holds no record. */
GKeyFile *record_load(const char *directory, const char *name);
bool record_is_damaged(GKeyFile *file, const char *directory, const char *name);
/* Skips a NULL value, and returns whether there was one. */
bool record_put(GKeyFile *file, const char *group, const char *key, const char *value);
/* Saving an empty record removes its file. */
int record_save(GKeyFile *file, bool empty, const char *directory, const char *name, char **error);

/* The names of the records in a directory, without what a crash in the middle of a write has left. */
GPtrArray *records_list(const char *directory);

/* A flag is a file under /run. A NULL text removes it. */
int flag_set(const char *path, const char *text, char **error);

/* Whether any unit or disk holds a value of ours. */
bool records_exist(void);

/* "slicectl migrate" has changed the next boot's arguments. Being in /run, the flag ends with this boot. */
#define REBOOT_FLAG RUNTIME_DIR "/reboot-pending"
int reboot_flag_set(bool pending, char **error);
void reboot_flag_check(GPtrArray *findings);

/* Only one process may act on the records. Returns a descriptor that holds the lock, or -EBUSY. */
int records_lock(uint64_t patience_usec);

/* This file exists while units may hold what has to end with the daemon: a shelter or a split. */
#define TRANSIENT_MARK RECORDS "/transient"
