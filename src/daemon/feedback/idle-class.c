#include "daemon/feedback/idle-class.h"

#include "base/log.h"
#include "host/cgroup-tree.h"
#include "host/io-class.h"
#include "loop/timer.h"
#include "monitor/users.h"
#include "unit/attributes.h"
#include "unit/least-weight.h"
#include "unit/limits.h"

/* A new process gets its class a moment after its cgroup. */
#define START_DELAY (500 * USEC_PER_MSEC)
#define LOOK_INTERVAL (2 * USEC_PER_SEC)
#define FORGET_AFTER USEC_PER_MINUTE
#define COUNTING_TIME USEC_PER_SEC
#define COUNTS_MAX 4
/* This many bytes of normal I/O during a count are ignored, so that a shell may log a few lines. */
#define NEGLIGIBLE_BYTES 8192

typedef struct Candidate {
    IdleClass *idle;
    char *cgroup;
    bool has_class, yields;
    uint64_t looked;
    Work *counting;
} Candidate;

struct IdleClass {
    const Host *host;
    Workers *readers;
    Units *units;
    Weights *weights;
    bool changed;           /* since the weights were written */
    GHashTable *candidates; /* a cgroup -> Candidate */
    GQueue started;         /* of cgroups */
    unsigned due;           /* how many of those the timer is for */
    unsigned counts;
    sd_event_source *start_timer;
};

static void candidate_free(void *data) {
    Candidate *candidate = data;

    candidate->idle->counts -= candidate->counting != NULL;
    work_cancel(&candidate->counting);
    g_free(candidate->cgroup);
    g_free(candidate);
}

static char *directory_of(const IdleClass *idle, const char *cgroup) {
    return g_strconcat(idle->host->cgroup_root, cgroup, NULL);
}

static uint64_t own_weight(const Candidate *candidate) {
    g_autofree char *directory = directory_of(candidate->idle, candidate->cgroup);

    return cgroup_io_weight(directory, "io.weight", 0);
}

static void write_weights(IdleClass *idle) {
    if (!idle->changed)
        return;

    GHashTable *entries = string_set_new();
    const GArray *disks = idle->host->iocost_disks;
    FOREACH_VALUE (const Candidate, candidate, idle->candidates)
        /* A weight that someone has chosen stays. */
        for (size_t i = 0; candidate->yields && disks && i < disks->len && own_weight(candidate) == DEFAULT_WEIGHT; i++)
            g_hash_table_add(entries,
                             least_weight_entry(g_array_index(disks, dev_t, i), candidate->cgroup, LEAST_WEIGHT));
    weights_set(idle->weights, YIELD_IDLE_CLASS, entries);
    idle->changed = false;
}

static void decide(Candidate *candidate, bool has_class) {
    /* A cgroup whose weight someone has raised does not yield. */
    bool yields = has_class && own_weight(candidate) <= DEFAULT_WEIGHT;

    candidate->has_class = has_class;
    if (yields == candidate->yields)
        return;
    log_debug(yields ? "%s yields, as its I/O has the idle class." : "%s no longer yields.", candidate->cgroup);
    candidate->yields = yields;
    candidate->idle->changed = true;
}

static GVariant *count_bytes(GVariant *directory) {
    ClassBytes bytes = cgroup_count_by_class(g_variant_get_bytestring(directory), COUNTING_TIME);

    return g_variant_new("(tt)", bytes.idle, bytes.normal);
}

static void on_counted(void *data, GVariant *result) {
    Candidate *candidate = data;
    ClassBytes bytes = {0};

    candidate->idle->counts--;
    if (result)
        g_variant_get(result, "(tt)", &bytes.idle, &bytes.normal);
    if (bytes.idle + bytes.normal > NEGLIGIBLE_BYTES)
        decide(candidate, bytes.normal <= NEGLIGIBLE_BYTES && bytes.idle > bytes.normal);
    write_weights(candidate->idle);
}

static void look(Candidate *candidate) {
    static const WorkType counting = {count_bytes, on_counted};
    IdleClass *idle = candidate->idle;
    g_autofree char *directory = directory_of(idle, candidate->cgroup);
    IdleThreads threads = cgroup_idle_threads(directory);

    candidate->looked = now_monotonic();
    /* Its weight is written again, since it may have gained the io controller. */
    idle->changed = idle->changed || candidate->yields;
    /* A slice counts as one user only while its units have no weights of their own. */
    if (g_str_has_suffix(candidate->cgroup, ".slice")) {
        if (threads != IDLE_NONE)
            units_split(idle->units, cgroup_unit(candidate->cgroup));
    } else if (threads != IDLE_SOME)
        decide(candidate, threads == IDLE_ALL);
    else if (!candidate->counting && idle->counts < COUNTS_MAX) {
        idle->counts++;
        work_submit(idle->readers, &counting, g_variant_new_bytestring(directory), candidate, &candidate->counting);
    }
}

static Candidate *get_candidate(IdleClass *idle, const char *cgroup) {
    Candidate *candidate = g_hash_table_lookup(idle->candidates, cgroup);

    if (!candidate) {
        candidate = g_memdup2(&(Candidate){idle, g_strdup(cgroup)}, sizeof(Candidate));
        g_hash_table_insert(idle->candidates, candidate->cgroup, candidate);
    }
    return candidate;
}

void idle_class_look_at_users(IdleClass *idle, const GPtrArray *users) {
    FOREACH (const DiskUser, user, users) {
        Candidate *candidate = g_hash_table_lookup(idle->candidates, user->cgroup);
        bool notable = user->share >= NOTABLE_SHARE / 2 || user->stalled >= STUCK || (candidate && candidate->yields);

        if (user->has_ended || !notable)
            continue;
        candidate = get_candidate(idle, user->cgroup);
        if (now_monotonic() >= candidate->looked + LOOK_INTERVAL)
            look(candidate);
    }
    write_weights(idle);
}

bool idle_class_is_seen_in(const IdleClass *idle, const char *cgroup) {
    const Candidate *candidate = g_hash_table_lookup(idle->candidates, cgroup);

    return candidate && candidate->has_class;
}

static int look_at_started(sd_event_source *source, uint64_t usec, void *data) {
    IdleClass *idle = data;

    for (; idle->due > 0; idle->due--) {
        g_autofree char *cgroup = g_queue_pop_head(&idle->started), *directory = directory_of(idle, cgroup);
        if (cgroup_is_all_idle(directory)) {
            decide(get_candidate(idle, cgroup), true);
            /* A cgroup that is made anew has lost its weight. */
            idle->changed = true;
        } else if (g_hash_table_contains(idle->candidates, cgroup))
            decide(get_candidate(idle, cgroup), false);
    }
    write_weights(idle);
    idle->due = idle->started.length;
    timer_set(source, idle->due > 0 ? now_monotonic() + START_DELAY : NEVER);
    return 0;
}

void idle_class_note_start(IdleClass *idle, const char *cgroup) {
    if (idle->host->homes[CONTROLLER_IO] != HOME_V2 || cgroup_holds_units(cgroup))
        return;
    g_queue_push_tail(&idle->started, g_strdup(cgroup));
    if (idle->due == 0) {
        idle->due = 1;
        timer_set(idle->start_timer, now_monotonic() + START_DELAY);
    }
}

static gboolean is_of_no_interest(void *cgroup, void *data, void *unused) {
    const Candidate *candidate = data;

    return !candidate->yields && now_monotonic() > candidate->looked + FORGET_AFTER;
}

void idle_class_review(IdleClass *idle) {
    FOREACH_VALUE (Candidate, candidate, idle->candidates)
        if (candidate->yields) {
            g_autofree char *directory = directory_of(idle, candidate->cgroup);
            decide(candidate, cgroup_idle_threads(directory) != IDLE_NONE);
            idle->changed = true;
        }
    g_hash_table_foreach_remove(idle->candidates, is_of_no_interest, NULL);
    write_weights(idle);
}

IdleClass *idle_class_new(sd_event *event, const Host *host, Workers *readers, Units *units, Weights *weights) {
    IdleClass *idle = g_new(IdleClass, 1);

    *idle = (IdleClass){host,
                        readers,
                        units,
                        weights,
                        .candidates = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, candidate_free),
                        .start_timer = timer_new(event, CLOCK_MONOTONIC, look_at_started, idle)};
    return idle;
}

void idle_class_free(IdleClass *idle) {
    sd_event_source_disable_unref(idle->start_timer);
    g_hash_table_unref(idle->candidates);
    g_queue_clear_full(&idle->started, g_free);
    g_free(idle);
}
