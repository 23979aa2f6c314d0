#include "daemon/freezer.h"

#include "base/dict.h"
#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/freeze.h"
#include "unit/systemd.h"

struct Freezer {
    const Host *host;
    JobQueue *jobs;
    const Roster *roster;
    GHashTable *ends;     /* a cgroup -> when it is thawed, as a uint64_t */
    GHashTable *attempts; /* a set of Attempt */
    sd_event_source *timer;
    Reason restraint;
};

/* What systemd says of one unit that would be frozen. A property that its type lacks stays NULL. */
typedef struct Inmate {
    char *unit;
    GVariant *state, *job, *watchdog, *state_since, *start_timeout, *active_since, *runtime_max;
} Inmate;

typedef struct Attempt {
    Freezer *freezer;
    GPtrArray *cgroups, *inmates;
    uint64_t usec;
    JobDone done;
    void *owner;
    Job *job;
} Attempt;

static void inmate_free(void *data) {
    Inmate *inmate = data;
    GVariant **properties[] = {&inmate->state,         &inmate->job,          &inmate->watchdog,   &inmate->state_since,
                               &inmate->start_timeout, &inmate->active_since, &inmate->runtime_max};

    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_clear_pointer(properties[i], g_variant_unref);
    g_free(inmate->unit);
    g_free(inmate);
}

static void attempt_free(void *data) {
    Attempt *attempt = data;

    job_cancel(&attempt->job);
    if (attempt->done)
        attempt->done(attempt->owner, _("sliced is stopping."));
    g_ptr_array_unref(attempt->cgroups);
    g_ptr_array_unref(attempt->inmates);
    g_free(attempt);
}

static const char *title_of(const Freezer *freezer, const char *cgroup) {
    return roster_title(freezer->roster, cgroup_unit(cgroup));
}

static int apply(Freezer *freezer) {
    uint64_t next = NEVER;

    FOREACH_VALUE (const uint64_t, end, freezer->ends)
        next = MIN(next, *end);
    timer_set(freezer->timer, next);
    return frozen_cgroups_set(freezer->host, freezer->ends);
}

static gboolean is_thawed(void *cgroup, void *end, void *freezer) {
    return !cgroup_is_set_frozen(((Freezer *)freezer)->host, cgroup);
}

/* Anyone can end a freeze, as "systemctl thaw" does, so the kernel is asked before the table is believed. */
static void forget_thawed(Freezer *freezer) {
    if (g_hash_table_foreach_remove(freezer->ends, is_thawed, freezer) > 0)
        apply(freezer);
}

unsigned freezer_thaw(Freezer *freezer, const char *cgroup, const char *cause) {
    forget_thawed(freezer);

    g_autoptr(GPtrArray) frozen = sorted_keys(freezer->ends);
    g_autofree char *within = g_strdup(cgroup);
    unsigned count = 0;

    FOREACH (const char, each, frozen) {
        if (*within && !path_is_within(each, within))
            continue;
        if (cause)
            log_info("Thawed %s, as %s.", title_of(freezer, each), cause);
        count += g_hash_table_remove(freezer->ends, each);
    }
    if (count > 0)
        apply(freezer);
    return count;
}

uint64_t freezer_end_of(const Freezer *freezer, const char *cgroup) {
    const uint64_t *end = g_hash_table_lookup(freezer->ends, cgroup);

    return end && cgroup_is_set_frozen(freezer->host, cgroup) ? *end : 0;
}

/* A unit within a slice that is due may have a longer freeze of its own. */
static gboolean is_due(void *cgroup, void *end, void *freezer) {
    if (*(uint64_t *)end > now_monotonic())
        return false;
    log_info("Thawed %s, as its time is up.", title_of(freezer, cgroup));
    return true;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *freezer) {
    g_hash_table_foreach_remove(((Freezer *)freezer)->ends, is_due, freezer);
    apply(freezer);
    return 0;
}

/* Other units within a slice that is thawed keep their own freezes. */
static void let_run(Freezer *freezer, const char *unit, const char *cause) {
    const Resident *resident = g_hash_table_size(freezer->ends) > 0 ? roster_find(freezer->roster, unit) : NULL;
    g_autoptr(GPtrArray) lineage = resident ? cgroup_lineage(resident->cgroup) : NULL;

    FOREACH (const char, cgroup, lineage)
        if (g_hash_table_remove(freezer->ends, cgroup)) {
            log_info("Thawed %s, as %s.", title_of(freezer, cgroup), cause);
            apply(freezer);
        }
}

void freezer_note_job(Freezer *freezer, const char *unit) {
    if (streq(unit, "shutdown.target"))
        freezer_thaw(freezer, "", "the host is shutting down");
    let_run(freezer, unit, "systemd has a job for it");
}

void freezer_note_start(Freezer *freezer, const char *unit) {
    g_autofree char *cause = g_strconcat(unit, " is starting", NULL);

    if (!g_str_has_suffix(unit, ".slice"))
        if (g_str_has_suffix(unit, ".service"))
            let_run(freezer, unit, cause);
}

void freezer_set_restraint(Freezer *freezer, Reason restraint) {
    freezer->restraint = restraint;
    if (restraint)
        freezer_thaw(freezer, "", restraint == REASON_RELEASED ? "the host is released" : "sliced only observes");
}

static void check_cgroups(Job *job, void *data, char **error) {
    const Attempt *attempt = data;
    const Freezer *freezer = attempt->freezer;

    if (freezer->restraint == REASON_RELEASED)
        error_set(error, "The host is released; run \"slicectl reload\" first.");
    else if (freezer->restraint)
        error_set(error, "sliced only observes; run \"slicectl mode protect\" first.");
    FOREACH (const char, cgroup, attempt->cgroups) {
        g_autofree char *hazard = freeze_describe_hazard(freezer->host, cgroup);
        if (!hazard && !freezer_end_of(freezer, cgroup) && cgroup_is_set_frozen(freezer->host, cgroup))
            hazard = g_strdup(_("something else has frozen it already"));
        if (hazard && !*error)
            error_set(error, "sliced does not freeze %s, because %s.", title_of(freezer, cgroup), hazard);
    }
}

static void ask_about(Job *job, Inmate *inmate) {
    const char *unit = inmate->unit;
    bool is_service = g_str_has_suffix(unit, ".service");

    job_get(job, unit, "Unit", "ActiveState", "s", &inmate->state);
    systemd_get_pending_job(job, unit, &inmate->job);
    if (is_service || g_str_has_suffix(unit, ".scope")) {
        job_get(job, unit, "Unit", "ActiveEnterTimestampMonotonic", "t", &inmate->active_since);
        job_get(job, unit, is_service ? "Service" : "Scope", "RuntimeMaxUSec", "t", &inmate->runtime_max);
    }
    if (is_service) {
        job_get(job, unit, "Unit", "StateChangeTimestampMonotonic", "t", &inmate->state_since);
        job_get(job, unit, "Service", "TimeoutStartUSec", "t", &inmate->start_timeout);
        job_get(job, unit, "Service", "WatchdogUSec", "t", &inmate->watchdog);
    }
}

static void ask_systemd(Job *job, void *data, char **error) {
    const Attempt *attempt = data;

    FOREACH_VALUE (const Resident, resident, (Roster *)attempt->freezer->roster)
        FOREACH (const char, cgroup, attempt->cgroups) {
            if (!path_is_within(resident->cgroup, cgroup) || unit_is_lxc(resident->unit))
                continue;
            Inmate *inmate = g_memdup2(&(Inmate){g_strdup(resident->unit)}, sizeof(Inmate));
            g_ptr_array_add(attempt->inmates, inmate);
            ask_about(job, inmate);
        }
}

static uint64_t timeout_of(GVariant *property) {
    return property && g_variant_get_uint64(property) > 0 ? g_variant_get_uint64(property) : NEVER;
}

/* systemd's timers run on during a freeze, and nobody knows how much work the unit has left. So the second half of its
 * time stays its own, however many freezes there are. */
static char *describe_deadline(const char *key, GVariant *since, GVariant *timeout, uint64_t usec) {
    if (timeout_of(timeout) == NEVER || now_monotonic() + usec <= g_variant_get_uint64(since) + timeout_of(timeout) / 2)
        return NULL;

    g_autofree char *span = format_timespan(timeout_of(timeout));
    return g_strdup_printf(_("its %s=%s could run out, and systemd would kill it"), key, span);
}

/* Why the unit could not bear a freeze of this length, or NULL. */
static char *describe_danger(const Inmate *inmate, uint64_t usec) {
    const char *state = g_variant_get_string(inmate->state, NULL);
    /* A service of Type=oneshot is starting, and has its start job, for as long as it runs. */
    bool is_starting = streq(state, "activating");

    if (string_in(state, STRINGS("deactivating", "reloading")) ||
        (systemd_has_pending_job(inmate->job) && !is_starting))
        return g_strdup(_("systemd is stopping or reloading it"));
    if (timeout_of(inmate->watchdog) != NEVER)
        return g_strdup(_("its watchdog would kill it"));
    return is_starting ? describe_deadline("TimeoutStartSec", inmate->state_since, inmate->start_timeout, usec)
                       : describe_deadline("RuntimeMaxSec", inmate->active_since, inmate->runtime_max, usec);
}

static void check_answers(Job *job, void *data, char **error) {
    const Attempt *attempt = data;

    FOREACH (const Inmate, inmate, attempt->inmates) {
        g_autofree char *danger = describe_danger(inmate, attempt->usec);
        if (danger && !*error)
            error_set(error, "sliced does not freeze %s, because %s.", inmate->unit, danger);
    }
}

static void freeze(Job *job, void *data, char **error) {
    const Attempt *attempt = data;
    Freezer *freezer = attempt->freezer;
    uint64_t end = now_monotonic() + attempt->usec;

    forget_thawed(freezer);
    FOREACH (const char, cgroup, attempt->cgroups)
        g_hash_table_insert(freezer->ends, g_strdup(cgroup), g_memdup2(&end, sizeof end));

    int r = apply(freezer);
    FOREACH (const char, cgroup, r < 0 ? attempt->cgroups : NULL)
        freezer_thaw(freezer, cgroup, NULL);
    if (r < 0)
        error_set(error, "Cannot freeze: %s.", g_strerror(-r));
}

static void on_attempted(void *data, const char *error) {
    Attempt *attempt = data;
    JobDone done = attempt->done;

    attempt->done = NULL;
    done(attempt->owner, error);
    g_hash_table_remove(attempt->freezer->attempts, attempt);
}

void freezer_freeze(Freezer *freezer, const GPtrArray *cgroups, uint64_t usec, JobDone done, void *owner) {
    static const JobStep steps[] = {check_cgroups, ask_systemd, check_answers, check_cgroups, freeze, NULL};
    Attempt *attempt = g_new(Attempt, 1);

    *attempt = (Attempt){
        freezer, g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(inmate_free), usec, done,
        owner};
    FOREACH (const char, cgroup, cgroups)
        g_ptr_array_add(attempt->cgroups, g_strdup(cgroup));
    g_hash_table_add(freezer->attempts, attempt);
    job_start(freezer->jobs, (Task){steps, attempt}, on_attempted, attempt, &attempt->job);
}

GPtrArray *freezer_list(Freezer *freezer) {
    forget_thawed(freezer);

    g_autoptr(GPtrArray) frozen = sorted_keys(freezer->ends);
    GPtrArray *list = dict_list_new();

    FOREACH (const char, cgroup, frozen) {
        uint64_t end = freezer_end_of(freezer, cgroup), now = now_monotonic();
        Dict entry = DICT_INIT;
        dict_put_string(&entry, "unit", title_of(freezer, cgroup));
        dict_put_string(&entry, "cgroup", cgroup);
        dict_put_number(&entry, "remaining-usec", end - MIN(now, end));
        g_ptr_array_add(list, dict_end(&entry));
    }
    return list;
}

Freezer *freezer_new(sd_event *event, const Host *host, JobQueue *jobs, const Roster *roster) {
    Freezer *freezer = g_new(Freezer, 1);

    *freezer = (Freezer){host,
                         jobs,
                         roster,
                         string_table_new(),
                         g_hash_table_new_full(NULL, NULL, attempt_free, NULL),
                         timer_new(event, CLOCK_MONOTONIC, on_timer, freezer)};
    frozen_cgroups_set(host, NULL);
    return freezer;
}

void freezer_free(Freezer *freezer) {
    frozen_cgroups_set(freezer->host, NULL);
    g_hash_table_unref(freezer->attempts);
    g_hash_table_unref(freezer->ends);
    sd_event_source_disable_unref(freezer->timer);
    g_free(freezer);
}
