#include "unit/service-kind.h"

bool service_runs_to_an_end(GVariant *type, GVariant *state, GVariant *triggers) {
    g_autofree const char **units = g_variant_get_strv(triggers, NULL);

    FOREACH_STRING (trigger, units)
        if (g_str_has_suffix(trigger, ".timer"))
            return true;
    /* What a oneshot leaves running once it has ended is a daemon. */
    return streq(g_variant_get_string(type, NULL), "oneshot") && streq(g_variant_get_string(state, NULL), "activating");
}

bool service_is_job_scheduler(const char *unit) {
    return string_in(unit,
                     STRINGS("cron.service", "crond.service", "cronie.service", "anacron.service", "atd.service"));
}
