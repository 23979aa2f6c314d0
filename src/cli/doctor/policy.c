/* Whether sliced's own policy is in force, and who else has a hand in it. */

#include "base/bus-util.h"
#include "base/change.h"
#include "base/finding.h"
#include "cli/doctor/context.h"
#include "config/status.h"
#include "config/target.h"
#include "disk/location.h"
#include "unit/attributes.h"
#include "unit/enablement.h"
#include "unit/observe.h"
#include "unit/unit-files.h"

static void check_service(Context *context) {
    if (!context->daemon.manager)
        diagnose(context, &(Diagnosis){SEVERITY_WARNING, "not-running", NULL,
                                       _("sliced is not running, so nothing sets up new disks or repairs a value."),
                                       say(context, "nobody answers as %s on the system bus", SLICED_BUS_NAME),
                                       "systemctl enable --now sliced"});
    else if (!sliced_is_enabled())
        diagnose(context, &(Diagnosis){SEVERITY_WARNING, "not-enabled", NULL,
                                       _("sliced is not enabled, so it places no service and ends with this boot."),
                                       _("no target wants sliced.service"), "systemctl enable sliced"});
    if (released_flag_is_set())
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "released", NULL, _("sliced has been released, and manages nothing."),
                              say(context, "%s exists", RUNTIME_DIR "/released"), "slicectl reload"});
    if (policy_observes(context->inventory.policy))
        diagnose(context,
                 &(Diagnosis){SEVERITY_NOTE, "observing", NULL,
                              _("This is a trial: sliced only observes, and protects nothing."),
                              _("the policy has Mode=observe"), _("slicectl mode protect, once you are ready")});

    FOREACH (const Finding, finding, context->inventory.policy->conflicts)
        if (finding->reason == REASON_VALUE_SKIPPED)
            diagnose(context,
                     &(Diagnosis){SEVERITY_ERROR, "value-skipped", finding->subject,
                                  _("A value of the config looks like a slip, so it is not applied."), finding->message,
                                  _("mend it until \"slicectl check\" passes, then slicectl reload")});
    FOREACH (const Finding, finding, context->inventory.config_findings)
        if (finding->severity == SEVERITY_ERROR)
            diagnose(context, &(Diagnosis){SEVERITY_ERROR, "config-invalid", finding->subject,
                                           _("The config is broken, so edits to it do nothing."), finding->message,
                                           _("mend it until \"slicectl check\" passes, then slicectl reload")});
}

static void report_second_writer(Context *context, const char *subject, const char *evidence, const char *file) {
    diagnose(context, &(Diagnosis){SEVERITY_ERROR, "second-writer", subject,
                                   say(context, "Something else keeps overwriting the settings of %s.", subject),
                                   evidence, say(context, "find it with \"auditctl -w %s -p w\", and stop it", file)});
}

static void check_setting(Context *context, const char *slice, const char *cgroup, GVariant *setting) {
    const char *key = dict_string(setting, "key"), *reason = dict_string(setting, "reason");
    const char *message = dict_string(setting, "message"), *file = dict_string(setting, "overridden-by");
    const char *actual = dict_string(setting, "actual");
    const char *wanted = verbatim(context, "%s=%s", key, dict_string(setting, "wanted"));
    const char *values = say(context, "the policy has %s; the kernel has %s", wanted, *actual ? actual : _("nothing"));
    const char *protects = dict_string(setting, "protects");
    const char *give_up = *protects ? verbatim(context, "slicectl unprotect %s", shell_word(context, protects))
                                    : verbatim(context, "slicectl set %s %s=", shell_word(context, slice), key);
    State state = state_from_name(dict_string(setting, "state"));
    KeyId id;

    if (key_find(SECTION_TARGET, key, &id, NULL) < 0 || (id >= N_PROPERTY_KEYS && !key_is_inherited(id)))
        return;
    /* A shelter's values are nothing that the operator has asked for. */
    if (*protects && streq(dict_string(setting, "source"), "default"))
        return;
    if (*file)
        diagnose(context,
                 &(Diagnosis){
                     SEVERITY_NOTE, "overridden", slice, say(context, "%s: %s is %s.", slice, key, message), values,
                     say(context, "%s; or keep it: %s", keep(context, unit_file_advise(file, slice, key)), give_up)});
    else if (streq(reason, "second-writer"))
        report_second_writer(context, slice, values,
                             keep(context, cgroup_key_path(context->host, isempty(cgroup) ? slice : cgroup, id)));
    else if (streq(reason, "buffered-writes-escape"))
        diagnose(context, &(Diagnosis){SEVERITY_WARNING, "buffered-writes-escape", slice,
                                       say(context, "%s: %s %s.", slice, wanted, message), values,
                                       _("slicectl migrate, then reboot")});
    else if (state == STATE_FAILED || string_in(reason, STRINGS("path-missing", "path-unresponsive", "not-mounted")) ||
             (state == STATE_UNSUPPORTED && !streq(dict_string(setting, "source"), "default")))
        diagnose(context,
                 &(Diagnosis){state == STATE_PENDING ? SEVERITY_WARNING : SEVERITY_ERROR, "setting-not-enforced", slice,
                              say(context, "%s: %s does nothing: %s.", slice, wanted, message), values,
                              streq(reason, "cgroup-v1")
                                  ? _("slicectl migrate, then reboot")
                                  : say(context, "remove that cause, or the setting: %s", give_up)});
}

static void check_daemons_view(Context *context) {
    FOREACH (GVariant, slice, context->daemon.slices) {
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");
        FOREACH (GVariant, setting, settings)
            check_setting(context, dict_string(slice, "Name"), dict_string(slice, "ControlGroup"), setting);
    }

    FOREACH (GVariant, disk, context->daemon.disks) {
        const char *name = dict_string(disk, "Name");
        const char *evidence = say(context, "io.cost.qos has \"%s\"", dict_string(disk, "CostQoS"));
        if (streq(dict_string(disk, "Reason"), "second-writer"))
            report_second_writer(context, name, evidence,
                                 verbatim(context, "%s/io.cost.qos", context->host->cgroup_root));
        else if (streq(dict_string(disk, "State"), "failed"))
            diagnose(context,
                     &(Diagnosis){SEVERITY_ERROR, "disk-failed", name, say(context, "sliced cannot set up %s.", name),
                                  dict_string(disk, "Message"),
                                  say(context, "see \"slicectl disks %s\" and dmesg, then slicectl reload", name)});
    }
}

static void check_own_view(Context *context) {
    g_autoptr(Locations) locations = locations_new();

    const Bindings *bindings = context->inventory.bindings;
    g_autoptr(GHashTable) units = string_set_new();

    bindings_list_units(bindings, units);
    g_autoptr(GPtrArray) names = sorted_keys(units);
    g_ptr_array_sort(names, compare_targets);
    FOREACH (const char, unit, names) {
        const char *title = roster_title(bindings_roster(bindings), unit);
        g_auto(BoundUnit) bound = bindings_bind(bindings, unit);
        g_auto(UnitFacts) facts = {0};

        bound.input.locations = locations;
        if (unit_observe_now(context->bus, &bound.input, locations, &facts, NULL) < 0)
            return;

        /* In the form in which the daemon would report them. */
        g_autoptr(GPtrArray) changes = changes_new(), statuses = unit_predict(&bound.input, &facts, title, changes);
        g_autoptr(GPtrArray) settings = statuses_to_dicts(statuses);
        FOREACH (GVariant, setting, settings)
            check_setting(context, title, facts.cgroup, setting);
    }
}

static void check_rivals(Context *context) {
    FOREACH_STRING (unit, STRINGS("rd-agent.service", "cgred.service", "uresourced.service"))
        if (context_unit_runs(context, unit))
            diagnose(
                context,
                &(Diagnosis){
                    SEVERITY_WARNING, "rival-manager", unit,
                    say(context, "%s sets weights and protection too, or moves processes out of their slices.", unit),
                    say(context, "%s is running", unit), verbatim(context, "systemctl disable --now %s", unit)});
}

void check_policy(Context *context) {
    check_service(context);
    if (context->daemon.manager)
        check_daemons_view(context);
    else if (context->bus)
        check_own_view(context);
    check_rivals(context);
}
