/* Whether sliced's own policy is in force, and who else has a hand in it. */

#include "cli/doctor/exam.h"
#include "policy/slice-report.h"
#include "system/cgroup.h"
#include "system/record.h"
#include "system/slice-sync.h"
#include "system/stack.h"
#include "system/unit-files.h"

static void check_service(Exam *exam) {
    if (!exam->daemon.manager)
        diagnose(exam, &(Diagnosis){SEVERITY_WARNING, "not-running", NULL,
                                    _("sliced is not running, so nothing sets up new disks or repairs a value."),
                                    say(exam, "nobody answers as %s on the system bus", SLICED_BUS_NAME),
                                    "systemctl enable --now sliced"});
    else if (!sliced_is_enabled())
        diagnose(exam, &(Diagnosis){SEVERITY_WARNING, "not-enabled", NULL,
                                    _("sliced is not enabled, so it places no service and ends with this boot."),
                                    _("no target wants sliced.service"), "systemctl enable sliced"});
    if (released_flag_is_set())
        diagnose(exam,
                 &(Diagnosis){SEVERITY_WARNING, "released", NULL, _("sliced has been released, and manages nothing."),
                              say(exam, "%s exists", RUNTIME_DIR "/released"), "slicectl reload"});

    FOREACH (const Finding, finding, exam->inventory.policy->conflicts)
        if (streq(finding->reason, "value-skipped"))
            diagnose(exam,
                     &(Diagnosis){SEVERITY_ERROR, "value-skipped", finding->subject,
                                  _("A value of the config looks like a slip, so it is not applied."), finding->message,
                                  _("mend it until \"slicectl check\" passes, then slicectl reload")});
    FOREACH (const Finding, finding, exam->inventory.config_findings)
        if (finding->severity == SEVERITY_ERROR)
            diagnose(exam, &(Diagnosis){SEVERITY_ERROR, "config-invalid", finding->subject,
                                        _("The config is broken, so edits to it do nothing."), finding->message,
                                        _("mend it until \"slicectl check\" passes, then slicectl reload")});
}

static void report_second_writer(Exam *exam, const char *subject, const char *evidence, const char *file) {
    diagnose(exam, &(Diagnosis){SEVERITY_ERROR, "second-writer", subject,
                                say(exam, "Something else keeps overwriting the settings of %s.", subject), evidence,
                                say(exam, "find it with \"auditctl -w %s -p w\", and stop it", file)});
}

static void check_setting(Exam *exam, const char *slice, GVariant *setting) {
    const char *key = dict_string(setting, "key"), *reason = dict_string(setting, "reason");
    const char *message = dict_string(setting, "message"), *file = dict_string(setting, "overridden-by");
    const char *actual = dict_string(setting, "actual");
    const char *wanted = verbatim(exam, "%s=%s", key, dict_string(setting, "wanted"));
    const char *values = say(exam, "the policy has %s; the kernel has %s", wanted, *actual ? actual : _("nothing"));
    const char *give_up = verbatim(exam, "slicectl set %s %s=", slice, key);
    State state = state_from_name(dict_string(setting, "state"));
    KeyId id;

    if (key_find(SECTION_SLICE, key, &id, NULL) < 0)
        return;
    if (*file)
        diagnose(exam, &(Diagnosis){
                           SEVERITY_NOTE, "overridden", slice, say(exam, "%s: %s is %s.", slice, key, message), values,
                           say(exam, "%s; or keep it: %s", keep(exam, unit_file_advise(file, slice, key)), give_up)});
    else if (streq(reason, "second-writer"))
        report_second_writer(exam, slice, values, keep(exam, cgroup_key_path(exam->host, slice, id)));
    else if (streq(reason, "buffered-writes-escape"))
        diagnose(exam, &(Diagnosis){SEVERITY_WARNING, "buffered-writes-escape", slice,
                                    say(exam, "%s: %s %s.", slice, wanted, message), values,
                                    _("slicectl migrate, then reboot")});
    else if (state == STATE_FAILED || string_in(reason, STRINGS("path-missing", "path-unresponsive", "not-mounted")) ||
             (state == STATE_UNSUPPORTED && !streq(dict_string(setting, "source"), "default")))
        diagnose(exam, &(Diagnosis){state == STATE_PENDING ? SEVERITY_WARNING : SEVERITY_ERROR, "setting-not-enforced",
                                    slice, say(exam, "%s: %s does nothing: %s.", slice, wanted, message), values,
                                    streq(reason, "cgroup-v1")
                                        ? _("slicectl migrate, then reboot")
                                        : say(exam, "remove that cause, or the setting: %s", give_up)});
}

static void check_daemons_view(Exam *exam) {
    FOREACH (GVariant, slice, exam->daemon.slices) {
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");
        FOREACH (GVariant, setting, settings)
            check_setting(exam, dict_string(slice, "Name"), setting);
    }

    FOREACH (GVariant, disk, exam->daemon.disks) {
        const char *name = dict_string(disk, "Name");
        const char *evidence = say(exam, "io.cost.qos has \"%s\"", dict_string(disk, "CostQoS"));
        if (streq(dict_string(disk, "Reason"), "second-writer"))
            report_second_writer(exam, name, evidence, verbatim(exam, "%s/io.cost.qos", exam->host->cgroup_root));
        else if (streq(dict_string(disk, "State"), "failed"))
            diagnose(exam, &(Diagnosis){SEVERITY_ERROR, "disk-failed", name,
                                        say(exam, "sliced cannot set up %s.", name), dict_string(disk, "Message"),
                                        say(exam, "see \"slicectl disks %s\" and dmesg, then slicectl reload", name)});
    }
}

static void check_own_view(Exam *exam) {
    g_auto(Resolver) resolver = blocking_resolver_new();

    FOREACH (const Section, slice, policy_slices(exam->inventory.policy)) {
        SliceInput input = {slice->name, slice->settings, exam->host, &resolver, exam->inventory.policy};
        g_autoptr(GPtrArray) changes = dict_list_new(), settings = NULL;
        if (slice_predict(exam->bus, &input, changes, &settings, NULL) < 0)
            return;
        FOREACH (GVariant, setting, settings)
            check_setting(exam, slice->name, setting);
    }
}

static void check_rivals(Exam *exam) {
    FOREACH_STRING (unit, STRINGS("rd-agent.service", "cgred.service", "uresourced.service"))
        if (exam_unit_runs(exam, unit))
            diagnose(exam,
                     &(Diagnosis){
                         SEVERITY_WARNING, "rival-manager", unit,
                         say(exam, "%s sets weights and protection too, or moves processes out of their slices.", unit),
                         say(exam, "%s is running", unit), verbatim(exam, "systemctl disable --now %s", unit)});
}

void check_policy(Exam *exam) {
    check_service(exam);
    if (exam->daemon.manager)
        check_daemons_view(exam);
    else if (exam->bus)
        check_own_view(exam);
    check_rivals(exam);
}
