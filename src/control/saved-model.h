#pragma once

/* What self-tuning has found, kept for the next boot by the disk's identity. Losing it only means learning again. */

#include "disk/disk.h"

/* False if there is none for this disk, or if it started from another base. */
bool saved_model_load(const Disk *disk, const CostModel *base, CostModel *ret);

/* Does nothing for a disk without a lasting identity. It writes to /var, so it can wait for a busy disk. */
int saved_model_save(const Disk *disk, const CostModel *base, const CostModel *capacity);
