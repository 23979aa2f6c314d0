#include "daemon/feedback/oom-guard.h"

#include <math.h>

#include "base/log.h"
#include "control/oom-choice.h"
#include "host/cgroup-tree.h"
#include "host/oom-score.h"
#include "monitor/forecast.h"
#include "unit/hazard.h"

/* In seconds. A forecast stands until the next slow tick. */
#define FORECAST_SPAN 90.0

struct OomGuard {
    const Host *host;
    const Bindings *bindings;
    const Roster *roster;
    Ranks *ranks;
    Recorder *recorder;
    Enforcer *enforcer;
    LeakAhead warn;
    void *data;
    GrowthWatch *watch;
    Grower grower;
    char *raised, *warned_of, *leak; /* cgroups; OnPressure=kill may end the last */
    double forecast_at;
    const char *harmful, *hurt; /* only within oom_guard_note_harm() */
    double stall;
    bool is_pressing; /* the grower is rising, and memory is short */
    bool released;
};

static Party party_of(const OomGuard *guard, const Growth *growth, const Holder *holder, double rate) {
    if (!holder)
        return (Party){"", ""};
    return (Party){roster_title(guard->roster, cgroup_unit(holder->cgroup)), holder->cgroup,
                   fmin(series_last(holder->held).size / growth->ram, 1), rate};
}

static void forecast(OomGuard *guard, const Growth *growth) {
    double now = series_last(growth->room).time, seconds = fmin(now - guard->forecast_at, FORECAST_SPAN);

    if (seconds < FORECAST_SPAN / 2)
        return;

    Forecast forecast = growth_forecast(growth, guard->warned_of);
    Party leak = party_of(guard, growth, forecast.leak, forecast.rate);
    guard->forecast_at = now;
    replace_string(&guard->warned_of, forecast.leak ? g_strdup(forecast.leak->cgroup) : NULL);
    if (forecast.leak)
        recorder_note_response(guard->recorder,
                               &(Sighting){RESOURCE_MEMORY, CAUSE_FORECAST, .response = RESPONSE_NOT_AUTOMATIC,
                                           .victim = leak, .culprits = {leak}, .seconds = seconds, .requests = NAN,
                                           .seconds_left = fmax(forecast.seconds_left, 1),
                                           .seconds_grown = now - forecast.since});
}

static OomChoice choose(const OomGuard *guard, const Growth *growth) {
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));

    FOREACH_VALUE (const Holder, holder, growth->holders) {
        Candidate candidate = {holder, ranks_get(guard->ranks, holder->cgroup).rank,
                               unit_is_vital(cgroup_unit(holder->cgroup))};
        g_array_append_val(candidates, candidate);
    }
    return oom_choose(&guard->grower, growth, candidates);
}

static void steer(OomGuard *guard, const Growth *growth, OomChoice choice, bool is_short) {
    const char *cgroup = choice.victim ? choice.victim->cgroup : NULL;
    bool observes = bindings_observe(guard->bindings);

    if (cgroup && !bindings_inherited_choice(guard->bindings, cgroup, KEY_AUTO_PROTECT, true))
        cgroup = NULL;
    if (!streq(cgroup, guard->raised) || observes)
        oom_scores_restore();

    g_autofree char *directory = cgroup ? g_strconcat(guard->host->cgroup_root, cgroup, NULL) : NULL;
    bool is_raised = directory && (observes || oom_scores_raise(directory));
    const Holder *grower = guard->grower.cgroup ? g_hash_table_lookup(growth->holders, guard->grower.cgroup) : NULL;

    if (is_raised && !streq(cgroup, guard->raised))
        log_debug("Should memory run out, the kernel is to kill in %s.", cgroup);
    replace_string(&guard->raised, g_strdup(cgroup));
    if (is_raised || (grower && is_short))
        recorder_expect_kill(guard->recorder, party_of(guard, growth, grower, 0), is_raised ? cgroup : NULL,
                             party_of(guard, growth, choice.spared, 0).name);
}

static void end_leak(OomGuard *guard, const Growth *growth, OomChoice choice) {
    const Grower *grower = &guard->grower;
    bool hurts = streq(guard->harmful, grower->cgroup);

    replace_string(&guard->leak, grower_may_be_ended(grower, growth, choice) ? g_strdup(grower->cgroup) : NULL);
    if (!guard->leak || !(hurts || memory_is_exhausted(growth)))
        return;

    Party leak = party_of(guard, growth, choice.victim, grower->rise.gain / grower->rise.seconds);
    Party victim = hurts           ? (Party){roster_title(guard->roster, cgroup_unit(guard->hurt)), guard->hurt}
                   : choice.spared ? party_of(guard, growth, choice.spared, 0)
                                   : leak;
    enforcer_end_leak(guard->enforcer, &(Sighting){RESOURCE_MEMORY, CAUSE_GROWTH, .victim = victim, .culprits = {leak},
                                                   .stall = hurts ? guard->stall : 0, .requests = NAN});
}

static bool on_survey(void *data, const Growth *growth, double available) {
    OomGuard *guard = data;

    grower_update(&guard->grower, growth);
    bool is_short = memory_is_short(&guard->grower, growth, available);
    OomChoice choice = is_short && !guard->released ? choose(guard, growth) : (OomChoice){0};
    steer(guard, growth, choice, is_short);
    end_leak(guard, growth, choice);
    forecast(guard, growth);
    guard->is_pressing = is_short && guard->grower.cgroup && guard->grower.seen == series_last(growth->room).time;
    if (guard->is_pressing && !guard->harmful)
        guard->warn(guard->data);
    return choice.victim != NULL;
}

void oom_guard_note_harm(OomGuard *guard, const char *leak, const char *victim, double stall) {
    if (!enforcer_may_kill(guard->enforcer, leak))
        return;
    guard->harmful = leak;
    guard->hurt = victim;
    guard->stall = stall;
    growth_watch_survey(guard->watch);
    guard->harmful = guard->hurt = NULL;
}

const char *oom_guard_grower(const OomGuard *guard) {
    return guard->is_pressing ? guard->grower.cgroup : NULL;
}

const char *oom_guard_leak(const OomGuard *guard) {
    return guard->leak;
}

GrowthWatch *oom_guard_watch(const OomGuard *guard) {
    return guard->watch;
}

void oom_guard_set_released(OomGuard *guard, bool released) {
    guard->released = released;
    if (oom_scores_are_raised())
        growth_watch_survey(guard->watch);
    else
        growth_watch_wake(guard->watch);
}

OomGuard *oom_guard_new(sd_event *event, const Host *host, const Bindings *bindings, const Roster *roster, Ranks *ranks,
                        Recorder *recorder, Enforcer *enforcer, LeakAhead warn, void *data) {
    OomGuard *guard = g_new(OomGuard, 1);

    *guard = (OomGuard){host,
                        bindings,
                        roster,
                        ranks,
                        recorder,
                        enforcer,
                        warn,
                        data,
                        growth_watch_new(event, host, on_survey, guard),
                        .forecast_at = -INFINITY};
    oom_scores_restore();
    return guard;
}

void oom_guard_free(OomGuard *guard) {
    oom_scores_restore();
    growth_watch_free(guard->watch);
    g_free(guard->grower.cgroup);
    g_free(guard->raised);
    g_free(guard->warned_of);
    g_free(guard->leak);
    g_free(guard);
}
