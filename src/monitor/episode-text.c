#include "monitor/episode-text.h"

#include <math.h>

#include "base/moment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "config/target.h"
#include "disk/plan.h"
#include "disk/udev.h"
#include "host/cgroup-tree.h"
#include "monitor/incident-text.h"
#include "unit/catalog.h"
#include "unit/service-kind.h"

#define NAMES_SHOWN 2

static char *describe_seconds(double seconds) {
    return format_rough_timespan((uint64_t)(seconds * USEC_PER_SEC));
}

static char *name_culprits(GVariant *lead) {
    g_autoptr(GPtrArray) names = dict_strings(lead, "other-culprits");
    const char *culprit = dict_string(lead, "culprit"), *process = dict_string(lead, "process");

    /* The process in a kill is the one that died. */
    g_ptr_array_insert(names, 0,
                       *process && !dict_number(lead, "kills") ? g_strdup_printf("%s (%s)", culprit, process)
                                                               : g_strdup(culprit));
    return text_list(names, NAMES_SHOWN);
}

static void describe_cause(GString *text, GVariant *lead) {
    static const char *const causes[][2] = {
        {"raid-sync", N_("The RAID array %s was being checked or rebuilt.")},
        {"memory-growth", N_("%s kept growing while memory was short.")},
        {"memory-use", N_("%s held much of the RAM while memory was short.")},
        {"memory-cache", N_("%s streamed files through the cache.")},
        {"cpu-time", N_("%s took the CPUs.")},
        {"cap", N_("%s was at its I/O cap.")},
        {"cpu-quota", N_("%s was at its CPU quota.")},
    };
    const char *cause = dict_string(lead, "cause"), *disk = dict_string(lead, "disk");
    g_autofree char *culprit = name_culprits(lead);

    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++)
        if (streq(cause, causes[i][0])) {
            g_string_append_printf(text, _(causes[i][1]), culprit);
            return;
        }
    if (incident_is_at_own_limit(lead))
        g_string_append_printf(text, _("%s was at its memory limit."), culprit);
    else if (dict_number(lead, "kills") > 0 && *culprit)
        g_string_append_printf(text, _("%s used up the memory."), culprit);
    else if (streq(cause, "swap"))
        g_string_append_printf(text, _("%s flooded %s by swapping."), culprit, disk);
    else if (*culprit)
        g_string_append_printf(text, _("%s flooded %s."), culprit, disk);
    else if (*disk)
        g_string_append_printf(text, _("%s was slow, and no one unit stands out."), disk);
    else
        g_string_append(text, _("Memory was short, and no one unit stands out."));
}

static void describe_toll(GString *text, const Toll *toll) {
    const char *name = *toll->name ? toll->name : _("an unknown unit");
    const char *killer = streq(dict_string(toll->kill, "cause"), "oomd-kill") ? "systemd-oomd" : _("The kernel");
    g_autofree char *waited = describe_seconds(toll->waited);

    if (toll->kills > 1)
        g_string_append_printf(text, _(" %s killed a process in %s %" PRIu64 " times."), killer, name, toll->kills);
    else if (toll->kills == 1)
        g_string_append_printf(text, _(" %s killed a process in %s."), killer, name);
    else if (toll->waited >= 1)
        g_string_append_printf(text, _(" %s waited for %s."), name, waited);
    else if (streq(dict_string(toll->worst, "cause"), "memory-cache"))
        g_string_append_printf(text, _(" The cache of %s was at stake."), name);
    else if (streq(dict_string(toll->worst, "resource"), "memory"))
        g_string_append_printf(text, _(" %s was losing its memory."), name);
    else if (dict_figure(toll->worst, "stall-percent") >= 1)
        g_string_append_printf(text, _(" %s waited for less than a second."), name);
    else
        g_string_append_printf(text, _(" %s got less than its share."), name);
}

static void describe_cost(GString *text, const Episode *episode) {
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    FOREACH (const Toll, toll, episode->tolls)
        if (toll_index == 0 || (toll->is_culprit && toll->kills > 0))
            describe_toll(text, toll);
        else if (!toll->is_minor && !toll->is_culprit)
            g_ptr_array_add(others, (char *)toll->name);

    g_autofree char *list = text_list(others, NAMES_SHOWN);
    if (others->len > 0)
        g_string_append_printf(text, _(" Also hurt: %s."), list);
}

/* Nobody can know how much a deed would have saved, but it is no more than was lost. */
static void describe_effect(GString *text, const Episode *episode) {
    const Toll *victim = episode_victim(episode);
    GVariant *worst = victim->worst;
    const char *cause = dict_string(worst, "cause"), *deed = incident_deed(cause, dict_string(worst, "action"), false),
               *intent = incident_deed(cause, dict_string(worst, "intent"), true);
    g_autofree char *saved = describe_seconds(intent ? victim->waited : victim->saved);

    if (*dict_string(victim->kill, "chosen"))
        g_string_append_printf(text, _(" sliced would have pointed it at %s."), dict_string(victim->kill, "chosen"));
    else if (intent && victim->waited >= 1)
        g_string_append_printf(text, _(" %s, and saved up to %s."), intent, saved);
    else if (deed && victim->saved >= 1)
        g_string_append_printf(text, _(" %s, which saved about %s."), deed, saved);
    else if (streq(dict_string(worst, "outcome"), "no-help"))
        g_string_append(text, _(" What sliced tried did not help."));
    else if (deed || intent)
        g_string_append_printf(text, _(" %s."), deed ? deed : intent);

    FOREACH (const Toll, toll, episode->tolls)
        if (*dict_string(toll->kill, "spared")) {
            g_string_append_printf(text, _(" sliced kept the kill away from %s."), dict_string(toll->kill, "spared"));
            break;
        }
}

/* A login or a transient unit will not be back under its name. */
static bool is_lasting(const char *name) {
    g_autofree char *target = NULL;

    return target_parse(name, &target, NULL) >= 0 && streq(target, name) && !target_is_glob(name) &&
           (target_is_tenant(name) || (target_is_service(name) && !text_matches_any(name, STRINGS("run-*", "user@*"))));
}

/* What is done to cron is done to all of its jobs. */
static bool is_one_program(const char *name) {
    return is_lasting(name) && !service_is_job_scheduler(name);
}

static bool is_protected(const Bindings *bindings, const Toll *victim) {
    g_autoptr(GPtrArray) units = bindings_units_of(bindings, victim->name);
    const char *unit = units->len > 0 ? units->pdata[0] : NULL;
    const Resident *resident = unit ? roster_find(bindings_roster(bindings), unit) : NULL;

    return settings_ask_for_protection(policy_settings(bindings_policy(bindings), victim->name)) ||
           rank_by_policy(bindings, resident ? resident->cgroup : victim->cgroup).rank == RANK_PROTECTED;
}

static char *command(const char *before, const char *name, const char *after) {
    g_autofree char *word = text_shell_word(name);

    return g_strconcat(before, " ", *name == '-' ? "-- " : "", word, after, NULL);
}

static char *advise_on_leak(const Episode *episode, const Bindings *bindings) {
    if (!is_one_program(episode->culprit))
        return NULL;

    g_autoptr(GPtrArray) settings = bindings_settings(bindings, episode->culprit);
    return settings_find(settings, KEY_MEMORY_MAX) ||
                   settings_find(policy_settings(bindings_policy(bindings), episode->culprit), KEY_MEMORY_MAX)
               ? NULL
               : command("slicectl set", episode->culprit, " MemoryMax=SIZE");
}

static char *advise_on_tuning(const char *name, const Bindings *bindings) {
    g_autoptr(Disk) disk = disk_find_by_name(name);

    if (disk && disk_has_auto_tune_yes(disk, bindings_policy(bindings)))
        return NULL;
    return command("slicectl set-disk", name, " AutoTune=yes");
}

static char *advise(const Episode *episode, GVariant *lead, const Bindings *bindings, bool observes) {
    const Toll *victim = episode_victim(episode);
    const char *cause = dict_string(lead, "cause"), *reason = dict_string(lead, "reason");

    if (victim->is_minor)
        return NULL;
    if (episode_forecast(episode) && is_one_program(episode->culprit) && target_is_service(episode->culprit))
        return command("systemctl restart", episode->culprit, "");
    if (incident_is_at_own_limit(lead))
        return is_lasting(victim->name) ? command("slicectl explain", victim->name, "") : NULL;
    /* Only a check may be slowed, and not a rebuild. The doctor tells them apart while they last. */
    if (streq(cause, "raid-sync"))
        return episode->is_open ? g_strdup("slicectl doctor") : NULL;
    if (*dict_string(lead, "intent") && observes)
        return g_strdup("slicectl mode protect");
    if (string_in(cause, STRINGS("memory-growth", "memory-forecast", "oom-kill", "oomd-kill")))
        return advise_on_leak(episode, bindings);
    /* The first has been dealt with since, and nothing that sliced has helps with the second. */
    if (string_in(reason, STRINGS("observing", "discards")) || streq(cause, "memory-cache") ||
        streq(dict_string(lead, "outcome"), "helped"))
        return NULL;
    if (streq(reason, "auto-tune-off"))
        return advise_on_tuning(dict_string(lead, "disk"), bindings);
    if (streq(dict_string(lead, "outcome"), "unclear"))
        return NULL;
    if (*episode->culprit && victim->rank >= RANK_SERVICE && is_lasting(victim->name) &&
        !is_protected(bindings, victim))
        return command("slicectl protect", victim->name, "");
    return victim->rank >= RANK_SERVICE ? g_strdup("slicectl doctor") : NULL;
}

static void put_lists(Dict *dict, const Episode *episode) {
    GVariantBuilder ids = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("at"));
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    FOREACH (const Toll, toll, episode->tolls)
        if (toll_index > 0)
            g_ptr_array_add(others, (char *)toll->name);
    FOREACH (GVariant, incident, episode->incidents)
        g_variant_builder_add(&ids, "t", dict_number(incident, "id"));
    dict_put_strings(dict, "other-victims", others);
    dict_put(dict, "incidents", g_variant_builder_end(&ids));
}

GVariant *episode_to_dict(const Episode *episode, const Bindings *bindings, bool observes) {
    const Toll *victim = episode_victim(episode);
    GVariant *lead = episode_lead(episode);
    g_autofree char *next = advise(episode, lead, bindings, observes);
    GVariant *forecast = incident_is_forecast(lead) ? lead : episode_forecast(episode);
    g_autofree char *outlook = forecast ? incident_describe(forecast) : NULL;
    g_autoptr(GString) message = g_string_new(NULL);
    Dict dict = DICT_INIT;

    if (forecast != lead) {
        describe_cause(message, lead);
        describe_cost(message, episode);
        describe_effect(message, episode);
    }
    if (outlook)
        g_string_append_printf(message, forecast == lead ? "%s" : " %s", outlook);
    dict_put_number(&dict, "id", dict_number(episode->incidents->pdata[0], "id"));
    dict_put_number(&dict, "start", episode->start);
    dict_put_number(&dict, "latest-start", episode->latest_start);
    dict_put_number(&dict, "end", episode->is_open ? 0 : episode->end);
    dict_put_number(&dict, "duration-usec", episode->duration);
    dict_put_number(&dict, "times", episode->times);
    FOREACH_STRING (key, STRINGS("resource", "disk", "cause", "culprit", "action", "intent", "outcome"))
        dict_put_string(&dict, key, dict_string(lead, key));
    dict_put_string(&dict, "victim", victim->name);
    dict_put_boolean(&dict, "minor", victim->is_minor);
    dict_put_number(&dict, "waited-usec", (uint64_t)(victim->waited * USEC_PER_SEC));
    dict_put_number(&dict, "saved-usec", (uint64_t)(victim->saved * USEC_PER_SEC));
    dict_put_number(&dict, "kills", episode_kills(episode));
    put_lists(&dict, episode);
    dict_put_string(&dict, "message", message->str);
    dict_put_string(&dict, "next", next);
    return dict_end(&dict);
}

char *episode_describe_times(GVariant *episode, uint64_t now) {
    uint64_t times = dict_number(episode, "times"), duration = dict_number(episode, "duration-usec");
    g_autofree char *start = moment_describe(dict_number(episode, "latest-start"), now),
                    *span = format_rough_timespan(duration);

    if (dict_number(episode, "end") == 0)
        return times > 1 ? g_strdup_printf(_("%" PRIu64 " times, now since %s"), times, start)
                         : g_strdup_printf(_("Since %s"), start);
    if (times > 1)
        return g_strdup_printf(_("%" PRIu64 " times, last at %s"), times, start);
    return duration >= USEC_PER_SEC ? g_strdup_printf(_("%s, for %s"), start, span) : g_steal_pointer(&start);
}
