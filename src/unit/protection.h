#pragma once

/* How much of a slice's MemoryLow or MemoryMin counts. */

#include "config/keys.h"

/* The memory values of one slice. */
typedef struct MemoryLevel {
    char *slice;
    uint64_t min, low, max;
} MemoryLevel;

static inline uint64_t memory_level_value(const MemoryLevel *level, KeyId key) {
    return key == KEY_MEMORY_MIN ? level->min : level->low;
}

/* An array of MemoryLevel: a slice, then its ancestors below the root. */
GArray *memory_levels_new(void);

typedef struct Protection {
    uint64_t effective;
    const char *limited_by; /* a slice of the array, or NULL */
    KeyId limiting_key;
} Protection;

Protection protection_effective(const GArray *levels, KeyId key);

/* Names the limit and what it must be raised to. */
char *protection_explain(const Protection *protection, uint64_t wanted);
