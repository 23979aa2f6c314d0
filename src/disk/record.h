#pragma once

/* The undo records of a disk. */

#include "disk/plan.h"

typedef enum RecordCondition {
    RECORD_GOOD,
    RECORD_DAMAGED,
    RECORD_WITHOUT_WBT, /* it does not tell what write-back throttling the disk had */
} RecordCondition;

/* The values from before our first write. A record of an earlier disk of this name counts as empty. */
RecordCondition disk_record_load(const Disk *disk, Knobs *ret);

int disk_record_save(const Disk *disk, const Knobs *before, char **error);

void disk_record_remove(const char *name);

/* For a disk under a self-tuned ceiling, the values that lift it. They go with the disk's record. */
void ceiling_record_load(const Disk *disk, Knobs *ret);

int ceiling_record_save(const Disk *disk, const Knobs *untuned, char **error);

bool ceiling_records_exist(void);
