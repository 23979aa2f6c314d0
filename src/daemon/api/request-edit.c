#include "daemon/api/request-edit.h"

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "config/target.h"
#include "config/value.h"
#include "daemon/api/request-check.h"
#include "daemon/api/request-reply.h"
#include "unit/hazard.h"
#include "unit/members.h"
#include "unit/observe.h"
#include "unit/placement.h"

static bool gather_own_paths(Request *request) {
    g_autoptr(GHashTable) paths = string_set_new();

    settings_list_paths(request->edit.section->settings, request->all->host, paths);
    return request_gather_paths(request, paths, true);
}

/* A service may be stored under another of its names. */
static void add_aliases(Section *section, const Config *config, const Catalog *catalog) {
    g_autoptr(GHashTable) named = string_set_new(), stored = string_set_new();

    FOREACH (const Setting, setting, section->settings)
        string_set_add(named, catalog_name(catalog, setting->item));
    config_list_services(config, stored);
    FOREACH_VALUE (const char, service, stored)
        if (g_hash_table_contains(named, catalog_name(catalog, service)))
            value_parse(KEY_UNITS, service, section->origin, section->settings, NULL);
}

/* The subject may have started a moment ago, and a container may have been renamed. */
static bool gather_names(Request *request) {
    follower_flush(request->all->follower);
    if (request_is_for_disk(request) || !target_is_tenant(request->subject))
        return true;
    if (!request->named)
        follower_refresh_names(request->all->follower);
    request->named = true;
    return request->bindings || !follower_is_busy(request->all->follower);
}

static void bind_subject(Request *request) {
    g_clear_pointer(&request->bindings, bindings_free);
    request->bindings =
        bindings_for_policy(request->all->bindings, request->proposal.policy, request_check_input(request).catalog);

    g_autoptr(GPtrArray) units = bindings_units_of(request->bindings, request->subject);
    const char *unit = units->len == 1 ? units->pdata[0] : NULL;
    request->observed = request->observed && streq(unit, request->bound.name);
    bound_unit_clear(&request->bound);
    if (unit)
        request->bound = bindings_bind(request->bindings, unit);
    request->reaches_others = !target_is_slice(request->subject) || bindings_protect_any(request->bindings) ||
                              bindings_protect_any(request->all->bindings);
    request->input = request->bound.input;
    request->input.locations = paths_locations(request->all->paths);
}

static int propose(Request *request) {
    const Subsystems *all = request->all;
    Proposal *proposal = &request->proposal;
    g_autoptr(GPtrArray) findings = findings_new();

    /* Someone may have edited the file, and that must not be lost. */
    if (request->edit.layer == LAYER_PERSISTENT && !request_gather_files(request, LAYER_PERSISTENT))
        return PROGRESS_WAITING;
    if (proposal->revision == policy_store_revision(all->store))
        return PROGRESS_DONE;

    g_autoptr(Config) before = request_parse_files(request, findings);
    if (!before) {
        g_autofree char *errors = findings_format_errors(findings);
        return request_fail(request, "InvalidConfig", "%s", errors);
    }
    bool names_services =
        request_assigns(request) || (!request_is_for_disk(request) && target_is_service(request->subject));
    if (names_services && !request_gather_catalog(request, before))
        return PROGRESS_WAITING;

    proposal_clear(proposal);
    *proposal = (Proposal){policy_store_revision(all->store), g_steal_pointer(&before),
                           edit_for_keys(&request->edit, ALL_KEYS)};
    if (request->edit.kind == EDIT_UNASSIGN)
        add_aliases(proposal->edit.section, proposal->before, request->catalog);
    proposal->after = config_edited(proposal->before, &proposal->edit);
    proposal->policy = policy_merge(proposal->after);
    if (!request_is_for_disk(request))
        bind_subject(request);
    return PROGRESS_DONE;
}

static void on_answered(void *data, const char *error) {
    Request *request = data;

    if (error)
        request_fail(request, "Failed", "%s", error);
    request_wake(request);
}

static bool ask_systemd(Request *request) {
    JobQueue *jobs = request->all->jobs;

    if (!request->bound.name)
        return true;
    if (!request->observed) {
        request->observed = true;
        unit_facts_clear(&request->facts);
        job_start(jobs, unit_observe_task(&request->input, &request->facts), on_answered, request, &request->job);
        return false;
    }
    if (request->members || !request_assigns(request))
        return true;

    g_autoptr(GHashTable) assignments = assignments_from_policy(request->proposal.policy, request->catalog, NULL);
    job_start(jobs,
              members_task(&(MembersInput){request->subject, assignments, request->catalog,
                                           policy_restraint(request->proposal.policy, false)},
                           &request->members),
              on_answered, request, &request->job);
    return false;
}

static int gather(Request *request) {
    int r = gather_names(request) ? propose(request) : PROGRESS_WAITING;
    if (r != PROGRESS_DONE)
        return r;

    if (request_is_for_disk(request)) {
        const ManagedDisk *disk = disks_get(request->all->disks, request->subject);
        if (!disk)
            return request_fail(request, "NoSuchDisk", "%s has gone.", request->subject);
        if (disk->generation == 0)
            return PROGRESS_WAITING;
    } else if (!ask_systemd(request))
        return PROGRESS_WAITING;

    g_autoptr(GHashTable) paths = string_set_new();
    config_list_paths(request->proposal.after, request->all->host, paths);
    if (request->bound.name)
        unit_list_paths(&request->input, &request->facts, paths);
    return request_gather_paths(request, paths, false) ? PROGRESS_DONE : PROGRESS_WAITING;
}

static void forget_answers(Request *request) {
    request->observed = false;
    g_clear_pointer(&request->members, g_ptr_array_unref);
    g_clear_pointer(&request->bindings, bindings_free);
    g_clear_pointer(&request->catalog, catalog_free);
    g_clear_pointer(&request->files[LAYER_PERSISTENT], g_variant_unref);
    proposal_clear(&request->proposal);
}

static bool may_relieve(const Request *request) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (keys[key].hard_limit && request_touches(request, KEY_BIT(key)))
            return !request_is_for_disk(request);
    return false;
}

static void relieve(Request *request) {
    uint64_t key_mask = may_relieve(request) ? edit_relieved_keys(request) : 0;
    if (key_mask == 0)
        return;

    key_mask |= request->relief.key_mask;
    edit_clear(&request->relief);
    request->relief = edit_for_keys(&request->edit, key_mask);
    policy_store_add_relief(request->all->store, &request->relief);
    units_refresh(request->all->units, request->bound.name);
}

static void log_edit(const Request *request) {
    const Edit *edit = &request->edit;
    bool resets = edit->kind == EDIT_RESET || edit->kind == EDIT_RESET_TEMPORARY;
    g_autoptr(GString) what = g_string_new(NULL);

    FOREACH (const Setting, setting, edit->section->settings) {
        g_autofree char *value = value_format(setting);
        if (!key_is_match(setting->key))
            g_string_append_printf(what, " %s=%s", keys[setting->key].name, value);
    }
    for (KeyId key = 0; resets && edit->key_mask != ALL_KEYS && key < N_KEYS; key++)
        if (request_touches(request, KEY_BIT(key)))
            g_string_append_printf(what, " %s", keys[key].name);

    g_autofree char *span = format_timespan(request->duration);
    g_autofree char *lifetime =
        request->duration > 0 ? g_strconcat("for ", span, NULL)
                              : g_strdup(edit->kind == EDIT_RESET_TEMPORARY ? "temporary" : layer_name(edit->layer));
    g_autofree char *caller = request_describe_caller(request);
    log_event(LOG_INFO, MESSAGE_POLICY_CHANGED, request->subject, "%s: %s has %s%s (%s).", request->subject, caller,
              edit->kind == EDIT_SET ? "set" : "reset", what->len > 0 ? what->str : " all keys", lifetime);
}

static void on_committed(void *data, const char *error) {
    Request *request = data;
    const Subsystems *all = request->all;

    request->storing = false;
    policy_store_withdraw_relief(all->store, &request->relief);
    if (error) {
        request_fail(request, "StorageFailed", "%s", error);
        request_wake(request);
        return;
    }

    if (request->edits)
        log_edit(request);
    /* Also if nothing is new, so that the answer is fresh. */
    if (request_is_for_disk(request))
        disks_refresh(all->disks, request->subject);
    else
        units_refresh(all->units, request->bound.name);
    request_note_published(request);
}

/* A refusal does not count yet, since the earlier requests may still remove its cause. */
static int look_ahead(Request *request) {
    g_autoptr(GPtrArray) settings = NULL;
    uint64_t revision = policy_store_revision(request->all->store);

    request->waited = true;
    if (request->looked_at == revision || !may_relieve(request) || policy_store_is_released(request->all->store))
        return PROGRESS_WAITING;

    int r = gather(request);
    if (r != PROGRESS_DONE)
        return r;
    request->looked_at = revision;
    if (edit_check(request, &settings) >= 0)
        relieve(request);
    sd_bus_error_free(&request->error);
    return PROGRESS_WAITING;
}

int edit_advance(Request *request, bool has_turn) {
    PolicyStore *store = request->all->store;
    g_autoptr(GPtrArray) settings = NULL;

    if (has_turn && policy_store_is_released(store))
        return request_fail(request, "Released", "sliced is released. Run \"slicectl reload\" first.");
    if (!gather_own_paths(request))
        return PROGRESS_WAITING;
    if (!has_turn)
        return look_ahead(request);
    if (request->waited)
        forget_answers(request);
    request->waited = false;

    int r = gather(request);
    if (r != PROGRESS_DONE || (r = edit_check(request, &settings)) < 0)
        return r;
    if (request->dry_run) {
        request_reply(request, settings, request->members, request->changes->len > 0 ? STATE_PENDING : STATE_ENFORCED);
        return PROGRESS_ANSWERED;
    }

    if (request->edit.layer == LAYER_PERSISTENT)
        relieve(request);
    request->storing = true;
    policy_store_commit(store, &request->proposal, on_committed, request);
    return PROGRESS_WAITING;
}
