#include "control/contention.h"

#include <math.h>

/* A user with this much of its due is not being hurt. */
#define FAIR_ENOUGH 0.8
/* One that yields is a flood with less, and leaves more. */
#define YIELDING_FLOOD_SHARE 0.08
#define FAIR_ENOUGH_BESIDE_YIELDING 0.92
#define MOST_OF_THE_DISK 0.7
#define HEAVY_SHARE 0.05
#define HEAVY_REQUESTS 10
#define STEADY_STREAK 3
#define SMOOTHING_SECONDS 2.0

/* Behind a long queue, a victim makes its requests seconds apart. */
#define RECENT_SECONDS 5.0
#define FLOOD_PAUSE 3.0
#define REGULAR_SECONDS 3.0
/* A victim is waited for the longer, the longer it has been there, so that a short command costs a lone job little. */
#define SHORTEST_LINGER 10.0
#define LONGEST_LINGER 30.0

static void tenant_free(void *pointer) {
    Tenant *tenant = pointer;

    g_free(tenant->unit);
    g_free(tenant);
}

Contention contention_new(void) {
    return (Contention){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, tenant_free), -INFINITY};
}

void contention_clear(Contention *contention) {
    g_clear_pointer(&contention->tenants, g_hash_table_unref);
}

static bool is_burst(const DiskUser *user) {
    return user->share >= HEAVY_SHARE && user_requests(user) >= HEAVY_REQUESTS && !user->is_swapped;
}

/* The kernel counts write-back and the writes to swap as a unit's own, but nobody waits for them. Write-back comes in
 * single bursts and stalls no process. Asynchronous I/O is no stall either, but it is steady or comes again soon. */
static bool waits(const Tenant *tenant, double now) {
    const DiskUser *user = &tenant->last;

    if (user->has_ended || user->yields)
        return false;
    if (user_requests(user) == 0 || user->is_swapped)
        return user->stalled >= STUCK;
    return user->requests[READS] > 0 || user->stalled > 0 || tenant->streak >= STEADY_STREAK ||
           (is_burst(user) && now - tenant->last_burst <= RECENT_SECONDS);
}

static Tenant *find_tenant(Contention *contention, const DiskUser *user) {
    Tenant *tenant = g_hash_table_lookup(contention->tenants, user->cgroup);

    /* A stall alone may be on another disk. */
    if (tenant || user_requests(user) == 0)
        return tenant;

    tenant = g_new(Tenant, 1);
    *tenant = (Tenant){.requests = user_requests(user),
                       .bytes = user->bytes,
                       .last_waited = -INFINITY,
                       .last_steady = -INFINITY,
                       .last_heavy = -INFINITY,
                       .last_burst = -INFINITY,
                       .last_flooded = -INFINITY,
                       .last_used = {-INFINITY, -INFINITY}};
    tenant->cgroup = g_strdup(user->cgroup);
    g_hash_table_insert(contention->tenants, (char *)tenant->cgroup, tenant);
    return tenant;
}

static void update(Tenant *tenant, double now, double weight) {
    const DiskUser *user = &tenant->last;

    tenant->requests += (user_requests(user) - tenant->requests) * weight;
    tenant->bytes += (user->bytes - tenant->bytes) * weight;
    tenant->stalled += ((isnan(user->stalled) ? 0 : user->stalled) - tenant->stalled) * weight;
    tenant->streak = user_requests(user) > 0 && !user->is_swapped ? tenant->streak + 1 : 0;
    for (Direction d = READS; d < N_DIRECTIONS; d++)
        if (user->requests[d] > 0)
            tenant->last_active = tenant->last_used[d] = now;

    if (user_requests(user) > 0 && user->share >= fmin(HEAVY_SHARE, user->due / 2))
        tenant->last_heavy = now;

    bool waiting = waits(tenant, now);
    if (is_burst(user))
        tenant->last_burst = now;
    if (!waiting || now - tenant->last_active > 2 * RECENT_SECONDS)
        return;
    if (now - tenant->last_waited > LONGEST_LINGER)
        tenant->first_waited = now;
    tenant->last_waited = now;
    if (user_requests(user) >= STEADY_REQUESTS)
        tenant->last_steady = now;
}

static gboolean has_left(void *cgroup, void *pointer, void *data) {
    const Contention *contention = data;
    const Tenant *tenant = pointer;

    return tenant != contention->flood && tenant != contention->victim &&
           contention->counted - tenant->last_active > 2 * LONGEST_LINGER;
}

void contention_count(Contention *contention, const GPtrArray *users, double now) {
    double weight = 1 - exp((contention->counted - now) / SMOOTHING_SECONDS);

    contention->counted = now;
    FOREACH_VALUE (Tenant, tenant, contention->tenants)
        tenant->last = (DiskUser){.due = tenant->last.due, .yields = tenant->last.yields};

    FOREACH (const DiskUser, user, users) {
        Tenant *tenant = find_tenant(contention, user);
        if (!tenant)
            continue;

        double due = isnan(user->due) ? tenant->last.due : user->due;
        replace_string(&tenant->unit, g_strdup(user->unit));
        tenant->last = *user;
        tenant->last.cgroup = tenant->last.unit = tenant->last.crowded = NULL;
        tenant->last.due = due;
    }
    FOREACH_VALUE (Tenant, tenant, contention->tenants)
        update(tenant, now, weight);
    g_hash_table_foreach_remove(contention->tenants, has_left, contention);
}

static Tenant *find_busiest(const Contention *contention) {
    Tenant *busiest = NULL;

    FOREACH_VALUE (Tenant, tenant, contention->tenants)
        if (tenant->last.share >= FLOOD_SHARE && (!busiest || tenant->last.share > busiest->last.share))
            busiest = tenant;
    return busiest;
}

/* Of two heavy users, the one that the weights favour is no flood, even if it is a little the busier. */
static Tenant *find_flood(const Contention *contention) {
    Tenant *flood = find_busiest(contention);

    FOREACH_VALUE (Tenant, tenant, contention->tenants) {
        const DiskUser *user = &tenant->last;
        if (flood && user->share >= (user->yields ? YIELDING_FLOOD_SHARE : FLOOD_SHARE) && user->share > user->due &&
            flood->last.share < flood->last.due)
            flood = tenant;
    }
    return flood;
}

static bool is_regular(const Tenant *tenant) {
    return tenant->last_steady - tenant->first_waited >= REGULAR_SECONDS;
}

/* A job that has just ended is no victim of the next. Only a light user of some standing gets the benefit of the
 * doubt, since it may be waiting for a journal, which does not show. */
static bool is_waiting(const Contention *contention, const Tenant *tenant) {
    bool light = contention->counted - tenant->last_flooded > 2 * RECENT_SECONDS;

    return tenant != contention->flood &&
           contention->counted - tenant->last_waited <= (light && is_regular(tenant) ? RECENT_SECONDS : 0);
}

/* Of several victims, the one that has been there longest is most likely the service that matters. */
static const Tenant *senior(const Tenant *a, const Tenant *b) {
    if (!a || a->first_waited != b->first_waited)
        return a && a->first_waited < b->first_waited ? a : b;
    return a->requests > b->requests ? a : b;
}

static bool is_hurt(const Contention *contention, const Tenant *tenant, const bool slow[N_DIRECTIONS]) {
    double enough = contention->flood->last.yields ? FAIR_ENOUGH_BESIDE_YIELDING : FAIR_ENOUGH;

    if (!is_waiting(contention, tenant) || tenant->last.yields ||
        (tenant->last.due > 0 && tenant->last.share >= enough * tenant->last.due))
        return false;

    for (Direction d = READS; d < N_DIRECTIONS; d++)
        if (slow[d] && contention->counted - tenant->last_used[d] <= 2 * RECENT_SECONDS)
            return true;
    return false;
}

bool contention_cast(Contention *contention, const bool slow[N_DIRECTIONS]) {
    Tenant *flood = find_flood(contention);

    if (flood)
        flood->last_flooded = contention->counted;
    contention->flood = flood;
    contention->victim = NULL;

    FOREACH_VALUE (const Tenant, tenant, contention->tenants)
        if (contention->flood && is_hurt(contention, tenant, slow))
            contention->victim = senior(contention->victim, tenant);
    return contention->victim != NULL;
}

bool contention_flood_is_active(const Contention *contention) {
    const Tenant *flood = contention->flood;

    /* Its stall may be on another disk. */
    return contention->counted - flood->last_heavy <= (flood->last.stalled >= STUCK ? 2 * RECENT_SECONDS : FLOOD_PAUSE);
}

static bool lingers(const Tenant *victim, double now) {
    return now - victim->last_waited <=
           fmin(SHORTEST_LINGER + 2 * (victim->last_waited - victim->first_waited), LONGEST_LINGER);
}

void contention_follow(Contention *contention) {
    const Tenant *busiest = find_busiest(contention), *heir = NULL;

    if (busiest && busiest != contention->victim && busiest->last.share > 4 * contention->flood->last.share)
        contention->flood = busiest;
    if (lingers(contention->victim, contention->counted))
        return;

    FOREACH_VALUE (const Tenant, tenant, contention->tenants)
        if (tenant != contention->flood && lingers(tenant, contention->counted))
            heir = senior(heir, tenant);
    if (heir)
        contention->victim = heir;
}

bool contention_lingers(const Contention *contention) {
    return lingers(contention->victim, contention->counted);
}

bool contention_has_regular(const Contention *contention) {
    FOREACH_VALUE (const Tenant, tenant, contention->tenants)
        if (is_regular(tenant) && contention->counted - tenant->last_steady <= LONGEST_LINGER)
            return true;
    return false;
}

static bool outranks(const Tenant *tenant, const Tenant *other) {
    return tenant->last.due >= 2.5 * other->last.due && other->last.due > 0;
}

bool contention_busiest_outranks(const Contention *contention) {
    const Tenant *flood = contention->flood, *victim = contention->victim;

    return outranks(flood, victim) || (victim->last.share >= MOST_OF_THE_DISK && outranks(victim, flood));
}
