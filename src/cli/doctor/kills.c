/* Units that a memory limit has killed. Their cgroups go with them, so only the journal knows. */

#include <systemd/sd-journal.h>

#include "base/files.h"
#include "base/quantity.h"
#include "cli/doctor/context.h"
#include "config/names.h"
#include "unit/systemd-blocking.h"

#define UNIT_OUT_OF_MEMORY "MESSAGE_ID=fe6faa94e7774663a0da52717891d8ef"
#define RECENT USEC_PER_HOUR

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_journal, sd_journal_close)

static GHashTable *list_recent_victims(void) {
    GHashTable *units = string_set_new();
    g_autofree char *root = rooted("/");
    g_autoptr(sd_journal) journal = NULL;
    const char *field;
    size_t size;

    if (sd_journal_open_directory(&journal, root, SD_JOURNAL_OS_ROOT | SD_JOURNAL_SYSTEM) < 0 ||
        sd_journal_add_match(journal, UNIT_OUT_OF_MEMORY, 0) < 0 || sd_journal_add_match(journal, "_PID=1", 0) < 0 ||
        sd_journal_seek_realtime_usec(journal, (uint64_t)g_get_real_time() - RECENT) < 0)
        return units;

    while (sd_journal_next(journal) > 0)
        if (sd_journal_get_data(journal, "UNIT", (const void **)&field, &size) >= 0)
            g_hash_table_add(units, g_strndup(field + strlen("UNIT="), size - strlen("UNIT=")));
    return units;
}

/* Finds the unit's own memory limit, or that of the nearest slice above it. */
static char *find_limit(Context *context, const char *unit, uint64_t *ret) {
    const char *interface = unit_type_name(unit_type_of(unit));
    g_autoptr(GVariant) value = NULL;

    if (systemd_get(context->bus, unit, interface, "MemoryMax", &value, NULL) < 0 ||
        !g_variant_is_of_type(value, G_VARIANT_TYPE_UINT64))
        return NULL;
    if ((*ret = g_variant_get_uint64(value)) != UNLIMITED)
        return g_strdup(unit);

    g_autofree char *slice = systemd_get_string(context->bus, unit, interface, "Slice");
    return *slice ? find_limit(context, slice, ret) : NULL;
}

void check_kills(Context *context) {
    g_autoptr(GHashTable) victims = list_recent_victims();
    g_autoptr(GPtrArray) units = context->bus ? sorted_keys(victims) : NULL;

    FOREACH (const char, unit, units) {
        uint64_t limit = UNLIMITED;
        /* systemd logs it for the slices above as well. */
        g_autofree char *limited = g_str_has_suffix(unit, ".slice") ? NULL : find_limit(context, unit, &limit);
        if (limited)
            diagnose_cause(
                context,
                &(Diagnosis){SEVERITY_WARNING, "killed-at-memory-limit", unit,
                             say(context,
                                 "The OOM killer has struck %s within the last hour, under the MemoryMax= of %s.", unit,
                                 limited),
                             say(context, "the limit is %s; \"journalctl -k -g oom\" tells whether it was reached",
                                 keep(context, format_size(limit, SIZE_BINARY))),
                             context_advise_raising(context, limited, "MemoryMax")});
    }
}
