#include "daemon/status.h"

#include <systemd/sd-daemon.h>

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/disks.h"
#include "daemon/units.h"
#include "host/undo.h"
#include "policy/load.h"

const GPtrArray *status_policy_findings(Manager *manager) {
    if (!manager->policy_findings) {
        g_auto(Lookup) lookup = lookup_begin(manager->paths);
        Resolver resolver = lookup_resolver(&lookup);
        manager->policy_findings = findings_new();
        policy_validate(manager->policy, &manager->host, &resolver, manager->policy_findings);
    }
    return manager->policy_findings;
}

static int compare_subjects(const void *a, const void *b) {
    return g_strcmp0((*(const Finding *const *)a)->subject, (*(const Finding *const *)b)->subject);
}

static GPtrArray *gather_findings(Manager *manager) {
    GPtrArray *findings = findings_new();
    g_autoptr(GPtrArray) parts = findings_new();

    host_check(&manager->host, findings);
    reboot_flag_check(findings);
    findings_extend(findings, manager->config_findings);

    /* The slice reports these itself, and more freshly. */
    FOREACH (const Finding, finding, manager->released ? NULL : status_policy_findings(manager))
        if (!string_in(finding->reason, STRINGS("filesystem-unsupported", "needs-force")))
            findings_add_copy(parts, finding);
    FOREACH_VALUE (const ManagedSlice, slice, manager->slices)
        FOREACH (const Finding, finding, slice->findings)
            if (!manager->released || finding->severity == SEVERITY_ERROR)
                findings_add_copy(parts, finding);
    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        findings_extend(parts, disk->findings);

    g_ptr_array_sort(parts, compare_subjects);
    findings_extend(findings, parts);
    findings_extend(findings, manager->disk_notes);
    return findings;
}

static const char *message_id(const Finding *finding) {
    if (streq(finding->reason, "config-invalid"))
        return MESSAGE_CONFIG_INVALID;
    if (streq(finding->reason, "overridden"))
        return MESSAGE_OVERRIDDEN;
    if (finding->severity != SEVERITY_ERROR)
        return MESSAGE_FINDING;
    return finding->subject ? MESSAGE_NOT_ENFORCED : MESSAGE_DEGRADED;
}

/* Each is logged once, for as long as it lasts. */
static void log_news(Manager *manager, const GPtrArray *findings) {
    static const int priorities[] = {
        [SEVERITY_ERROR] = LOG_ERR, [SEVERITY_WARNING] = LOG_WARNING, [SEVERITY_NOTE] = LOG_INFO};
    GHashTable *current = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOREACH (const Finding, finding, findings)
        if (g_hash_table_add(current, g_strdup(finding->message)) &&
            !g_hash_table_contains(manager->logged, finding->message))
            log_event(priorities[finding->severity], message_id(finding), finding->subject, "%s", finding->message);

    g_hash_table_unref(manager->logged);
    manager->logged = current;
}

static char *summarise(GVariant *report) {
    g_autoptr(GPtrArray) reasons = dict_strings(report, "Reasons");
    g_autofree char *list = text_join(reasons, ", ");
    return g_strconcat("STATUS=", dict_string(report, "State"), *list ? ": " : "", list, NULL);
}

void status_update(Manager *manager) {
    g_autoptr(GPtrArray) findings = gather_findings(manager), reasons = g_ptr_array_new();

    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR && !strings_contain(reasons, finding->reason))
            g_ptr_array_add(reasons, (char *)finding->reason);

    Dict report = DICT_INIT;
    dict_put_string(&report, "Version", PROJECT_VERSION);
    dict_put_string(&report, "State", manager->released ? "released" : reasons->len > 0 ? "degraded" : "active");
    dict_put_strings(&report, "Reasons", reasons);
    dict_put_host(&report, &manager->host);
    dict_put_findings(&report, "Findings", findings);

    g_autofree char *before = summarise(manager->object.report);
    bus_object_update(&manager->object, manager->bus, dict_end(&report));
    g_autofree char *after = summarise(manager->object.report);
    if (!streq(before, after))
        sd_notify(false, after);

    /* What holds only for a moment, between two steps, is not worth a line. */
    if (manager_is_settled(manager))
        log_news(manager, findings);
}
