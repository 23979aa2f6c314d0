#pragma once

/* Finds the unit whose memory keeps growing. Caches do not count: they grow whenever there is room, and a victim's grow
 * as it gets its pages back. Times are seconds on the monotonic clock. */

#include "monitor/usage.h"

typedef struct LeakFinder LeakFinder;

LeakFinder *leak_finder_new(void);
void leak_finder_free(LeakFinder *finder);

/* Takes in the next frame, and fills in its leak and each row's lasting growth. A leak stays one until it has given
 * much of its memory back, only fetches back from swap what it has grown by, or the host has been calm for a while. The
 * suspect, which may be NULL, is a cgroup that was seen to grow before the frames began. */
void leak_finder_judge(LeakFinder *finder, Frame *frame, const char *suspect, double now);
