#include "daemon/api/request-reload.h"

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/managed-unit.h"

static int refuse(Request *request, const GPtrArray *findings) {
    g_autofree char *errors = findings_format_errors(findings);

    policy_store_note_refusal(request->all->store, findings);
    return request_fail(request, "InvalidConfig", "%s", errors);
}

/* A fault that is already in force must not block other edits. An unmount, for one, can put two caps on one disk. */
static void list_new_faults(Request *request, GPtrArray *faults) {
    PolicyStore *store = request->all->store;
    Proposal *proposal = &request->proposal;
    CheckInput input = request_check_input(request);
    g_autoptr(GPtrArray) findings = findings_new();

    proposal->policy = policy_merge(proposal->after);
    policy_validate(proposal->policy, &input, findings);
    config_check_lasting(proposal->after, policy_store_config(store), &input, findings);
    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR && !findings_cover(policy_store_known_faults(store), finding))
            findings_add_copy(faults, finding);
}

int reload_advance(Request *request) {
    const Subsystems *all = request->all;
    Proposal *proposal = &request->proposal;
    g_autoptr(GPtrArray) faults = findings_new();
    g_autoptr(GHashTable) paths = string_set_new();
    g_autofree char *cause = NULL;

    if (!request_gather_files(request, LAYER_FILE))
        return PROGRESS_WAITING;
    if (proposal->revision != policy_store_revision(all->store)) {
        proposal_clear(proposal);
        *proposal = (Proposal){policy_store_revision(all->store), .after = request_parse_files(request, faults)};
    }
    if (!proposal->after)
        return refuse(request, faults);

    config_list_paths(proposal->after, all->host, paths);
    if (!request_gather_paths(request, paths, true) || !request_gather_catalog(request, proposal->after))
        return PROGRESS_WAITING;

    subsystems_follow_memory(all);
    list_new_faults(request, faults);
    if (faults->len > 0)
        return refuse(request, faults);
    if (policy_store_reload(all->store, proposal, &cause) < 0)
        return request_fail(request, "StorageFailed", "%s", cause);

    log_event(LOG_INFO, MESSAGE_POLICY_CHANGED, NULL, "Reloaded the config.");
    disks_reread(all->disks);
    request_note_published(request);
    return PROGRESS_WAITING;
}

int release_advance(Request *request) {
    PolicyStore *store = request->all->store;
    g_autofree char *cause = NULL;

    /* The flag notes how sliced is enabled now, because enabling it anew ends the release. */
    if (!request_gather_catalog(request, NULL))
        return PROGRESS_WAITING;
    if (policy_store_release(store, request->catalog->enablement, &cause) < 0)
        return request_fail(request, "StorageFailed", "%s", cause);

    log_event(LOG_NOTICE, MESSAGE_RELEASED, NULL, "Releasing all slices and disks, until the next reload or reboot.");
    request_note_published(request);
    return PROGRESS_WAITING;
}

static void on_mode_stored(void *data, const char *error) {
    Request *request = data;

    request->storing = false;
    if (error) {
        request_fail(request, "StorageFailed", "%s", error);
        request_wake(request);
        return;
    }

    g_autofree char *caller = request_describe_caller(request);
    log_event(LOG_NOTICE, MESSAGE_POLICY_CHANGED, NULL, "The mode is now %s, as %s has asked.",
              keys[KEY_MODE].choices[request->mode], caller);
    request_note_published(request);
}

int mode_advance(Request *request) {
    PolicyStore *store = request->all->store;
    Proposal *proposal = &request->proposal;
    g_autoptr(GPtrArray) faults = findings_new();

    if (policy_store_is_released(store) && request->mode == MODE_PROTECT)
        return request_fail(request, "Released", "sliced is released. Run \"slicectl reload\" first.");
    /* Someone may have edited the file, and that must not be lost. */
    if (!request_gather_files(request, LAYER_PERSISTENT))
        return PROGRESS_WAITING;
    proposal_clear(proposal);
    *proposal = (Proposal){policy_store_revision(store), request_parse_files(request, faults), .edits = true};
    if (proposal->before) {
        proposal->edit = edit_for_mode(proposal->before, request->mode);
        proposal->after = config_edited(proposal->before, &proposal->edit);
        if (!request_gather_catalog(request, proposal->after))
            return PROGRESS_WAITING;
        list_new_faults(request, faults);
    }
    if (!proposal->before || faults->len > 0) {
        g_autofree char *errors = findings_format_errors(faults);
        return request_fail(request, "InvalidConfig", "%s", errors);
    }
    request->storing = true;
    policy_store_commit(store, proposal, on_mode_stored, request);
    return PROGRESS_WAITING;
}

/* Other work that is under way, such as looking for a path, restores nothing. */
static void list_unfinished(const Subsystems *all, GPtrArray *failures) {
    g_autoptr(GPtrArray) units = units_list(all->units), names = disks_list_busy(all->disks);

    FOREACH (const ManagedUnit, unit, units)
        if (!units_are_settled(all->units, unit->name))
            g_ptr_array_add(names, unit->name);
    g_ptr_array_sort(names, compare_strings);

    g_autofree char *list = text_join(names, " ");
    if (names->len > 0)
        findings_add(failures, REASON_SETTING_FAILED, NULL, "sliced is still at work on: %s", list);
    if (placer_is_busy(all->placer))
        findings_add(failures, REASON_SETTING_FAILED, NULL,
                     "systemd has yet to forget the slices of assigned services.");
    if (names->len > 0 || placer_is_busy(all->placer))
        findings_add(failures, REASON_SETTING_FAILED, NULL,
                     "The release goes on in the background. Run it again to wait for its end.");
}

void release_answer(const Request *request) {
    g_autoptr(GPtrArray) failures = findings_new();

    units_list_findings(request->all->units, failures);
    disks_list_findings(request->all->disks, failures);
    list_unfinished(request->all, failures);

    g_autofree char *errors = findings_format_errors(failures);
    if (*errors)
        sd_bus_reply_method_errorf(request->call, SLICED_ERROR("Failed"), "Not everything is restored yet:\n%s",
                                   errors);
    else
        sd_bus_reply_method_return(request->call, NULL);
}
