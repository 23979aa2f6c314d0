#pragma once

/* A small history of the memory that each unit holds and that cannot be reclaimed. Its points lie the further apart the
 * older they are, so it shows the last seconds as well as the last days. Times are seconds on the monotonic clock, and
 * sizes are bytes. */

#include "base/basics.h"

#define HOLDERS_MAX 128

typedef struct Point {
    double time, size;
    double peak; /* since the point before it */
} Point;

/* A GArray of Point, the oldest first. It is never empty. */
typedef GArray Series;

/* Between its points it is taken to be straight, and beyond its ends level. */
double series_at(const Series *series, double time);
double series_mean(const Series *series, double from, double to);
static inline Point series_last(const Series *series) {
    return g_array_index(series, Point, series->len - 1);
}

/* A unit that holds enough to matter. */
typedef struct Holder {
    char *cgroup;
    uint64_t life; /* differs after a restart of the unit */
    double started;
    double allowance; /* what its limits let it gain; it is not stored */
    Series *held;
} Holder;

typedef struct Growth {
    double ram;
    GHashTable *holders; /* a cgroup -> Holder */
    Series *room;        /* the memory and swap that are left; NULL before the first survey */
    double hidden_room;  /* what a leak can still take when that is gone; for the caller to set */
} Growth;

Growth growth_new(double ram);
void growth_clear(Growth *growth);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Growth, growth_clear)

/* Less than this is noise. */
double growth_notable(const Growth *growth);

typedef struct Holding {
    const char *cgroup;
    uint64_t life;
    double size;
    double earlier; /* at the survey before; 0 if it has started since, and NAN if that is unknown */
    double started, allowance;
} Holding;

/* Takes in a survey, which is a GArray of Holding that it may reorder. Units that are not in it are forgotten. */
void growth_add(Growth *growth, GArray *holdings, double room, double now);

/* A run of growth that goes on until now. */
typedef struct Rise {
    double seconds, gain;
    double excess;      /* over the most that the unit had held before */
    double longest_gap; /* between two surveys */
} Rise;

/* The one with the largest gain. That is 0 if the unit has levelled off. */
Rise holder_rise(const Holder *holder);

/* For a restart of the daemon. Whatever is damaged is left out. */
char *growth_format(const Growth *growth);
void growth_restore(Growth *growth, const char *text, double now);
