#pragma once

/* The undo records of a disk. */

#include "disk/plan.h"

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
