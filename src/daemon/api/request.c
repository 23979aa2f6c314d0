#include "daemon/api/request.h"

#include "base/finding.h"
#include "base/log.h"
#include "daemon/disks.h"
#include "daemon/status.h"
#include "daemon/units.h"
#include "policy/load.h"
#include "unit/enablement.h"

/* Then the answer says what is still pending. Callers give up after 25 s. */
#define SETTLE_PATIENCE (15 * USEC_PER_SEC)

Change *change_new(ChangeKind kind, sd_bus_message *call) {
    Change *change = g_new(Change, 1);
    *change = (Change){
        .kind = kind,
        .call = sd_bus_message_ref(call),
        .layer = LAYER_RUNTIME,
        .paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .findings = findings_new(),
        .differences = dict_list_new(),
    };
    return change;
}

void change_free(Change *change) {
    sd_bus_message_unref(change->call);
    g_clear_pointer(&change->section, section_unref);
    g_hash_table_unref(change->paths);
    g_ptr_array_unref(change->findings);
    g_ptr_array_unref(change->differences);
    g_free(change->subject);
    g_free(change);
}

void change_submit(Manager *manager, Change *change) {
    g_ptr_array_add(manager->changes, change);
    manager_schedule(manager, AT_ONCE);
}

bool change_await_paths(Manager *manager, Change *change, GHashTable *paths) {
    bool ready = true;

    FOREACH_VALUE (const char, path, paths) {
        if (g_hash_table_add(change->paths, g_strdup(path)))
            paths_refresh(manager->paths, path);
        ready = ready && !paths_busy(manager->paths, path);
    }
    return ready;
}

static int refuse_reload(Manager *manager, const GPtrArray *findings, sd_bus_error *error) {
    /* After a bad start the service stays degraded. Otherwise all that was in force still is. */
    Severity severity = findings_first_error(manager->config_findings) ? SEVERITY_ERROR : SEVERITY_WARNING;

    g_ptr_array_set_size(manager->config_findings, 0);
    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR)
            findings_add(manager->config_findings, severity, "config-invalid", finding->subject, "%s",
                         finding->message);
    findings_add(manager->config_findings, severity, "config-invalid", NULL,
                 "The last reload was refused; the policy from before is still in force.");

    g_autofree char *errors = findings_format_errors(findings);
    return bus_fail(error, SLICED_ERROR("InvalidConfig"), "%s", errors);
}

static int set_released(Manager *manager, bool released, sd_bus_error *error) {
    g_autofree char *cause = NULL;
    if (released_flag_set(released, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("StorageFailed"), "%s", cause);

    manager->released = released;
    manager->generator = MAX(manager->generator, released ? GENERATOR_RERUN : GENERATOR_CHECK);
    manager_start_over(manager);
    return PROGRESS_STORED;
}

static int prepare_reload(Manager *manager, Change *change, sd_bus_error *error) {
    g_autoptr(Config) config = config_copy(manager->config);
    g_autoptr(GPtrArray) findings = findings_new();

    config_load_layer(config, LAYER_FILE, findings);
    config_load_layer(config, LAYER_PERSISTENT, findings);
    if (findings_first_error(findings))
        return refuse_reload(manager, findings, error);

    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(GHashTable) paths = policy_paths(policy);
    if (!change_await_paths(manager, change, paths))
        return PROGRESS_WAITING;

    g_auto(Lookup) lookup = lookup_begin(manager->paths);
    Resolver resolver = lookup_resolver(&lookup);
    g_autoptr(GPtrArray) all = findings_new();
    manager_follow_memory(manager);
    policy_validate(policy, &manager->host, &resolver, all);
    config_check_lasting(config, manager->config, &manager->host, &resolver, all);
    if (lookup.incomplete)
        return PROGRESS_WAITING;

    /* A fault that is already in force, as when an unmount has put two caps on one disk, must not block other edits. */
    FOREACH (const Finding, finding, all)
        if (!findings_contain(status_policy_findings(manager), finding))
            findings_add_copy(findings, finding);
    if (findings_first_error(findings))
        return refuse_reload(manager, findings, error);

    int r = set_released(manager, false, error);
    if (r < 0)
        return r;
    log_event(LOG_INFO, MESSAGE_POLICY_CHANGED, NULL, "Reloaded the config.");
    g_ptr_array_set_size(manager->config_findings, 0);
    config_keep_as_last_good(config);
    manager_adopt(manager, g_steal_pointer(&config));
    disks_rescan(manager);
    return PROGRESS_STORED;
}

static int prepare_release(Manager *manager, sd_bus_error *error) {
    int r = set_released(manager, true, error);
    if (r < 0)
        return r;

    log_event(LOG_NOTICE, MESSAGE_RELEASED, NULL, "Releasing all slices and disks, until the next reload or reboot.");
    FOREACH_VALUE (ManagedDisk, disk, manager->disks)
        disk_end_loan(disk);
    return PROGRESS_STORED;
}

static int prepare(Manager *manager, Change *change, sd_bus_error *error) {
    switch (change->kind) {
    case CHANGE_RELOAD:
        return prepare_reload(manager, change, error);
    case CHANGE_RELEASE:
        return prepare_release(manager, error);
    case CHANGE_STARTUP:
        return PROGRESS_STORED;
    default:
        return edit_prepare(manager, change, error);
    }
}

/* A change that waits for a path keeps its place before those that it bears on. */
static bool would_overtake(const Manager *manager, unsigned position) {
    const Change *change = manager->changes->pdata[position];

    for (unsigned i = 0; i < position; i++) {
        const Change *earlier = manager->changes->pdata[i];
        if (!earlier->stored && !earlier->dry_run &&
            (change->subject ? streq(earlier->subject, change->subject) : change->kind == CHANGE_RELEASE))
            return true;
    }
    return false;
}

void changes_prepare(Manager *manager) {
    for (unsigned i = 0; i < manager->changes->len;) {
        Change *change = manager->changes->pdata[i];
        g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
        int r = change->stored || would_overtake(manager, i) ? PROGRESS_WAITING : prepare(manager, change, &error);

        if (r == PROGRESS_STORED) {
            change->stored = true;
            change->deadline = now_monotonic() + SETTLE_PATIENCE;
        }
        if (r < 0 && change->call)
            sd_bus_reply_method_errno(change->call, r, &error);
        if (r < 0 || r == PROGRESS_ANSWERED)
            g_ptr_array_remove_index(manager->changes, i);
        else
            i++;
    }
}

static void answer_release(const Manager *manager, const Change *change) {
    g_autoptr(GPtrArray) failures = findings_new();

    FOREACH_VALUE (const ManagedSlice, slice, manager->slices)
        findings_extend(failures, slice->findings);
    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        findings_extend(failures, disk->findings);
    if (!manager_is_settled(manager))
        findings_add(failures, SEVERITY_ERROR, "setting-failed", NULL, "It takes long, and goes on in the background.");

    g_autofree char *errors = findings_format_errors(failures);
    if (*errors)
        sd_bus_reply_method_errorf(change->call, SLICED_ERROR("Failed"), "Not everything is restored yet:\n%s", errors);
    else
        sd_bus_reply_method_return(change->call, NULL);
}

static void answer(Manager *manager, const Change *change) {
    if (change->section)
        edit_answer(manager, change);
    else if (change->kind == CHANGE_STARTUP)
        manager_announce(manager);
    else if (change->kind == CHANGE_RELEASE)
        answer_release(manager, change);
    else if (change->call)
        sd_bus_reply_method_return(change->call, NULL);
}

void changes_answer(Manager *manager) {
    for (unsigned i = 0; i < manager->changes->len;) {
        const Change *change = manager->changes->pdata[i];

        if (change->stored && (change->deadline <= now_monotonic() ||
                               (change->section ? edit_is_settled(manager, change) : manager_is_settled(manager)))) {
            bool reset = change->kind == CHANGE_RESET;
            answer(manager, change);
            g_ptr_array_remove_index(manager->changes, i);
            /* So that a path that is set again does not wait for its old mount. */
            if (reset && manager->changes->len == 0)
                slices_prune_paths(manager);
            continue;
        }
        if (change->stored)
            manager_schedule(manager, change->deadline);
        i++;
    }
}
