#include "control/oom-choice.h"

#include <math.h>

/* A small rise with less than this share of the largest one's gain is only the last straw. */
#define TELLING_GAIN 0.2
/* In seconds. A leak that allocates in steps pauses for a while. */
#define PAUSE 10.0
/* A share of the RAM. With less room, a leak stands still only because the host thrashes. */
#define EXHAUSTED 0.05
#define LARGEST_EXHAUSTED (2.0 * GIB)
/* The share of a rise's time that tells whether it goes on. */
#define LAST_PART (1.0 / 16)
/* A share of the RAM. */
#define SHORT 0.25
/* In seconds. For so long after its start, a service's growth may be its warm-up. */
#define WARM_UP 1800.0
/* A share of the RAM. To kill a smaller unit in the place of another would only put that off. */
#define WORTH_KILLING 0.1

static double size_of(const Holder *holder) {
    return series_last(holder->held).size;
}

static double last_reserve(const Growth *growth) {
    return fmin(EXHAUSTED * growth->ram, LARGEST_EXHAUSTED);
}

/* A database's burst is a small part of it, and a collected heap has been as large before. */
static bool is_mostly_new(const Holder *holder, Rise rise) {
    return rise.excess >= size_of(holder) / 2;
}

static bool is_likelier(const Holder *holder, Rise rise, const Holder *other, Rise others) {
    if (is_mostly_new(holder, rise) != is_mostly_new(other, others))
        return is_mostly_new(holder, rise);
    return rise.gain / rise.seconds > others.gain / others.seconds;
}

void grower_update(Grower *grower, const Growth *growth) {
    Point room = series_last(growth->room);
    const Holder *found = NULL, *known = grower->cgroup ? g_hash_table_lookup(growth->holders, grower->cgroup) : NULL;
    bool may_go_on = known && known->life == grower->life && size_of(known) >= grower->rise.gain / 2;
    bool is_stuck = may_go_on && memory_is_exhausted(growth);
    double largest = is_stuck ? grower->rise.gain : 0;
    Rise best = {0};

    FOREACH_VALUE (const Holder, holder, growth->holders)
        largest = fmax(largest, holder_rise(holder).gain);
    FOREACH_VALUE (const Holder, holder, growth->holders) {
        Rise rise = holder_rise(holder);

        if (rise.gain >= fmax(growth_notable(growth), fmin(TELLING_GAIN * largest, last_reserve(growth))) &&
            (!found || is_likelier(holder, rise, found, best))) {
            found = holder;
            best = rise;
        }
    }
    if (found) {
        g_free(grower->cgroup);
        *grower = (Grower){g_strdup(found->cgroup), found->life, best, room.time};
    } else if (!is_stuck && !(may_go_on && room.time < grower->seen + PAUSE))
        replace_string(&grower->cgroup, NULL);
}

bool grower_is_leak(const Grower *grower, const Growth *growth) {
    double now = series_last(growth->room).time;
    Rise rise = grower->rise;

    if (!grower->cgroup || rise.gain < 2 * last_reserve(growth) || grower->seen < now ||
        rise.longest_gap > rise.seconds / 2)
        return false;

    /* A rise is still steady for a while after it has ended. */
    const Holder *holder = g_hash_table_lookup(growth->holders, grower->cgroup);
    return size_of(holder) - series_at(holder->held, now - rise.seconds * LAST_PART) >= rise.gain * LAST_PART / 4;
}

bool memory_is_short(const Grower *grower, const Growth *growth, double available) {
    return available < fmax(SHORT * growth->ram, grower->cgroup ? 2 * grower->rise.gain : 0);
}

bool memory_is_exhausted(const Growth *growth) {
    return series_last(growth->room).size < last_reserve(growth);
}

static const Holder *find_largest(const GArray *candidates, Rank lowest, Rank highest, double least,
                                  const Holder *besides) {
    const Holder *largest = NULL;

    for (size_t i = 0; i < candidates->len; i++) {
        const Candidate *c = &g_array_index(candidates, Candidate, i);

        if (!c->is_exempt && c->rank >= lowest && c->rank <= highest && c->holder != besides &&
            size_of(c->holder) >= (largest ? size_of(largest) : least))
            largest = c->holder;
    }
    return largest;
}

static const Holder *choose_victim(const Grower *grower, const Candidate *growing, const Growth *growth,
                                   const GArray *candidates) {
    double worth = WORTH_KILLING * growth->ram, now = series_last(growth->room).time;
    const Holder *job = find_largest(candidates, RANK_BACKGROUND, RANK_JOB, worth, NULL);

    if (growing && growing->rank < RANK_PROTECTED) {
        bool is_job_first =
            job && growing->rank == RANK_SERVICE &&
            (now < growing->holder->started + WARM_UP || grower->rise.gain < TELLING_GAIN * size_of(job));

        return is_job_first ? job : growing->is_exempt ? NULL : growing->holder;
    }
    if (!find_largest(candidates, RANK_SERVICE, RANK_PROTECTED, worth, NULL))
        return NULL;
    if (job || !find_largest(candidates, RANK_PROTECTED, RANK_PROTECTED, worth, NULL))
        return job;
    return find_largest(candidates, RANK_SERVICE, RANK_SERVICE, worth, NULL);
}

OomChoice oom_choose(const Grower *grower, const Growth *growth, const GArray *candidates) {
    const Candidate *growing = NULL;

    for (size_t i = 0; i < candidates->len; i++)
        if (streq(g_array_index(candidates, Candidate, i).holder->cgroup, grower->cgroup))
            growing = &g_array_index(candidates, Candidate, i);

    const Holder *victim = choose_victim(grower, growing, growth, candidates);
    return (OomChoice){victim, find_largest(candidates, RANK_SERVICE, RANK_PROTECTED, 0, victim)};
}

bool grower_may_be_ended(const Grower *grower, const Growth *growth, OomChoice choice) {
    return choice.victim && streq(choice.victim->cgroup, grower->cgroup) && grower_is_leak(grower, growth);
}
