#include "unit/service-kind.h"

/* What a oneshot leaves running once it has ended is a daemon. */
bool service_is_running_oneshot(GVariant *type, GVariant *state) {
    return streq(g_variant_get_string(type, NULL), "oneshot") && streq(g_variant_get_string(state, NULL), "activating");
}

bool service_runs_to_an_end(GVariant *type, GVariant *state, GVariant *triggers) {
    g_autofree const char **units = g_variant_get_strv(triggers, NULL);

    /* A timer may also start a daemon some time after the boot. Only daemons report when they are ready. */
    FOREACH_STRING (trigger, units)
        if (g_str_has_suffix(trigger, ".timer") &&
            !string_in(g_variant_get_string(type, NULL), STRINGS("notify", "notify-reload", "dbus", "forking")))
            return true;
    return service_is_running_oneshot(type, state);
}

bool service_is_job_scheduler(const char *unit) {
    return string_in(unit,
                     STRINGS("cron.service", "crond.service", "cronie.service", "anacron.service", "atd.service"));
}
