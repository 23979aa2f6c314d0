#include "daemon/policy-store.h"

#include "base/finding.h"
#include "base/log.h"
#include "loop/timer.h"
#include "unit/enablement.h"

#define COPY_PATIENCE (2 * USEC_PER_SEC)

/* The edit that waits for PERSISTENT_FILE to be written. */
typedef struct Commit {
    Proposal proposal;
    StorageDone done;
    void *data;
    char *error; /* set while the file is being restored */
} Commit;

struct PolicyStore {
    Storage *storage;
    CheckInput input;
    PolicyStoreCallbacks callbacks;
    void *data;

    Config *config;
    uint64_t revision, file_revision;
    bool released;
    GPtrArray *reliefs; /* of Edit */
    Policy *policy;     /* the config with the reliefs */

    GPtrArray *config_findings;
    GPtrArray *findings, *findings_without_reliefs; /* NULL when they have to be found again */

    Commit commit;
    unsigned copies_under_way;
    sd_event_source *expiry_timer, *copy_timer;
};

void proposal_clear(Proposal *proposal) {
    config_free(proposal->before);
    config_free(proposal->after);
    edit_clear(&proposal->edit);
    policy_unref(proposal->policy);
    g_clear_pointer(&proposal->findings, g_ptr_array_unref);
    *proposal = (Proposal){0};
}

static Config *config_with_reliefs(const PolicyStore *store) {
    g_autoptr(Config) config = config_copy(store->config);

    FOREACH (const Edit, relief, store->reliefs) {
        g_autoptr(Config) before = config;
        config = config_edited(before, relief);
    }
    if (store->reliefs->len > 0)
        config_drop_expired(config, now_boottime());
    return g_steal_pointer(&config);
}

static void forget_findings(PolicyStore *store) {
    g_clear_pointer(&store->findings, g_ptr_array_unref);
    g_clear_pointer(&store->findings_without_reliefs, g_ptr_array_unref);
}

/* The proposal may be NULL. Its policy and findings spare merging and checking the config again. */
static void publish(PolicyStore *store, Proposal *proposal, bool afresh) {
    g_autoptr(Policy) old = store->policy;
    g_autoptr(Config) config = config_with_reliefs(store);
    bool reuse = proposal && proposal->policy && store->reliefs->len == 0;

    store->policy = reuse ? g_steal_pointer(&proposal->policy) : policy_merge(config);
    store->policy->generation = old ? old->generation + 1 : 1;
    forget_findings(store);
    store->findings = reuse ? g_steal_pointer(&proposal->findings) : NULL;
    timer_set(store->expiry_timer, MIN(config_next_expiry(config), config_next_expiry(store->config)));

    store->callbacks.published(store->data, store->policy, store->released,
                               afresh || policy_observes(store->policy) != policy_observes(old));
    store->callbacks.changed(store->data);
}

/* Takes the config. */
static void set_config(PolicyStore *store, Config *config) {
    config_free(store->config);
    store->config = config;
    store->revision++;
}

static int on_expiry(sd_event_source *source, uint64_t usec, void *data) {
    PolicyStore *store = data;
    Config *config = config_copy(store->config);

    config_expire(config);
    set_config(store, config);
    publish(store, NULL, false);
    return 0;
}

static int on_copy_overdue(sd_event_source *source, uint64_t usec, void *data) {
    const PolicyStore *store = data;

    store->callbacks.changed(store->data);
    return 0;
}

PolicyStore *policy_store_new(sd_event *event, Storage *storage, CheckInput input, PolicyStoreCallbacks callbacks,
                              void *data) {
    PolicyStore *store = g_new(PolicyStore, 1);

    *store = (PolicyStore){storage,
                           input,
                           callbacks,
                           data,
                           .reliefs = g_ptr_array_new(),
                           .config_findings = findings_new(),
                           .expiry_timer = timer_new(event, CLOCK_BOOTTIME, on_expiry, store),
                           .copy_timer = timer_new(event, CLOCK_MONOTONIC, on_copy_overdue, store)};
    return store;
}

void policy_store_free(PolicyStore *store) {
    proposal_clear(&store->commit.proposal);
    g_free(store->commit.error);
    config_free(store->config);
    policy_unref(store->policy);
    g_ptr_array_unref(store->reliefs);
    g_ptr_array_unref(store->config_findings);
    forget_findings(store);
    sd_event_source_disable_unref(store->expiry_timer);
    sd_event_source_disable_unref(store->copy_timer);
    g_free(store);
}

static void on_copied(void *data, const char *error) {
    PolicyStore *store = data;

    if (error)
        log_warning("No copy of the config is kept. %s", error);
    if (--store->copies_under_way == 0)
        timer_set(store->copy_timer, NEVER);
    store->callbacks.changed(store->data);
}

static void keep_as_last_good(PolicyStore *store) {
    timer_set(store->copy_timer, now_monotonic() + COPY_PATIENCE);
    for (Layer layer = LAYER_FILE; layer <= LAYER_PERSISTENT; layer++) {
        g_autofree char *text = config_print_last_good(store->config, layer);
        store->copies_under_way++;
        storage_write(store->storage, config_last_good_file(layer), text, on_copied, store);
    }
}

void policy_store_load(PolicyStore *store) {
    store->released = released_flag_is_set();
    set_config(store, config_load_for_startup(store->input.host, store->config_findings));
    if (!findings_first_error(store->config_findings))
        keep_as_last_good(store);
    publish(store, NULL, true);
}

const Config *policy_store_config(const PolicyStore *store) {
    return store->config;
}

const Policy *policy_store_policy(const PolicyStore *store) {
    return store->policy;
}

bool policy_store_is_released(const PolicyStore *store) {
    return store->released;
}

const GPtrArray *policy_store_config_findings(const PolicyStore *store) {
    return store->config_findings;
}

const GPtrArray *policy_store_findings(PolicyStore *store) {
    if (!store->findings) {
        store->findings = findings_new();
        policy_validate(store->policy, &store->input, store->findings);
    }
    return store->findings;
}

const GPtrArray *policy_store_known_faults(PolicyStore *store) {
    if (store->reliefs->len == 0)
        return policy_store_findings(store);
    if (!store->findings_without_reliefs) {
        g_autoptr(Policy) policy = policy_merge(store->config);
        store->findings_without_reliefs = findings_new();
        policy_validate(policy, &store->input, store->findings_without_reliefs);
    }
    return store->findings_without_reliefs;
}

void policy_store_recheck(PolicyStore *store) {
    forget_findings(store);
    g_clear_pointer(&store->commit.proposal.findings, g_ptr_array_unref);
    store->callbacks.changed(store->data);
}

uint64_t policy_store_revision(const PolicyStore *store) {
    return store->revision;
}

uint64_t policy_store_file_revision(const PolicyStore *store) {
    return store->file_revision;
}

bool policy_store_is_writing(const PolicyStore *store) {
    return store->commit.done != NULL;
}

bool policy_store_is_copying(const PolicyStore *store) {
    return sd_event_source_get_enabled(store->copy_timer, NULL) > 0;
}

/* The runtime layer is stored last. A persistent value removes the runtime value that would hide it, and in the other
 * order a crash would lose both. */
static int take_effect(PolicyStore *store, Proposal *proposal, char **error) {
    int r = proposal->edits ? config_save_runtime(proposal->after, error) : 0;
    if (r < 0)
        return r;

    set_config(store, g_steal_pointer(&proposal->after));
    if (proposal->edit.layer == LAYER_PERSISTENT)
        keep_as_last_good(store);
    publish(store, proposal, false);
    return 0;
}

static void end_commit(PolicyStore *store, const char *error) {
    Commit commit = store->commit;

    store->commit = (Commit){0};
    store->file_revision++;
    commit.done(commit.data, error);
    proposal_clear(&commit.proposal);
    g_free(commit.error);
    store->callbacks.changed(store->data);
}

static void on_restored(void *data, const char *error) {
    PolicyStore *store = data;

    if (error)
        log_error("A change that was refused will apply after the next reload. %s", error);
    end_commit(store, store->commit.error);
}

/* Runtime settings may have been made, or have expired, during the write. */
static void bring_up_to_date(const PolicyStore *store, Proposal *proposal) {
    config_set_layer(proposal->before, LAYER_RUNTIME, g_ptr_array_ref(store->config->layers[LAYER_RUNTIME]));
    config_free(proposal->after);
    proposal->after = config_edited(proposal->before, &proposal->edit);
    g_clear_pointer(&proposal->policy, policy_unref);
}

static void write_persistent(PolicyStore *store, const Config *config, StorageDone done) {
    g_autofree char *text = config_print_persistent(config);

    storage_write(store->storage, PERSISTENT_FILE, text, done, store);
}

static void on_stored(void *data, const char *error) {
    PolicyStore *store = data;
    Proposal *proposal = &store->commit.proposal;

    if (!error && proposal->revision != store->revision)
        bring_up_to_date(store, proposal);
    if (!error && take_effect(store, proposal, &store->commit.error) < 0)
        write_persistent(store, proposal->before, on_restored);
    else
        end_commit(store, error);
}

void policy_store_commit(PolicyStore *store, Proposal *proposal, StorageDone done, void *data) {
    g_autofree char *error = NULL;

    if (proposal->edits && proposal->after->layers[LAYER_PERSISTENT] != proposal->before->layers[LAYER_PERSISTENT]) {
        g_assert(!policy_store_is_writing(store));
        store->commit = (Commit){*proposal, done, data};
        *proposal = (Proposal){0};
        write_persistent(store, store->commit.proposal.after, on_stored);
        return;
    }

    take_effect(store, proposal, &error);
    proposal_clear(proposal);
    done(data, error);
}

void policy_store_add_relief(PolicyStore *store, const Edit *edit) {
    if (!g_ptr_array_find(store->reliefs, edit, NULL))
        g_ptr_array_add(store->reliefs, (Edit *)edit);
    publish(store, NULL, false);
}

void policy_store_withdraw_relief(PolicyStore *store, const Edit *edit) {
    if (g_ptr_array_remove(store->reliefs, (Edit *)edit))
        publish(store, NULL, false);
}

int policy_store_reload(PolicyStore *store, Proposal *proposal, char **error) {
    int r = released_flag_set(false, NULL, error);
    if (r < 0)
        return r;

    store->released = false;
    g_ptr_array_set_size(store->config_findings, 0);
    set_config(store, g_steal_pointer(&proposal->after));
    keep_as_last_good(store);
    publish(store, proposal, true);
    proposal_clear(proposal);
    return 0;
}

int policy_store_release(PolicyStore *store, const char *enablement, char **error) {
    int r = released_flag_set(true, enablement, error);
    if (r < 0)
        return r;

    store->released = true;
    publish(store, NULL, true);
    return 0;
}

void policy_store_note_refusal(PolicyStore *store, const GPtrArray *findings) {
    /* After a bad start the service stays degraded. Otherwise all that was in force still is. */
    Severity severity = findings_first_error(store->config_findings) ? SEVERITY_ERROR : SEVERITY_WARNING;

    g_ptr_array_set_size(store->config_findings, 0);
    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR)
            findings_add_copy(store->config_findings, finding)->reason = REASON_CONFIG_INVALID;
    finding_about(findings_add(store->config_findings, REASON_CONFIG_INVALID, NULL,
                               "The last reload was refused; the policy from before is still in force."),
                  0, "reload");
    FOREACH (Finding, finding, store->config_findings)
        finding->severity = severity;
    store->callbacks.changed(store->data);
}

void policy_store_forget_disk(PolicyStore *store, const Disk *disk) {
    bool stable;
    g_autoptr(Section) own = disk_own_section(disk, (Origin){0}, &stable);
    g_autoptr(Config) config = config_edited(store->config, &(Edit){EDIT_RESET, LAYER_RUNTIME, own, ALL_KEYS});

    if (stable || config->layers[LAYER_RUNTIME] == store->config->layers[LAYER_RUNTIME])
        return;
    config_save_runtime(config, NULL);
    set_config(store, g_steal_pointer(&config));
    publish(store, NULL, false);
}
