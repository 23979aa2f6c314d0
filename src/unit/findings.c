/* From a slice's report to what status and the journal say about it. */

#include "base/finding.h"
#include "base/state.h"
#include "base/text.h"
#include "config/names.h"
#include "unit/status.h"

static void check_setting(const char *slice, GVariant *setting, GPtrArray *findings) {
    const char *reason = g_intern_string(dict_string(setting, "reason"));
    State state = state_from_name(dict_string(setting, "state"));
    Severity severity = SEVERITY_WARNING;

    /* The policy's own findings say the first once, and the host's what v1 does to the defaults. */
    if (streq(reason, "conflict") || (streq(reason, "cgroup-v1") && streq(dict_string(setting, "source"), "default")))
        return;

    if (state == STATE_FAILED || (state == STATE_UNSUPPORTED && !streq(reason, "cgroup-v1"))) {
        severity = SEVERITY_ERROR;
        if (!streq(reason, "needs-force"))
            reason = state == STATE_FAILED ? "setting-failed" : "setting-unsupported";
    } else if (state == STATE_OVERRIDDEN) {
        /* The kubelet does that to the slice of its pods. */
        bool unprotected = g_variant_lookup(setting, "effective", "t", NULL) && dict_number(setting, "effective") == 0;
        severity = unprotected ? SEVERITY_WARNING : SEVERITY_NOTE;
        reason = "overridden";
    } else if (!string_in(reason, STRINGS("limited-by-ancestor", "weights-not-enforced", "oomd-not-running",
                                          "cgroup-v1", "buffered-writes-escape", "slice-frozen")))
        return;

    findings_add(findings, severity, reason, slice, "%s: %s=%s: %s", slice, dict_string(setting, "key"),
                 dict_string(setting, "wanted"), dict_string(setting, "message"));
}

static void check_members(const char *slice, const GPtrArray *members, GPtrArray *findings) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    bool not_enabled = false;

    FOREACH (GVariant, member, members) {
        const char *reason = dict_string(member, "reason"), *unit = dict_string(member, "unit");
        bool overridden = streq(reason, "set-in-systemd");

        not_enabled = not_enabled || streq(reason, "not-enabled");
        if (streq(reason, "restart-needed"))
            g_ptr_array_add(waiting, (char *)unit);
        if (overridden || string_in(reason, STRINGS("no-processes", "unit-not-found", "daemon-reload-needed")))
            findings_add(findings, overridden ? SEVERITY_NOTE : SEVERITY_WARNING,
                         overridden ? "overridden" : g_intern_string(reason), slice, "%s: %s: %s", slice, unit,
                         dict_string(member, "message"));
    }

    g_autofree char *list = text_join(waiting, " ");
    if (waiting->len > 0)
        findings_add(findings, SEVERITY_NOTE, "restart-needed", slice,
                     "%s: awaiting a restart or a reboot to move in: %s", slice, list);
    if (not_enabled)
        findings_add(findings, SEVERITY_WARNING, "not-enabled", slice,
                     "%s: its services are not placed until \"systemctl enable sliced\"", slice);
}

void slice_settings_check(const char *slice, const GPtrArray *settings, GPtrArray *findings) {
    FOREACH (GVariant, setting, settings)
        check_setting(slice, setting, findings);
}

void slice_report_check_empty(GVariant *report, GPtrArray *findings) {
    const char *slice = dict_string(report, "Name");

    if (dict_boolean(report, "Populated"))
        return;
    if (streq(slice, WORKLOAD_SLICE))
        findings_add(findings, SEVERITY_NOTE, "workload-empty", slice,
                     "%s is empty, so it protects nothing yet. Use \"slicectl assign UNIT workload\".", slice);
    else
        findings_add(findings, SEVERITY_NOTE, "slice-empty", slice, "%s is empty, so its settings affect nothing yet.",
                     slice);
}

void slice_report_check(GVariant *report, GPtrArray *findings) {
    const char *slice = dict_string(report, "Name");
    g_autoptr(GPtrArray) settings = dict_list(report, "Settings"), members = dict_list(report, "Members");

    slice_settings_check(slice, settings, findings);
    check_members(slice, members, findings);

    bool configured = streq(slice, WORKLOAD_SLICE);
    FOREACH (GVariant, setting, settings)
        configured = configured || !streq(dict_string(setting, "source"), "default");
    if (configured)
        slice_report_check_empty(report, findings);
}
