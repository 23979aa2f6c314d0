/* Setting and resetting the keys of one slice or disk. A call is stored whole or not at all. */

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "config/difference.h"
#include "config/edit.h"
#include "config/names.h"
#include "config/value.h"
#include "daemon/api/polkit.h"
#include "daemon/api/request.h"
#include "daemon/disks.h"
#include "daemon/placer.h"
#include "daemon/status.h"
#include "daemon/units.h"
#include "disk/status.h"
#include "policy/check.h"
#include "policy/load.h"
#include "unit/observe.h"
#include "unit/placement.h"
#include "unit/status.h"
#include "unit/unit-files.h"

static bool touches(const Change *change, KeyId key) {
    return (change->key_mask & UINT64_C(1) << key) != 0;
}

/* Whether this call names the path or service of a report's entry. A reset names them all. */
static bool names_item(const Change *change, KeyId key, const char *item) {
    FOREACH (const Setting, setting, change->section->settings)
        if (setting->key == key && (!setting->item || streq(setting->item, item)))
            return true;
    return change->kind == CHANGE_RESET && touches(change, key);
}

/* The entries that this call is about. */
static GPtrArray *select_entries(const Change *change, const GPtrArray *entries) {
    GPtrArray *selected = dict_list_new();

    FOREACH (GVariant, entry, entries) {
        KeyId key = KEY_UNITS;
        key_find(change->section->type, dict_string(entry, "key"), &key, NULL);
        if (names_item(change, key, dict_string(entry, key == KEY_UNITS ? "assigned-as" : "path")))
            g_ptr_array_add(selected, g_variant_ref(entry));
    }
    return selected;
}

/* A QoS that a higher layer's model has discarded has no entry in the report. */
static bool note_discarded_qos(const Change *change, KeyId key, const GPtrArray *entries) {
    const Setting *qos = key == KEY_COST_QOS ? settings_find(change->section->settings, key) : NULL;

    FOREACH (GVariant, entry, qos && !qos->unset ? entries : NULL)
        if (streq(dict_string(entry, "key"), keys[KEY_COST_MODEL].name)) {
            findings_add(
                change->findings, SEVERITY_WARNING, "superseded", change->subject,
                "%s: CostQoS is stored but not in force: a QoS fits one model, and the %s CostModel ranks higher",
                change->subject, dict_string(entry, "source"));
            return true;
        }
    return false;
}

static void reply(const Change *change, const GPtrArray *all_settings, const GPtrArray *all_members, State unlisted) {
    g_autoptr(GPtrArray) settings = select_entries(change, all_settings), members = select_entries(change, all_members);
    bool all_keys = change->key_mask == UINT64_MAX;
    Dict result = DICT_INIT;

    for (KeyId key = 0; key < N_KEYS; key++) {
        bool listed = key == KEY_UNITS && members->len > 0;
        FOREACH (GVariant, setting, settings)
            listed = listed || streq(dict_string(setting, "key"), keys[key].name);
        if (!touches(change, key) || (all_keys && !listed))
            continue;

        /* A key that is unmanaged now has no entry. */
        State state = key == KEY_UNITS ? worst_state(members, NULL) : worst_state(settings, keys[key].name);
        if (!listed)
            state =
                unlisted != STATE_FAILED && note_discarded_qos(change, key, all_settings) ? STATE_OVERRIDDEN : unlisted;
        dict_put_string(&result, keys[key].name, state_name(state));
    }
    dict_put_list(&result, "settings", settings);
    dict_put_list(&result, "members", members);
    dict_put_boolean(&result, "changed", change->differences->len > 0);
    dict_put_list(&result, "changes", change->differences);
    dict_put_findings(&result, "findings", change->findings);

    g_autoptr(GVariant) value = dict_end(&result);
    bus_reply_value(change->call, value);
}

static bool names_service(const char *service, const void *change) {
    g_autofree char *canonical = service_canonical_name(service);

    FOREACH (const Setting, setting, ((const Change *)change)->section->settings) {
        g_autofree char *named = service_canonical_name(setting->item);
        if (streq(named, canonical))
            return true;
    }
    return false;
}

/* Someone may have edited the file, and that must not be lost. */
static int read_stored(const Change *change, Config *config, sd_bus_error *error) {
    g_autoptr(GPtrArray) findings = findings_new();
    if (change->layer != LAYER_PERSISTENT || config_load_layer(config, LAYER_PERSISTENT, findings))
        return 0;

    g_autofree char *errors = findings_format_errors(findings);
    return bus_fail(error, SLICED_ERROR("InvalidConfig"), "%s", errors);
}

static Config *edited(const Config *stored, const Change *change) {
    Config *config = config_copy(stored);

    if (change->kind == CHANGE_UNASSIGN)
        config_unassign(config, change->layer, names_service, change);
    else if (change->only_temporary)
        config_reset_temporary(config, change->section->type, change->section->name, change->key_mask);
    else if (change->kind == CHANGE_RESET)
        config_reset(config, change->layer, change->section->type, change->section->name, change->key_mask);
    else if (change->key_mask != 0)
        config_put(config, change->layer, change->section);
    return config;
}

/* Only what the call itself brings about counts against it: an older fault must not block its own cure. */
static int check_policy(Manager *manager, Change *change, const Config *config, const Policy *policy,
                        const GPtrArray *validation, const Resolver *resolver, sd_bus_error *error) {
    g_autoptr(GPtrArray) findings = findings_new();
    findings_extend(findings, validation);
    if (change->layer == LAYER_PERSISTENT)
        config_check_lasting(config, manager->config, &manager->host, resolver, findings);
    if (change->dry_run)
        policy_check_ancestors(policy, &manager->host, findings);

    g_ptr_array_set_size(change->findings, 0);
    FOREACH (const Finding, finding, findings) {
        bool new = !findings_contain(status_policy_findings(manager), finding);
        bool related = streq(finding->subject, change->subject);

        /* Such a value is skipped in any case, and what makes it unsafe moves with every restart. */
        if (streq(finding->reason, "needs-force") && !related &&
            !(touches(change, KEY_UNITS) && slice_is_within(change->subject, finding->subject)))
            continue;

        if (new &&streq(finding->reason, "needs-force") && change->key_mask == UINT64_C(1) << KEY_UNITS)
            return bus_fail(error, SLICED_ERROR("Conflict"), "%s. Raise that value first, or set it with force.",
                            finding->message);
        if (new && finding->severity == SEVERITY_ERROR)
            return bus_fail(error,
                            streq(finding->reason, "needs-force")       ? SLICED_ERROR("NeedsForce")
                            : streq(finding->reason, "value-skipped")   ? SLICED_ERROR("InvalidSetting")
                            : streq(finding->reason, "too-many-slices") ? SLICED_ERROR("QuotaExceeded")
                                                                        : SLICED_ERROR("Conflict"),
                            "%s", finding->message);
        if (related || (new && !streq(finding->reason, "limited-by-ancestor")))
            findings_add_copy(change->findings, finding);
    }
    return 0;
}

static int refuse_obstacles(const Change *change, const GPtrArray *entries, sd_bus_error *error) {
    g_autoptr(GPtrArray) selected = select_entries(change, entries);

    int r = 0;

    FOREACH (GVariant, entry, change->kind == CHANGE_SET ? selected : NULL)
        if ((r = edit_refuse(change, entry, error)) < 0)
            break;
    return r;
}

/* What a file assigns, no call can take back. */
static void note_remaining_assignments(const Change *change, GHashTable *assignments) {
    FOREACH (const Setting, setting, change->section->settings) {
        g_autofree char *service = service_canonical_name(setting->item), *template = service_template(service);
        const Assignment *assignment = g_hash_table_lookup(assignments, service);
        if (!assignment && template)
            assignment = g_hash_table_lookup(assignments, template);
        if (!assignment)
            continue;

        g_autofree char *text = setting_describe(assignment->source);
        bool as_before = assignment->source->origin.layer == LAYER_DEFAULT ||
                         (assignment->source->origin.layer == LAYER_PERSISTENT && change->layer == LAYER_RUNTIME);
        findings_add(change->findings, as_before ? SEVERITY_NOTE : SEVERITY_ERROR, "still-assigned", assignment->slice,
                     "%s still belongs in %s, by %s.", service, assignment->slice, text);
    }
}

typedef struct Prediction {
    GPtrArray *settings, *members;
} Prediction;

static void prediction_clear(Prediction *prediction) {
    g_clear_pointer(&prediction->settings, g_ptr_array_unref);
    g_clear_pointer(&prediction->members, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prediction, prediction_clear)

static int predict_slice(Manager *manager, Change *change, const Policy *policy, const Resolver *resolver,
                         Prediction *prediction, sd_bus_error *error) {
    UnitInput input = {change->subject, policy_slice_settings(policy, change->subject), &manager->host, resolver,
                       policy};
    g_autofree char *cause = NULL;

    if (unit_predict(manager->bus, &input, change->differences, &prediction->settings, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("Failed"), "%s", cause);
    if (touches(change, KEY_UNITS)) {
        g_autoptr(GHashTable) assignments = assignments_from_policy(policy, NULL);
        g_autoptr(GHashTable) before = placement_once_enabled(manager->assignments);
        g_autoptr(GHashTable) after = placement_once_enabled(assignments);
        placement_compare(before, after, change->differences);
        prediction->members = members_report(manager->bus, change->subject, assignments);
        if (change->kind == CHANGE_UNASSIGN)
            note_remaining_assignments(change, assignments);
    }

    int r = refuse_obstacles(change, prediction->settings, error);
    return r < 0 ? r : refuse_obstacles(change, prediction->members, error);
}

static int predict_disk(Manager *manager, Change *change, const Policy *policy, Prediction *prediction,
                        sd_bus_error *error) {
    const ManagedDisk *disk = g_hash_table_lookup(manager->disks, change->subject);
    if (!disk)
        return bus_fail(error, SLICED_ERROR("NoSuchDisk"), "%s has gone.", change->subject);

    g_auto(DiskPlan) plan = {0};
    disk_plan(disk->disk, &disk->state, policy, &manager->host, &plan);
    disk_plan_list_changes(disk->disk, &disk->state, &plan, change->differences);
    g_autoptr(GVariant) report = disk_report(disk->disk, &disk->state, &plan, &(DiskOutcome){.predicted = true});
    prediction->settings = dict_list(report, "Settings");
    return refuse_obstacles(change, prediction->settings, error);
}

/* The cap may be what stalls the file system that the change is stored on. */
static void relieve_write_caps(Manager *manager, const Change *change, const Policy *policy, const Resolver *resolver) {
    ManagedSlice *slice = g_hash_table_lookup(manager->slices, change->subject);
    UnitInput input = {change->subject, policy_slice_settings(policy, change->subject), &manager->host, resolver,
                       policy};
    g_auto(UnitFacts) facts = {0};
    g_auto(UnitPlan) plan = {0};

    if (!slice || change->layer != LAYER_PERSISTENT ||
        !(touches(change, KEY_IO_WRITE_BANDWIDTH_MAX) || touches(change, KEY_IO_WRITE_IOPS_MAX)) ||
        unit_observe(manager->bus, &input, &facts, NULL) < 0)
        return;

    unit_plan(&input, &facts, false, &plan);
    unit_plan_keep_relief(&plan, &facts);
    unit_apply(manager->bus, &input, &facts, &plan, NULL);
    /* If storing fails, that brings the cap back. */
    slice_mark(slice, AT_ONCE);
}

static int store(Manager *manager, const Change *change, const Config *config, sd_bus_error *error) {
    g_autofree char *cause = NULL;

    /* The step that can be taken back comes first. */
    int r = config_save_layer(config, LAYER_RUNTIME, &cause);
    if (r >= 0 && change->layer == LAYER_PERSISTENT && (r = config_save_layer(config, LAYER_PERSISTENT, &cause)) < 0)
        config_save_layer(manager->config, LAYER_RUNTIME, NULL);
    if (r < 0)
        return bus_fail(error, SLICED_ERROR("StorageFailed"), "%s", cause);

    return 0;
}

static void log_change(Manager *manager, const Change *change) {
    g_autoptr(GString) what = g_string_new(NULL);
    uid_t uid = 0;

    FOREACH (const Setting, setting, change->section->settings) {
        g_autofree char *value = value_format(setting);
        if (!key_is_match(setting->key))
            g_string_append_printf(what, " %s=%s", keys[setting->key].name, value);
    }
    for (KeyId key = 0; change->kind == CHANGE_RESET && change->key_mask != UINT64_MAX && key < N_KEYS; key++)
        if (touches(change, key))
            g_string_append_printf(what, " %s", keys[key].name);

    g_autofree char *span = format_timespan(change->duration);
    g_autofree char *lifetime = change->duration > 0
                                    ? g_strconcat("for ", span, NULL)
                                    : g_strdup(change->only_temporary ? "temporary" : layer_name(change->layer));

    caller_uid(manager->callers, change->call, &uid);
    log_event(LOG_INFO, MESSAGE_POLICY_CHANGED, change->subject, "%s: user %u has %s%s (%s).", change->subject, uid,
              change->kind == CHANGE_SET ? "set" : "reset", what->len > 0 ? what->str : " all keys", lifetime);
}

static bool await_own_paths(Manager *manager, Change *change) {
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);

    FOREACH (const Setting, setting, change->section->settings)
        if (keys[setting->key].per_device && !setting->unset)
            g_hash_table_add(paths, setting->item);
    return change_await_paths(manager, change, paths);
}

int edit_prepare(Manager *manager, Change *change, sd_bus_error *error) {
    if (manager->released)
        return bus_fail(error, SLICED_ERROR("Released"), "sliced is released. Run \"slicectl reload\" first.");
    if (!await_own_paths(manager, change))
        return PROGRESS_WAITING;

    g_autoptr(Config) stored = config_copy(manager->config);
    int r = read_stored(change, stored, error);
    if (r < 0)
        return r;

    g_autoptr(Config) config = edited(stored, change);

    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(GPtrArray) validation = findings_new();
    g_auto(Lookup) lookup = lookup_begin(manager->paths);
    g_auto(Prediction) prediction = {0};
    Resolver resolver = lookup_resolver(&lookup);
    bool is_slice = change->section->type == SECTION_SLICE;

    g_ptr_array_set_size(change->differences, 0);
    policy_validate(policy, &manager->host, &resolver, validation);
    if (lookup.incomplete)
        return PROGRESS_WAITING;
    r = check_policy(manager, change, config, policy, validation, &resolver, error);
    if (r >= 0)
        r = is_slice ? predict_slice(manager, change, policy, &resolver, &prediction, error)
                     : predict_disk(manager, change, policy, &prediction, error);
    if (r < 0)
        return r;
    if (lookup.incomplete)
        return PROGRESS_WAITING;
    const Section *compared = change->kind == CHANGE_UNASSIGN ? NULL : change->section;
    bool edits = config_list_differences(stored, config, compared, change->subject, change->differences);
    if (change->dry_run) {
        reply(change, prediction.settings, prediction.members,
              change->differences->len > 0 ? STATE_PENDING : STATE_ENFORCED);
        return PROGRESS_ANSWERED;
    }

    if (edits && is_slice)
        relieve_write_caps(manager, change, policy, &resolver);
    if (edits && (r = store(manager, change, config, error)) < 0)
        return r;
    if (edits)
        log_change(manager, change);
    if (change->layer == LAYER_PERSISTENT)
        config_keep_as_last_good(config);
    manager_adopt_checked(manager, g_steal_pointer(&config), g_steal_pointer(&policy), g_steal_pointer(&validation));

    /* Also if nothing is new: the answer has to be fresh. */
    void *subject = g_hash_table_lookup(is_slice ? manager->slices : manager->disks, change->subject);
    if (subject && is_slice)
        slice_start_over(subject);
    else if (subject)
        disk_start_over(subject);
    return PROGRESS_STORED;
}

bool edit_is_settled(const Manager *manager, const Change *change) {
    if (change->section->type == SECTION_DISK) {
        const ManagedDisk *disk = g_hash_table_lookup(manager->disks, change->subject);
        return !disk || !disk_busy(disk);
    }

    const ManagedSlice *slice = g_hash_table_lookup(manager->slices, change->subject);
    return (!slice || !slice_busy(slice)) && !(touches(change, KEY_UNITS) && systemd_link_busy(manager));
}

/* A value that the kernel holds may still do nothing. */
static void note_idle_values(const Manager *manager, const Change *change, GVariant *report) {
    if (change->kind != CHANGE_SET || !report)
        return;
    if (!touches(change, KEY_UNITS))
        slice_report_check_empty(report, change->findings);
    if (touches(change, KEY_IO_WEIGHT) || touches(change, KEY_IO_DEVICE_WEIGHT))
        findings_extend(change->findings, manager->disk_notes);
}

void edit_answer(const Manager *manager, const Change *change) {
    bool is_slice = change->section->type == SECTION_SLICE;
    const ManagedSlice *slice = is_slice ? g_hash_table_lookup(manager->slices, change->subject) : NULL;
    const ManagedDisk *disk = is_slice ? NULL : g_hash_table_lookup(manager->disks, change->subject);
    GVariant *report = slice ? slice->object.report : disk ? disk->object.report : NULL;
    const char *failure = slice ? slice->error : disk ? disk->error : is_slice ? NULL : "the disk has gone";

    if (!edit_is_settled(manager, change)) {
        reply(change, NULL, NULL, STATE_PENDING);
        return;
    }
    if (failure)
        findings_add(change->findings, SEVERITY_ERROR, is_slice ? "setting-failed" : "disk-failed", change->subject,
                     "%s: %s", change->subject, failure);

    if (is_slice)
        note_idle_values(manager, change, report);

    g_autoptr(GPtrArray) settings = dict_list(report, "Settings"), members = dict_list(report, "Members");
    reply(change, settings, members, failure ? STATE_FAILED : STATE_ENFORCED);
}
