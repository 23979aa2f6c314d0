#include "monitor/harm.h"

#include <math.h>

/* The share of one thread's time that the victims have to lose together. It is half of what a ceiling costs. */
#define NOTABLE_LOSS 0.05
/* Write-back comes in single bursts, and asynchronous I/O goes on for this many counts or comes again soon. */
#define STEADY_STREAK 3
/* In seconds. Behind a long queue, a victim makes its requests this far apart. */
#define RECENT 5.0
/* In seconds. A victim is waited for the longer, the longer it has been there, so that a short command costs little. */
#define SHORTEST_LINGER 10.0
#define LONGEST_LINGER 30.0

static void history_free(void *history) {
    g_free(((UserHistory *)history)->unit);
    g_free(history);
}

Harm harm_new(BaseLatency base) {
    return (Harm){base, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, history_free)};
}

void harm_clear(Harm *harm) {
    g_clear_pointer(&harm->users, g_hash_table_unref);
}

static const UserHistory stranger = {.last.rank = RANK_SERVICE,
                                     .first_waited = -INFINITY,
                                     .last_waited = -INFINITY,
                                     .last_used = -INFINITY,
                                     .last_burst = -INFINITY,
                                     .last_flooded = -INFINITY};

static bool is_burst(const DiskUser *user) {
    return user->share >= NOTABLE_SHARE && user_requests(user) >= STEADY_REQUESTS && !user->is_swapped;
}

/* An idle io_uring program is stalled all the time, so only the rest is of the disk's making. */
static double added_stall(const UserHistory *history, const DiskUser *user) {
    return fmax(user->stalled - history->quiet_stall, 0);
}

/* The kernel counts write-back and the writes to swap as a unit's own, but nobody waits for them. */
static bool waits(const UserHistory *history, const DiskUser *user, double now) {
    if (user->has_ended || user->rank == RANK_BACKGROUND)
        return false;
    /* A job that has only just begun has got little yet, and systemd tells within a count that it is one. */
    if (user->is_unranked && history->streak == 1)
        return false;
    /* A stall alone may be on another disk. */
    if (user_requests(user) == 0 || user->is_swapped)
        return added_stall(history, user) >= STUCK && now - history->last_used <= 2 * RECENT;
    return user->requests[READS] > 0 || (user->stalled > 0 && history->quiet_stall < STUCK) ||
           history->streak >= STEADY_STREAK || (is_burst(user) && now - history->last_burst <= RECENT);
}

/* By Little's law, and so it needs no pressure, which asynchronous I/O lacks and many CPUs thin out. */
static double time_in_queue(const double requests[N_DIRECTIONS], const Queue *queue) {
    return requests[READS] * queue->delay[READS] + requests[WRITES] * queue->delay[WRITES];
}

static double longest_delay(const Queue *queue) {
    return fmax(queue->delay[READS], queue->delay[WRITES]);
}

static double loss_of(const UserHistory *history, const DiskUser *user, const Queue *queue) {
    return user_requests(user) > 0 && !user->is_swapped ? time_in_queue(user->requests, queue)
                                                        : added_stall(history, user);
}

static double usual_requests(const UserHistory *history) {
    return history->requests[READS] + history->requests[WRITES];
}

static bool is_regular(const UserHistory *history, double now) {
    return history->last_waited - history->first_waited >= RECENT / 2 && now - history->last_waited <= RECENT &&
           usual_requests(history) >= STEADY_REQUESTS;
}

static bool may_be_victim(const Harm *harm, const UserHistory *history, const DiskUser *user) {
    return harm->is_held ? history->is_victim || (user->is_outdone && !history->is_flood) : user->is_outdone;
}

/* What a ceiling holds back to its due is no longer large, so a flood stays one while it is at work. */
static bool stays_flood(const UserHistory *history, const DiskUser *user, double now) {
    return history->is_flood && (user->share >= fmin(NOTABLE_SHARE, user->due / 2) ||
                                 (added_stall(history, user) >= STUCK && now - history->last_used <= 2 * RECENT));
}

static const UserHistory *history_of(const Harm *harm, const DiskUser *user) {
    const UserHistory *history = g_hash_table_lookup(harm->users, user->cgroup);

    return history ? history : &stranger;
}

static double work_of(Traffic traffic) {
    return (traffic_requests(traffic) + traffic_bytes(traffic) / REQUEST_BYTES) / traffic.seconds;
}

/* Several floods are a flood, so each only has to be of about the largest one's size. */
static GPtrArray *find_floods(const Harm *harm, const GPtrArray *users, Traffic traffic, double now) {
    GPtrArray *floods = g_ptr_array_new();
    /* A ceiling stays between two bursts, and the largest of the small daemons is no flood then. */
    bool is_full = !harm->is_held || work_of(traffic) >= harm->queued_work / 2;
    double largest = 0, total = 0;

    FOREACH (const DiskUser, user, users)
        if (!user->is_outdone && !may_be_victim(harm, history_of(harm, user), user)) {
            largest = fmax(largest, user->share);
            total += user->share;
        }
    FOREACH (DiskUser, user, users) {
        const UserHistory *history = history_of(harm, user);
        bool is_large = is_full && !user->is_outdone && user->share >= largest / 2 && total >= NOTABLE_SHARE;

        if (!may_be_victim(harm, history, user) && (is_large || (harm->is_held && stays_flood(history, user, now))))
            g_ptr_array_add(floods, user);
    }
    return floods;
}

static void admit(Harm *harm, const DiskUser *user) {
    UserHistory *history = g_hash_table_lookup(harm->users, user->cgroup);

    if (!history) {
        history = g_memdup2(&stranger, sizeof stranger);
        history->cgroup = g_strdup(user->cgroup);
        memcpy(history->requests, user->requests, sizeof user->requests);
        history->bytes = user->bytes;
        g_hash_table_insert(harm->users, (char *)history->cgroup, history);
    }
    replace_string(&history->unit, g_strdup(user->unit));
    double due = isnan(user->due) ? history->last.due : user->due;
    history->last = *user;
    history->last.cgroup = history->last.unit = NULL;
    history->last.row = NULL;
    history->last.due = due;
}

static void remember(UserHistory *history, const Harm *harm, double weight) {
    const DiskUser *user = &history->last;
    double now = harm->counted;

    for (Direction d = READS; d < N_DIRECTIONS; d++)
        history->requests[d] += (user->requests[d] - history->requests[d]) * weight;
    history->bytes += (user->bytes - history->bytes) * weight;
    if (!harm->queue.stands && !harm->is_held && !isnan(user->stalled))
        history->quiet_stall += (user->stalled - history->quiet_stall) * weight;
    history->streak = user_requests(user) > 0 && !user->is_swapped ? history->streak + 1 : 0;
    if (user_requests(user) > 0)
        history->last_used = now;
    if (waits(history, user, now)) {
        if (now - history->last_waited > LONGEST_LINGER)
            history->first_waited = now;
        history->last_waited = now;
    }
    if (is_burst(user))
        history->last_burst = now;
    if (!harm->is_held)
        history->is_victim = history->is_flood = false;
}

static void name_floods(Harm *harm, const GPtrArray *users, Traffic traffic) {
    g_autoptr(GPtrArray) floods =
        harm->queue.stands ? find_floods(harm, users, traffic, harm->counted) : g_ptr_array_new();
    const UserHistory *named = NULL;

    FOREACH (const DiskUser, user, floods) {
        UserHistory *flood = g_hash_table_lookup(harm->users, user->cgroup);

        flood->is_flood = true;
        flood->last_flooded = harm->last_flooded = harm->counted;
        /* The name changes only for a clear reason, since each change is a signal on the bus. */
        double edge = flood == harm->flood ? 2 : named == harm->flood ? 0.5 : 1;
        named = !named || edge * flood->last.share > named->last.share ? flood : named;
    }
    harm->flood = named ? named : harm->flood;
    harm->floods = floods->len;
}

/* One that waits for a journal shows neither requests nor a stall, so a light user of some standing gets the benefit of
 * the doubt. A job that has just ended does not. */
static double current_loss(const Harm *harm, const UserHistory *history) {
    double now = harm->counted;

    if (!harm->queue.stands || !may_be_victim(harm, history, &history->last))
        return 0;
    if (history->last_waited == now)
        return loss_of(history, &history->last, &harm->queue);
    return !harm->is_held && is_regular(history, now) && now - history->last_flooded > 2 * RECENT
               ? time_in_queue(history->requests, &harm->queue)
               : 0;
}

static double lingers_until(const UserHistory *victim) {
    return victim->last_waited +
           fmin(SHORTEST_LINGER + 2 * (victim->last_waited - victim->first_waited), LONGEST_LINGER);
}

/* Of several victims, the one of the highest rank with most to lose is most likely the service that matters. */
static bool matters_more(const UserHistory *victim, const UserHistory *other) {
    if (victim->last.rank != other->last.rank)
        return victim->last.rank > other->last.rank;
    return usual_requests(victim) > usual_requests(other);
}

static void name_victims(Harm *harm, bool queue_stands) {
    const UserHistory *named = NULL;
    double loss = 0, until = 0, usual = 0;

    harm->victims_requests = 0;
    FOREACH_VALUE (UserHistory, history, harm->users) {
        double own = current_loss(harm, history);

        usual += own > 0 || history->is_victim ? usual_requests(history) : 0;
        if (own <= 0)
            continue;
        loss += own;
        until = fmax(until, lingers_until(history));
        harm->victims_requests += user_requests(&history->last);
        history->is_victim = history->is_victim || queue_stands;
        named = !named || matters_more(history, named) ? history : named;
    }
    harm->victims_are_rare = usual < 2 * STEADY_REQUESTS;
    harm->is_done = loss >= NOTABLE_LOSS && harm->floods > 0;
    if (loss < NOTABLE_LOSS)
        return;
    harm->victims_until = harm->is_held ? fmax(until, harm->victims_until) : until;
    if (!harm->is_held || !harm->victim || harm->counted > lingers_until(harm->victim))
        harm->victim = named;
}

static gboolean has_left(void *cgroup, void *pointer, void *data) {
    const Harm *harm = data;
    const UserHistory *history = pointer;

    return history != harm->flood && history != harm->victim && !(history->last.stalled > 0) &&
           harm->counted - history->last_used > 2 * LONGEST_LINGER;
}

void harm_count(Harm *harm, const GPtrArray *users, Traffic traffic, double now) {
    double weight = 1 - exp((harm->counted - now) / (RECENT / 2));
    Queue queue = queue_in(&harm->base, traffic);

    harm->count_began = now - traffic.seconds;
    harm->counted = now;
    if (!harm->is_held || (queue.stands && longest_delay(&queue) > longest_delay(&harm->queue)))
        harm->queue = queue;
    if (queue.stands)
        harm->queued_work = work_of(traffic);
    FOREACH_VALUE (UserHistory, history, harm->users)
        history->last = (DiskUser){.due = history->last.due, .is_outdone = true, .rank = history->last.rank};
    FOREACH (const DiskUser, user, users)
        admit(harm, user);
    FOREACH_VALUE (UserHistory, history, harm->users) {
        remember(history, harm, weight);
        if (is_regular(history, now))
            harm->regular_until = fmax(harm->regular_until, history->last_waited + LONGEST_LINGER);
    }
    name_floods(harm, users, traffic);
    name_victims(harm, queue.stands);
    g_hash_table_foreach_remove(harm->users, has_left, harm);
}

bool harm_victim_is_stuck(const Harm *harm) {
    return added_stall(harm->victim, &harm->victim->last) >= STUCK;
}

/* Under a ceiling the disk has no queue, so what a victim still loses there shows only as its stall. */
void harm_judge_frame(const Harm *harm, Frame *frame) {
    if (!frame->disk)
        return;

    Queue queue = queue_in(&harm->base, frame->disk->traffic);
    g_autoptr(GPtrArray) users = disk_users(frame);
    g_autoptr(GPtrArray) floods =
        queue.is_certain || harm->is_held ? find_floods(harm, users, frame->disk->traffic, harm->counted) : NULL;

    FOREACH (const DiskUser, user, floods) {
        user->row->flood_share = user->share;
        if (!frame->hog || user->share > frame->hog->flood_share)
            frame->hog = user->row;
    }
    FOREACH (DiskUser, user, users) {
        const UserHistory *history = history_of(harm, user);

        user->rank = history->last.rank;
        if (!user->is_outdone || !may_be_victim(harm, history, user) || !waits(history, user, harm->counted))
            continue;
        if (queue.is_certain)
            user->row->lost = loss_of(history, user, &queue);
        else if (harm->is_held && user_requests(user) > user->row->iops_elsewhere)
            user->row->lost = added_stall(history, user) - 2 * user->row->time;
    }
}

void frame_judge_disk(Frame *frame) {
    if (!frame->disk)
        return;

    g_auto(Harm) harm = harm_new(base_latency_recall(frame->disk->disk->name, frame->disk->disk->traffic));
    harm_judge_frame(&harm, frame);
}
