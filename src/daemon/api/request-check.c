/* Why a call that sets keys is turned down, judged by the entries that it would lead to. */

#include "base/bus-util.h"
#include "config/names.h"
#include "daemon/api/request.h"
#include "unit/unit-files.h"

static int refuse_overridden(const Change *change, GVariant *entry, sd_bus_error *error) {
    const char *unit = dict_string(entry, "unit"), *file = dict_string(entry, "overridden-by");
    g_autofree char *advice =
        unit_file_advise(file, *unit ? unit : change->subject, *unit ? "Slice" : dict_string(entry, "key"));

    /* One instance that is placed otherwise does not stand in the way of its template. */
    if (*unit && service_is_template(dict_string(entry, "assigned-as")) && !strstr(file, "@.service"))
        return 0;
    return bus_fail(error, SLICED_ERROR("Overridden"), "%s: %s is overridden by %s. To change that, %s.",
                    change->subject, *unit ? unit : dict_string(entry, "key"), file, advice);
}

/* What is merely missing may be installed or plugged in later. A near miss is a slip. */
static int refuse_slip(const Change *change, GVariant *entry, sd_bus_error *error) {
    const char *unit = dict_string(entry, "unit");
    g_autofree char *similar = *unit ? service_similar_name(unit) : g_strdup(dict_string(entry, "similar"));

    if (change->force || isempty(similar))
        return 0;
    return bus_fail(error, SLICED_ERROR("NeedsForce"), "There is no %s; did you mean %s?",
                    *unit ? unit : dict_string(entry, "path"), similar);
}

int edit_refuse(const Change *change, GVariant *entry, sd_bus_error *error) {
    const char *reason = dict_string(entry, "reason");

    if (streq(reason, "set-in-systemd"))
        return refuse_overridden(change, entry, error);
    if (string_in(reason, STRINGS("unit-not-found", "path-missing")))
        return refuse_slip(change, entry, error);
    if (string_in(reason, STRINGS("below-current-use", "needs-force", "stops-disk")))
        return bus_fail(error,
                        streq(reason, "stops-disk") ? SLICED_ERROR("InvalidSetting") : SLICED_ERROR("NeedsForce"),
                        "%s: %s: %s", change->subject, dict_string(entry, "key"), dict_string(entry, "message"));
    return 0;
}
