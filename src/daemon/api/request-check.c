#include "daemon/api/request-check.h"

#include "base/finding.h"
#include "config/difference.h"
#include "config/names.h"
#include "config/status.h"
#include "config/value.h"
#include "daemon/api/request-reply.h"
#include "policy/check.h"
#include "unit/observe.h"
#include "unit/placement.h"
#include "unit/unit-files.h"

static int refuse_finding(Request *request, const Finding *finding) {
    switch (finding->reason) {
    case REASON_NEEDS_FORCE:
        /* An assignment would bring sshd or the like under a value that the slice already has. */
        if (request->edit.key_mask == KEY_BIT(KEY_UNITS))
            return request_fail(request, "Conflict", "%s. Raise that value first, or set it with force.",
                                finding->message);
        return request_fail(request, "NeedsForce", "%s", finding->message);
    case REASON_VALUE_SKIPPED:
        return request_fail(request, "InvalidSetting", "%s", finding->message);
    case REASON_TOO_MANY_SLICES:
        return request_fail(request, "QuotaExceeded", "%s", finding->message);
    default:
        return request_fail(request, "Conflict", "%s", finding->message);
    }
}

/* Only what the call itself brings about counts against it, so that an older fault cannot block its own cure. */
static int check_policy(Request *request) {
    PolicyStore *store = request->all->store;
    Proposal *proposal = &request->proposal;
    CheckInput input = request_check_input(request);
    g_autoptr(GPtrArray) findings = findings_new();

    g_clear_pointer(&proposal->findings, g_ptr_array_unref);
    proposal->findings = findings_new();
    policy_validate(proposal->policy, &input, proposal->findings);
    findings_extend(findings, proposal->findings);
    if (request->edit.layer == LAYER_PERSISTENT)
        config_check_lasting(proposal->after, policy_store_config(store), &input, findings);
    if (request->dry_run)
        policy_check_ancestors(proposal->policy, input.host, findings);

    FOREACH (const Finding, finding, findings) {
        bool related = streq(finding->subject, request->subject);
        /* Another slice's unsafe value is skipped in any case. Whether it is unsafe depends on what runs there now,
         * which the call does not change unless it assigns services. */
        if (finding->reason == REASON_NEEDS_FORCE && !related &&
            !(request_assigns(request) && target_is_slice(finding->subject) &&
              slice_is_within(request->subject, finding->subject)))
            continue;

        bool is_new = !findings_cover(policy_store_known_faults(store), finding);
        if (is_new && finding->severity == SEVERITY_ERROR)
            return refuse_finding(request, finding);
        if (related || (is_new && finding->reason != REASON_LIMITED_BY_ANCESTOR))
            findings_add_copy(request->findings, finding);
    }
    return 0;
}

static int refuse_overridden(Request *request, const SettingStatus *status) {
    const char *unit = status->unit, *file = status->overridden_by, *key = keys[status->setting->key].name;

    /* One instance that is placed otherwise does not stand in the way of its template. */
    if (unit && service_is_template(status->setting->item) && !strstr(file, "@.service"))
        return 0;

    g_autofree char *advice = unit_file_advise(file, unit ? unit : request->subject, unit ? "Slice" : key);
    return request_fail(request, "Overridden", "%s: %s is overridden by %s. To change that, %s.", request->subject,
                        unit ? unit : key, file, advice);
}

/* What is merely missing may be installed or plugged in later. A near miss is a slip. */
static int refuse_slip(Request *request, const char *name, const char *similar) {
    return request->force || !similar
               ? 0
               : request_fail(request, "NeedsForce", "There is no %s; did you mean %s?", name, similar);
}

static int refuse_status(Request *request, const SettingStatus *status) {
    const char *key = keys[status->setting->key].name, *message = status->verdict.message;

    switch (status->verdict.reason) {
    case REASON_SET_IN_SYSTEMD:
    case REASON_SET_BY_RUNTIME:
        return refuse_overridden(request, status);
    case REASON_UNIT_NOT_FOUND:
        return refuse_slip(request, status->unit, catalog_find(request->catalog, status->unit)->similar);
    case REASON_SLICE_MASKED:
        return request_fail(request, "Conflict", "%s: %s.", status->unit, message);
    case REASON_BELOW_CURRENT_USE:
    case REASON_NEEDS_FORCE:
        return request_fail(request, "NeedsForce", "%s: %s: %s", request->subject, key, message);
    case REASON_STOPS_DISK:
        return request_fail(request, "InvalidSetting", "%s: %s: %s", request->subject, key, message);
    default:
        return 0;
    }
}

static int refuse_obstacles(Request *request, const GPtrArray *statuses) {
    int r = 0;

    FOREACH (const SettingStatus, status, request->edit.kind == EDIT_SET ? statuses : NULL)
        if (!status->setting->protects && status->setting->key != KEY_PROTECT &&
            request_names(request, status->setting) && (r = refuse_status(request, status)) < 0)
            break;
    return r;
}

/* No call can take back what a file assigns. */
static void note_remaining_assignments(const Request *request, GHashTable *assignments) {
    FOREACH (const Setting, setting, request->edit.section->settings) {
        const char *service = catalog_name(request->catalog, setting->item);
        g_autofree char *template = service_template(service);
        const Assignment *assignment = g_hash_table_lookup(assignments, service);
        if (!assignment && template)
            assignment = g_hash_table_lookup(assignments, template);
        if (!assignment)
            continue;

        g_autofree char *text = setting_describe(assignment->source);
        Layer layer = assignment->source->origin.layer;
        Finding *finding = findings_add(request->findings, REASON_STILL_ASSIGNED, assignment->slice,
                                        "%s still belongs in %s, by %s.", service, assignment->slice, text);
        if (layer == LAYER_DEFAULT || (layer == LAYER_PERSISTENT && request->edit.layer == LAYER_RUNTIME))
            finding->severity = SEVERITY_NOTE;
    }
}

static void predict_placement(const Request *request) {
    const Catalog *catalog = request->catalog;
    g_autoptr(GHashTable) old = assignments_from_policy(policy_store_policy(request->all->store), catalog, NULL);
    g_autoptr(GHashTable) assignments = assignments_from_policy(request->proposal.policy, catalog, NULL);
    g_autoptr(GHashTable) before = placement_once_enabled(old, catalog),
                          after = placement_once_enabled(assignments, catalog);

    if (!policy_observes(request->proposal.policy))
        placement_list_changes(before, after, catalog, request->changes);
    if (request->edit.kind == EDIT_UNASSIGN)
        note_remaining_assignments(request, assignments);
}

/* What no unit's status has told. */
static int refuse_slips(Request *request) {
    int r = 0;

    if (request->edit.kind != EDIT_SET || request_is_for_disk(request))
        return 0;
    if (target_is_service(request->subject) && !roster_find(bindings_roster(request->bindings), request->subject) &&
        !policy_settings(policy_store_policy(request->all->store), request->subject))
        r = refuse_slip(request, request->subject, catalog_find(request->catalog, request->subject)->similar);
    FOREACH (const Setting, setting, request->edit.section->settings) {
        const Location *location = keys[setting->key].per_device && setting->item
                                       ? locations_find(request->input.locations, setting->item)
                                       : NULL;
        if (r >= 0 && location)
            r = refuse_slip(request, setting->item, location->similar);
    }
    return r;
}

/* No call can take back what a file or another section says. */
static void note_remaining_protection(const Request *request) {
    const GPtrArray *settings =
        request->bound.name ? request->bound.settings : policy_settings(request->proposal.policy, request->subject);

    if (request->edit.kind != EDIT_RESET || request->edit.key_mask != KEY_BIT(KEY_PROTECT) ||
        !settings_ask_for_protection(settings))
        return;

    g_autofree char *text = setting_describe(settings_find(settings, KEY_PROTECT));
    findings_add(request->findings, REASON_STILL_PROTECTED, request->subject,
                 "%s is still protected, by %s. To overrule that, set Protect=no for it.", request->subject, text);
}

static GPtrArray *predict_unit(Request *request) {
    note_remaining_protection(request);
    bindings_list_changes(request->all->bindings, request->bindings, request->bound.name, request->changes);
    if (!request->bound.name)
        return statuses_new();

    unit_facts_locate(&request->input, &request->facts);
    GPtrArray *settings = unit_predict(&request->input, &request->facts, request->subject, request->changes);
    if (request_assigns(request))
        predict_placement(request);
    return settings;
}

static GPtrArray *predict_disk(const Request *request) {
    const ManagedDisk *disk = disks_get(request->all->disks, request->subject);
    g_auto(DiskPlan) plan = {0};

    disk_plan(disk->disk, &disk->state, request->proposal.policy, request->all->host, &plan);
    disk_plan_list_changes(disk->disk, &disk->state, &plan, request->changes);

    g_auto(DiskStatus) status = disk_status(disk->disk, &disk->state, &plan, &(DiskOutcome){.predicted = true});
    return g_steal_pointer(&status.settings);
}

int edit_check(Request *request, GPtrArray **ret_settings) {
    Proposal *proposal = &request->proposal;

    g_ptr_array_set_size(request->findings, 0);
    g_ptr_array_set_size(request->changes, 0);
    int r = check_policy(request);
    if (r < 0)
        return r;

    g_autoptr(GPtrArray) settings = request_is_for_disk(request) ? predict_disk(request) : predict_unit(request);
    if ((r = refuse_slips(request)) < 0 || (r = refuse_obstacles(request, settings)) < 0 ||
        (r = refuse_obstacles(request, request->members)) < 0)
        return r;

    const Section *compared = request->edit.kind == EDIT_UNASSIGN ? NULL : request->edit.section;
    request->edits = proposal->edits =
        config_list_differences(proposal->before, proposal->after, compared, request->subject, request->changes);
    *ret_settings = g_steal_pointer(&settings);
    return 0;
}

uint64_t edit_relieved_keys(const Request *request) {
    const GPtrArray *before = policy_settings(policy_store_policy(request->all->store), request->subject);
    const GPtrArray *after = policy_settings(request->proposal.policy, request->subject);

    return request->edit.key_mask & settings_relieved_keys(before, after, request->all->host->ram);
}
