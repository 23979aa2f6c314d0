#pragma once

/* One row of a plan or a dry run. */

#include "base/dict.h"

typedef struct Change {
    char *subject, *key;
    char *from, *to; /* NULL stands for no value */
    /* The names of layers, or "". They are set only for a change that is stored and does not show in the kernel. */
    const char *from_source, *to_source;
} Change;

GPtrArray *changes_new(void);
Change *changes_add(GPtrArray *changes, const char *subject, const char *key, const char *from, const char *to);

void dict_put_changes(Dict *dict, const char *key, const GPtrArray *changes);
