#include "base/backoff.h"

#define FREE_ATTEMPTS 5
#define LONGEST_WAIT (5 * USEC_PER_MINUTE)
#define FORGET_AFTER USEC_PER_MINUTE

void backoff_note_attempt(Backoff *backoff, uint64_t now) {
    if (now > backoff->not_before + FORGET_AFTER)
        backoff->attempts = 0;

    backoff->attempts++;
    backoff->not_before = now;
    if (backoff->attempts >= FREE_ATTEMPTS) {
        unsigned doublings = MIN(backoff->attempts - FREE_ATTEMPTS + 1, 16);
        backoff->not_before += MIN(USEC_PER_SEC << doublings, LONGEST_WAIT);
    }
}

void backoff_note_failure(Backoff *backoff, uint64_t now) {
    backoff->attempts = MAX(backoff->attempts, FREE_ATTEMPTS - 1);
    backoff->not_before = MAX(backoff->not_before, now);
    backoff_note_attempt(backoff, now);
}
