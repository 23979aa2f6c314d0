#pragma once

/* Durable writes. One worker makes them all, in order, because fsync() can wait for minutes on a flooded disk. */

#include "loop/timer.h"

/* The error is a message for people, or NULL. */
typedef void (*StorageDone)(void *data, const char *error);

typedef struct Storage Storage;

Storage *storage_new(sd_event *event);
/* Writes that are not done yet are dropped, without a callback. */
void storage_free(Storage *storage);

/* Replaces the file unless it holds that text already. */
void storage_write(Storage *storage, const char *path, const char *text, StorageDone done, void *data);
