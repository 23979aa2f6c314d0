#include "control/caps.h"

#include <math.h>

#include "host/cgroup-tree.h"

#define MEAN_SPAN 1.5     /* in seconds; a large write passes a cap in many turns */
#define FORGOTTEN 30.0    /* in seconds; as long as a ceiling waits for the next burst */
#define SAME_SIZE 1.25    /* a factor within which the ceiling's gain makes up for a wrong size */
#define SAME_CAP 0.04     /* the kernel grants a fresh budget with each new cap, so a smaller change is left */
#define HELD_BACK 0.7     /* of a cap; the kernel's turns of a tenth of a second blur the count */
#define LEAST_REQUESTS 2U /* a second; the kernel takes no lower cap */

/* A stream's claim on the device. The demand is a share of the capacity, and infinite for one that is held back. */
typedef struct Claimant {
    const CapUser *user;
    Stream *stream;
    double price, due, demand;
} Claimant;

Caps caps_new(void) {
    return (Caps){string_table_new()};
}

void caps_clear(Caps *caps) {
    g_clear_pointer(&caps->users, g_hash_table_unref);
}

static CapUser *admit(Caps *caps, const DiskUser *seen) {
    CapUser *user = g_hash_table_lookup(caps->users, seen->cgroup);

    if (!user) {
        user = g_memdup2(&(CapUser){g_strdup(seen->cgroup), .due = 1}, sizeof *user);
        g_hash_table_insert(caps->users, (char *)user->cgroup, user);
    }
    return user;
}

static void add_traffic(Stream *stream, double requests, double bytes) {
    stream->requests += requests;
    stream->bytes += bytes;
    if (requests == 0)
        return;

    double size = fmax(stream->bytes / stream->requests, PAGE_BYTES);
    if (stream->cap == 0 || size > SAME_SIZE * stream->size || stream->size > SAME_SIZE * size)
        stream->size = size;
}

static gboolean is_forgotten(void *cgroup, void *user, void *now) {
    return *(double *)now - ((CapUser *)user)->last_used > FORGOTTEN;
}

/* A slice counts as one user only until its units are told apart, and its cap would go on holding all of them. */
static void spare_slices_above(Caps *caps, const char *cgroup) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);

    FOREACH (const char, level, lineage) {
        CapUser *slice = g_hash_table_lookup(caps->users, level);
        if (slice && !slice->is_out_of_reach && !streq(level, cgroup))
            g_hash_table_remove(caps->users, level);
    }
}

static bool is_capped(const Caps *caps, const DiskUser *seen, Direction d) {
    const CapUser *user = g_hash_table_lookup(caps->users, seen->cgroup);

    return user && user->streams[d].cap > 0;
}

static double counted_bytes(const DiskUser *seen, Direction d) {
    return seen->requests[d] > 0 ? seen->requests[d] * fmax(seen->row->bps.now[d] / seen->row->iops.now[d], PAGE_BYTES)
                                 : 0;
}

/* The kernel counts a cgroup's bytes before they wait for its cap, so only the device tells how many have passed.
 * Returns those for each that has been counted. */
static double passed_per_counted(const Caps *caps, const GPtrArray *users, Traffic traffic, Direction d) {
    double passed = traffic_flow(traffic, d).bytes / traffic.seconds, counted = 0;

    FOREACH (const DiskUser, seen, users)
        if (seen->share > 0 && is_capped(caps, seen, d))
            counted += counted_bytes(seen, d);
        else if (seen->share > 0)
            passed -= counted_bytes(seen, d);
    return counted > 0 && passed > 0 ? passed / counted : 1;
}

void caps_count(Caps *caps, const GPtrArray *users, Traffic traffic, double now) {
    const double passed[N_DIRECTIONS] = {passed_per_counted(caps, users, traffic, READS),
                                         passed_per_counted(caps, users, traffic, WRITES)};
    double kept = exp((caps->counted - now) / MEAN_SPAN);

    caps->counted = now;
    FOREACH_VALUE (CapUser, user, caps->users)
        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            user->streams[d].requests *= kept;
            user->streams[d].bytes *= kept;
        }
    FOREACH (const DiskUser, seen, users) {
        /* Without a share, it is a user of another disk under the same cap. */
        if (seen->share == 0 || user_requests(seen) == 0)
            continue;

        CapUser *user = admit(caps, seen);
        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            Stream *stream = &user->streams[d];
            double weight = user->last_used > 0 ? 1 - kept : 1, bytes = counted_bytes(seen, d);

            /* After a cut, the device is still working off its queue. */
            if (stream->cap > 0)
                bytes = caps->was_cut ? seen->requests[d] * stream->size : bytes * passed[d];
            add_traffic(stream, weight * seen->requests[d], weight * bytes);
        }
        user->due = isnan(seen->due) ? user->due : seen->due;
        user->last_used = now;
        user->is_out_of_reach = !caps_can_reach(seen);
        spare_slices_above(caps, seen->cgroup);
    }
    caps->was_cut = false;
    g_hash_table_foreach_remove(caps->users, is_forgotten, &now);
}

Stretch caps_observe(Caps *caps, const Ceiling *ceiling, Traffic traffic, RequestCounter count, const void *data) {
    if (ceiling->state == CEILING_OFF)
        return (Stretch){traffic};

    double usage = fmin(prices_load(ceiling->hold.prices, traffic) / ceiling->hold.level, 1);
    FOREACH_VALUE (CapUser, user, caps->users)
        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            Stream *stream = &user->streams[d];
            if (stream->cap == 0)
                continue;

            double sent = count(data, user->cgroup, d);
            if (sent >= stream->sent) {
                double used = fmin((sent - stream->sent) / traffic.seconds / (double)stream->cap, SAME_SIZE);
                stream->used += (used - stream->used) * (1 - exp(-traffic.seconds / MEAN_SPAN));
                /* Each cap is all that the others leave, so one that binds uses the ceiling up. */
                usage = fmax(usage, used);
            }
            stream->sent = sent;
        }
    return (Stretch){traffic, usage * traffic.seconds};
}

static GArray *list_claimants(const Caps *caps, Prices prices) {
    GArray *claimants = g_array_new(false, false, sizeof(Claimant));

    FOREACH_VALUE (CapUser, user, caps->users) {
        Claimant both[N_DIRECTIONS];

        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            Stream *stream = &user->streams[d];
            double price = (prices.request + prices.byte * stream->size) * (d == WRITES ? prices.write_cost : 1);

            both[d] = (Claimant){user, stream, price, user->due,
                                 stream->cap > 0 && stream->used >= HELD_BACK ? INFINITY : price * stream->requests};
        }
        /* A copy has one due for its two directions. */
        if (isinf(both[READS].demand) && isinf(both[WRITES].demand))
            both[READS].due = both[WRITES].due = user->due / 2;
        for (Direction d = READS; d < N_DIRECTIONS; d++)
            if (both[d].stream->size > 0)
                g_array_append_val(claimants, both[d]);
    }
    return claimants;
}

static int compare_by_modesty(const void *a, const void *b) {
    const Claimant *x = a, *y = b;

    return (x->demand / x->due > y->demand / y->due) - (x->demand / x->due < y->demand / y->due);
}

/* What one would get if it wanted all. Those that want less than their due, who come first, leave it to the rest. */
static double share_for(const Claimant *one, const GArray *claimants, double budget) {
    double dues = 0;

    for (size_t i = 0; i < claimants->len; i++)
        dues += g_array_index(claimants, Claimant, i).due;
    for (size_t i = 0; i < claimants->len; i++) {
        const Claimant *other = &g_array_index(claimants, Claimant, i);
        if (other != one && other->demand < budget * other->due / dues) {
            budget -= other->demand;
            dues -= other->due;
        }
    }
    return budget * one->due / dues;
}

/* A cap makes requests wait for their turn, so a user that is far from its share of the whole device gets none. A flood
 * keeps its cap through a pause. */
static bool needs_cap(const Claimant *claimant, const Ceiling *ceiling, double share) {
    const UserHistory *history = g_hash_table_lookup(ceiling->harm.users, claimant->user->cgroup);

    return !claimant->user->is_out_of_reach &&
           (claimant->demand >= share / ceiling->hold.level / ceiling->hold.gain / 2 ||
            (history && history->is_flood && (claimant->stream->cap > 0 || claimant->demand >= share / 4)));
}

static void set_cap(Stream *stream, double requests) {
    if (stream->cap == 0) {
        stream->used = 1;
        stream->sent = NAN;
    }
    if (fabs(requests - (double)stream->cap) > SAME_CAP * requests)
        stream->cap = (uint64_t)CLAMP(requests, LEAST_REQUESTS, INT32_MAX);
}

void caps_share_out(Caps *caps, const Ceiling *ceiling) {
    g_autoptr(GArray) claimants = list_claimants(caps, ceiling->hold.prices);

    caps->was_cut = caps->was_cut || ceiling->state == CEILING_TEST;
    g_array_sort(claimants, compare_by_modesty);
    for (size_t i = 0; i < claimants->len; i++) {
        const Claimant *claimant = &g_array_index(claimants, Claimant, i);
        double share = ceiling->state == CEILING_OFF
                           ? 0
                           : share_for(claimant, claimants, ceiling->hold.level * ceiling->hold.gain);

        if (share > 0 && needs_cap(claimant, ceiling, share))
            set_cap(claimant->stream, share / claimant->price);
        else
            claimant->stream->cap = 0;
    }
}
