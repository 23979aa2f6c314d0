#pragma once

/* Repairs are immediate at first, then ever rarer, so that a second writer or a lasting fault causes no busy fight. */

#include "base/basics.h"

typedef struct Backoff {
    unsigned attempts;
    uint64_t not_before;
} Backoff;

void backoff_note_attempt(Backoff *backoff, uint64_t now);

/* An attempt that ended in an error is not worth repeating at once. */
void backoff_note_failure(Backoff *backoff, uint64_t now);

static inline bool backoff_allows(const Backoff *backoff, uint64_t now) {
    return now >= backoff->not_before;
}
