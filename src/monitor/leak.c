#include "monitor/leak.h"

#include <math.h>

#define LEAST_GAIN (8 << 20)
#define LEAST_GAIN_OF_RAM 0.002
#define LEAST_RISES 2
/* The growth is a mean over about this time. */
#define MEMORY_SPAN 10.0
/* A run of growth ends with a pause of this length. */
#define PAUSE 60.0
/* What has stopped growing for this long is merely large, even if memory is still short. */
#define LONGEST_STANDSTILL (5 * PAUSE)
#define NOTABLE_RISE (16 << 10)
/* Pages come back one by one, so it would take minutes to see all of them in use. This share stands for the rest. */
#define FETCHED_SHARE 0.1
#define STILL_GROWING (1 << 20)
#define CALM_STALL 0.005

typedef struct History {
    double seen, rose;
    double held, start, top; /* now, at the start of this run of growth, and the most since */
    double grown, seconds;   /* both fade */
    double gained, lasted;   /* the same, but they fade only over about a pause */
    unsigned rises;
    double mark, swapped_in; /* what it held, and had fetched from swap, when it last gained STILL_GROWING */
} History;

struct LeakFinder {
    GHashTable *histories; /* by cgroup */
    char *leak;
    double troubled; /* when the host last stalled */
};

LeakFinder *leak_finder_new(void) {
    return g_memdup2(&(LeakFinder){string_table_new()}, sizeof(LeakFinder));
}

void leak_finder_free(LeakFinder *finder) {
    g_hash_table_unref(finder->histories);
    g_free(finder->leak);
    g_free(finder);
}

static void extend(History *history, const Row *row, double seconds, double now, bool is_leak) {
    double held = (double)row->counters->unreclaimable, fading = exp(-seconds / MEMORY_SPAN);

    /* One that gives much back is no leak, as a compiler is not, and neither is a service that has restarted. */
    if (held < (history->start + history->top) / 2 - LEAST_GAIN || (!is_leak && now - history->rose > PAUSE))
        *history = (History){.rose = now, .held = held, .start = held, .top = held};
    if (held >= history->top + NOTABLE_RISE) {
        history->top = held;
        history->rose = now;
        history->rises++;
    }
    if (held >= history->mark + STILL_GROWING) {
        history->mark = held;
        history->swapped_in = (double)row->counters->swapped_in;
    }
    history->grown = history->grown * fading + held - history->held;
    history->gained = history->gained * exp(-seconds / PAUSE) + held - history->held;
    history->lasted = history->lasted * exp(-seconds / PAUSE) + seconds;
    history->seconds = history->seconds * fading + seconds;
    history->held = held;
    history->seen = now;
}

static History *update(const LeakFinder *finder, const Frame *frame, Row *row, double now) {
    History *history = g_hash_table_lookup(finder->histories, row->cgroup);

    if (!history || now - history->seen > 1.5 * frame->seconds + 1) {
        double earlier = (double)row->counters->unreclaimable - row->lasting_growth * frame->seconds;
        history = g_memdup2(&(History){now, now, earlier, earlier, earlier}, sizeof(History));
        g_hash_table_insert(finder->histories, g_strdup(row->cgroup), history);
    }
    extend(history, row, frame->seconds, now, streq(row->cgroup, finder->leak));
    row->lasting_growth = history->grown / history->seconds;
    return history;
}

/* Any leak has some pages that it needs. This counts only until its next gain, so one that goes on growing stays a
 * leak. */
static bool uses_its_growth(const History *history, const Row *row) {
    return (double)row->counters->swapped_in - history->swapped_in >=
           fmax(LEAST_GAIN, FETCHED_SHARE * (history->held - history->start));
}

/* A leak that has only begun, or that thrashing has slowed, will not go on at its present rate. */
static double seconds_left(const History *history, const Frame *frame) {
    double recent = history->grown / history->seconds, usual = history->gained / history->lasted;

    return history->lasted >= MEMORY_SPAN && fmin(recent, usual) > fmax(recent, usual) / 2
               ? (double)frame->room / fmax(recent, usual)
               : INFINITY;
}

static gboolean is_gone(void *cgroup, void *history, void *now) {
    return ((History *)history)->seen < *(double *)now;
}

static bool is_troubled(const Frame *frame) {
    double stall = ((const Row *)frame->rows->pdata[0])->stalled[RESOURCE_MEMORY];

    FOREACH (const Row, row, isnan(stall) ? frame->rows : NULL)
        if (row->is_refetching)
            return true;
    return stall >= CALM_STALL;
}

void leak_finder_judge(LeakFinder *finder, Frame *frame, const char *suspect, double now) {
    const Row *known = NULL, *fastest = NULL;

    if (is_troubled(frame))
        finder->troubled = now;
    FOREACH (Row, row, frame->rows) {
        if (!row_is_account(row, RESOURCE_MEMORY))
            continue;

        const History *history = update(finder, frame, row, now);
        bool has_grown = streq(row->cgroup, suspect) ||
                         (history->rises >= LEAST_RISES &&
                          history->held - history->start >= fmax(LEAST_GAIN, LEAST_GAIN_OF_RAM * (double)frame->ram));
        if (!has_grown || uses_its_growth(history, row) || now - fmax(history->rose, finder->troubled) > PAUSE ||
            now - history->rose > LONGEST_STANDSTILL)
            continue;
        if (streq(row->cgroup, finder->leak))
            known = row;
        /* What grows up to a limit of its own takes little from others. */
        else if (row->lasting_growth > 0 && !row_binding_limit(row) &&
                 (!fastest || row->lasting_growth > fastest->lasting_growth))
            fastest = row;
    }
    g_hash_table_foreach_remove(finder->histories, is_gone, &now);

    /* A leak that is being held back grows slowly, and must not pass the blame to one that merely varies. */
    const History *old = known ? g_hash_table_lookup(finder->histories, known->cgroup) : NULL,
                  *new = fastest ? g_hash_table_lookup(finder->histories, fastest->cgroup) : NULL;
    frame->leak = old && (!new || old->gained >= new->gained) ? known : fastest;
    if (frame->leak) {
        const History *history = frame->leak == known ? old : new;
        frame->leak_goes_on = now - history->rose < MEMORY_SPAN;
        frame->leak_seconds_left = seconds_left(history, frame);
    }
    replace_string(&finder->leak, frame->leak ? g_strdup(frame->leak->cgroup) : NULL);
    FOREACH (Row, row, frame->leak ? frame->rows : NULL)
        row_count_refetching(row);
}
