#pragma once

/* What self-tuning has found, kept for the next boot by the disk's identity. Losing it only means learning again. */

#include "disk/disk.h"

/* Reads all of the files. It ignores its argument, which makes it fit for a worker, and returns a floating value. */
GVariant *saved_models_read(GVariant *unused);
/* A table from path to content. */
GHashTable *saved_models_new(GVariant *files);

/* False if there is none for this disk, or if it started from another base. */
bool saved_models_find(GHashTable *models, const Disk *disk, const CostModel *base, CostModel *ret);

/* NULL for a disk without a lasting identity. */
char *saved_model_file(const Disk *disk);
/* Puts a file's new content in the table, and returns it for the caller to write. */
const char *saved_models_put(GHashTable *models, const char *path, const CostModel *base, const CostModel *capacity);
