#include "monitor/incident-text.h"

#include <math.h>

#include "base/dict.h"
#include "base/moment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "monitor/incident.h"

static void describe_victim(GString *text, GVariant *incident) {
    const char *resource = dict_string(incident, "resource"), *victim = dict_string(incident, "victim");
    const char *what = streq(resource, "io")    ? dict_string(incident, "disk")
                       : streq(resource, "cpu") ? _("a CPU")
                                                : _("memory");
    double stall = dict_figure(incident, "stall-percent");

    /* Waiting for asynchronous I/O is no stall. */
    if (streq(dict_string(incident, "cause"), "memory-cache"))
        g_string_append_printf(text, _("%s was about to lose its cache"), victim);
    else if (stall >= 1)
        g_string_append_printf(text, _("%s waited for %s %.0f%% of the time"), victim, what, stall);
    else if (streq(resource, "memory"))
        g_string_append_printf(text, _("%s was losing its memory"), victim);
    else
        g_string_append_printf(text, _("%s got less than its share of %s"), victim, what);
}

static char *name_culprit(GVariant *incident) {
    const char *process = dict_string(incident, "process"), *user = dict_string(incident, "user"),
               *culprit = dict_string(incident, "culprit");

    if (!*process)
        return g_strdup(culprit);
    return *user ? g_strdup_printf(_("%s (%s, user %s)"), culprit, process, user)
                 : g_strdup_printf("%s (%s)", culprit, process);
}

static void describe_cause(GString *text, GVariant *incident) {
    const char *cause = dict_string(incident, "cause"), *unit = dict_string(incident, "culprit");
    double share = dict_figure(incident, "share-percent"), rate = dict_figure(incident, "rate");
    g_autofree char *culprit = name_culprit(incident);
    g_autofree char *bytes = format_rate(rate);

    /* The rate leaves discards out. */
    if (streq(cause, "disk-time") && streq(dict_string(incident, "reason"), "discards"))
        g_string_append_printf(text, _(", while %s did %.0f%% of the disk's work."), culprit, share);
    else if (streq(cause, "disk-time"))
        g_string_append_printf(text, _(", while %s did %.0f%% of the disk's work, at %s."), culprit, share, bytes);
    else if (streq(cause, "swap"))
        g_string_append_printf(text, _(", while %s was swapping at %s."), culprit, bytes);
    else if (streq(cause, "raid-sync"))
        g_string_append_printf(text, _(", while the RAID array %s was being checked or rebuilt."), unit);
    else if (streq(cause, "memory-growth"))
        g_string_append_printf(text, _(", while %s grew by %s."), culprit, bytes);
    else if (streq(cause, "memory-use"))
        g_string_append_printf(text, _(", while %s held %.0f%% of the RAM."), culprit, share);
    else if (streq(cause, "memory-cache"))
        g_string_append_printf(text, _(", while %s streamed files at %s."), culprit, bytes);
    else if (streq(cause, "cpu-time"))
        g_string_append_printf(text, _(", while %s kept %.1f CPUs busy."), culprit, rate);
    else if (streq(cause, "cap"))
        g_string_append_printf(text, _(", at the cap of %s."), unit);
    else if (streq(cause, "memory-limit"))
        g_string_append_printf(text, _(", at the memory limit of %s."), unit);
    else if (streq(cause, "cpu-quota"))
        g_string_append_printf(text, _(", at the CPU quota of %s."), unit);
    else
        g_string_append(text, _(". The evidence does not point to any one unit."));
}

static void describe_outlook(GString *text, GVariant *incident) {
    uint64_t seen = dict_number(incident, "start") + dict_number(incident, "duration-usec"),
             exhaustion = dict_number(incident, "exhaustion");
    uint64_t left = exhaustion - MIN(seen, exhaustion);
    uint64_t step = left > 3 * USEC_PER_HOUR     ? USEC_PER_HOUR
                    : left > 3 * USEC_PER_MINUTE ? USEC_PER_MINUTE
                                                 : USEC_PER_SEC;
    g_autofree char *span = format_timespan(left - left % step);

    if (left >= USEC_PER_SEC)
        g_string_append_printf(text, _(" At its last rate, memory would run out after another %s."), span);
}

static void describe_outcome(GString *text, GVariant *incident, const char *deed) {
    const char *outcome = dict_string(incident, "outcome");
    double after = dict_figure(incident, "stall-after-percent");
    double requests = dict_figure(incident, "requests"), requests_after = dict_figure(incident, "requests-after");
    bool waited = dict_figure(incident, "stall-percent") >= 1 && !isnan(after);

    if (streq(outcome, "no-help"))
        g_string_append_printf(text, _(" %s, which did not help: the wait was then %.0f%%."), deed, after);
    else if (streq(outcome, "partly"))
        g_string_append_printf(text, _(" %s, which helped in part: the wait was then %.0f%%."), deed, after);
    else if (waited && (streq(outcome, "helped") || !streq(dict_string(incident, "action"), "killed")))
        g_string_append_printf(text, _(" %s, and the wait was then %.0f%%."), deed, after);
    else
        g_string_append_printf(text, _(" %s."), deed);
    /* These figures matter only where the wait does not tell it all. */
    if (!isnan(requests_after) && (!waited || streq(outcome, "partly")))
        g_string_append_printf(text, _(" The victim's requests went from %.0f to %.0f a second."), requests,
                               requests_after);
}

const char *incident_deed(const char *cause, const char *action, bool is_intent) {
    static const char *const deeds[][3] = {
        {"held", N_("sliced held it back"), N_("sliced would have held it back")},
        {"protected", N_("sliced protected the victim's memory"),
         N_("sliced would have protected the victim's memory")},
        {"froze", N_("sliced paused it, with regular turns"), N_("sliced would have paused it")},
        {"killed", N_("sliced killed it"), N_("sliced would have killed it")},
    };

    if (streq(cause, "memory-cache") && streq(action, "held"))
        return is_intent ? _("sliced would have held the stream's own cache back")
                         : _("sliced held the stream's own cache back");
    /* Without a culprit, "it" would seem to be the victim. */
    if (streq(cause, "unclear") && streq(action, "held"))
        return is_intent ? _("sliced would have set a ceiling on the disk") : _("sliced set a ceiling on the disk");
    for (size_t i = 0; i < G_N_ELEMENTS(deeds); i++)
        if (streq(action, deeds[i][0]))
            return _(deeds[i][1 + is_intent]);
    return NULL;
}

static void describe_action(GString *text, GVariant *incident) {
    static const char *const reasons[][2] = {
        {"no-ceiling", N_("sliced saw no queue that a ceiling would have ended.")},
        {"auto-tune-off", N_("sliced set no ceiling, as the disk does not have AutoTune=yes.")},
        {"bfq", N_("sliced sets no ceiling under BFQ.")},
        {"kernel-io", N_("No weight holds that back, but sync_speed_max does.")},
        {"discards", N_("No ceiling holds discards back.")},
        {"not-protected", N_("sliced gave the victim no further protection.")},
        {"not-automatic", N_("sliced does not step in for this by itself.")},
    };
    const char *action = dict_string(incident, "action"), *cause = dict_string(incident, "cause");
    const char *deed = incident_deed(cause, action, false),
               *intent = incident_deed(cause, dict_string(incident, "intent"), true);

    if (intent)
        g_string_append_printf(text, _(" %s."), intent);
    else if (deed && streq(cause, "memory-cache"))
        g_string_append_printf(text, _(" %s."), deed);
    else if (deed)
        describe_outcome(text, incident, deed);
    if (streq(action, "stood-back"))
        g_string_append(text, _(" sliced tried a ceiling, which did not help."));
    else if (streq(action, "thawed"))
        g_string_append(text,
                        _(" sliced paused it, which did not help, and thawed it because the victim stood still."));
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (streq(dict_string(incident, "reason"), reasons[i][0]))
            g_string_append_printf(text, " %s", _(reasons[i][1]));
}

static char *describe_forecast(GVariant *incident) {
    uint64_t seen = dict_number(incident, "start") + dict_number(incident, "duration-usec");
    g_autofree char *leak = name_culprit(incident),
                    *since = moment_describe(dict_number(incident, "growing-since"), seen),
                    *end = moment_describe(dict_number(incident, "exhaustion"), seen),
                    *rate = format_size((uint64_t)fmax(dict_figure(incident, "rate") * 3600, 0), SIZE_BINARY);

    return g_strdup_printf(
        _("%s has grown by %s an hour since %s; memory will run out at about %s. Restart it before then, "
          "or give it a MemoryMax= with \"slicectl set\"."),
        leak, rate, since, end);
}

static char *describe_kill(GVariant *incident) {
    const char *cause = dict_string(incident, "cause"), *culprit = dict_string(incident, "culprit"),
               *process = dict_string(incident, "process");
    const char *unit = *dict_string(incident, "victim") ? dict_string(incident, "victim") : _("an unknown unit");
    g_autofree char *victim =
        *process ? g_strdup_printf(_("%s in %s"), process, unit) : g_strdup_printf(_("a process in %s"), unit);

    if (streq(cause, "oomd-kill"))
        return g_strdup_printf(_("systemd-oomd killed %s, as memory was short."), unit);
    if (streq(dict_string(incident, "reason"), "own-limit"))
        return g_strdup_printf(_("The kernel killed %s, at the memory limit of %s."), victim, culprit);

    GString *text = g_string_new(NULL);
    if (*culprit)
        g_string_printf(text, _("The kernel killed %s, as %s had used up the memory."), victim, culprit);
    else
        g_string_printf(text, _("The kernel killed %s, as memory had run out."), victim);
    if (*dict_string(incident, "spared"))
        g_string_append_printf(text, _(" sliced had pointed it there, away from %s."), dict_string(incident, "spared"));
    if (*dict_string(incident, "chosen"))
        g_string_append_printf(text, _(" sliced would have pointed it at %s."), dict_string(incident, "chosen"));
    return g_string_free(text, false);
}

char *incident_describe(GVariant *incident) {
    uint64_t kills = dict_number(incident, "kills");
    g_autofree char *kill = kills > 0 ? describe_kill(incident) : NULL;

    if (streq(dict_string(incident, "cause"), "memory-forecast"))
        return describe_forecast(incident);
    if (kill)
        return kills == 1 ? g_steal_pointer(&kill)
                          : g_strdup_printf(_("%s That happened %" PRIu64 " times."), kill, kills);

    GString *text = g_string_new(NULL);
    g_autoptr(GPtrArray) others = dict_strings(incident, "other-culprits");
    g_autofree char *list = text_join(others, ", ");

    describe_victim(text, incident);
    describe_cause(text, incident);
    describe_action(text, incident);
    describe_outlook(text, incident);
    if (*list)
        g_string_append_printf(text, _(" Also to blame: %s."), list);
    return g_string_free(text, false);
}

GVariant *incident_as_seen(GVariant *incident, bool privileged) {
    GVariant *shown = g_variant_ref(incident);

    FOREACH_STRING (key, privileged ? NULL : STRINGS("process", "user"))
        incident_change(&shown, key, g_variant_new_string(""));
    return shown;
}

GVariant *incident_for_reader(GVariant *incident, bool privileged) {
    g_autoptr(GVariant) shown = incident_as_seen(incident, privileged);

    return dict_with(shown, "message", g_variant_new_take_string(incident_describe(shown)));
}
