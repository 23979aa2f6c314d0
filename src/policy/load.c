#include "policy/load.h"

#include "base/finding.h"
#include "base/log.h"
#include "config/edit.h"
#include "config/section.h"
#include "config/value.h"
#include "policy/check.h"
#include "unit/hazard.h"
#include "unit/lifelines.h"
#include "unit/placement.h"

Policy *policy_load_quietly(const Host *host) {
    g_autoptr(GPtrArray) findings = findings_new();
    g_autoptr(Config) config = config_load_for_startup(host, findings);

    return policy_merge(config);
}

void config_list_paths(const Config *config, const Host *host, GHashTable *paths) {
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        sections_list_paths(config->layers[layer], host, paths);
}

Catalog *policy_read_catalog(const Policy *policy) {
    g_autoptr(GHashTable) services = string_set_new();

    sections_list_services(policy_targets(policy), services);
    return catalog_read(services);
}

void policy_validate(const Policy *policy, const CheckInput *input, GPtrArray *findings) {
    policy_check(policy, input->host, input->locations, findings);
    hazards_check(policy, input->host, input->locations, findings);
    g_hash_table_unref(assignments_from_policy(policy, input->catalog, findings));
}

static GPtrArray *validate_without_runtime(const Config *config, const CheckInput *input) {
    g_autoptr(Config) lasting = config_copy(config);
    GPtrArray *findings = findings_new();

    config_set_layer(lasting, LAYER_RUNTIME, sections_new());
    g_autoptr(Policy) policy = policy_merge(lasting);
    policy_validate(policy, input, findings);
    return findings;
}

void config_check_lasting(const Config *config, const Config *old, const CheckInput *input, GPtrArray *findings) {
    if (config->layers[LAYER_RUNTIME]->len == 0)
        return;

    g_autoptr(GPtrArray) before = validate_without_runtime(old, input);
    g_autoptr(GPtrArray) after = validate_without_runtime(config, input);
    FOREACH (const Finding, finding, after)
        if (finding->severity == SEVERITY_ERROR && !findings_cover(before, finding) &&
            !findings_cover(findings, finding))
            findings_add_copy(findings, finding);
}

static bool is_consistent(const Config *config, const Host *host, GPtrArray *errors) {
    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(GPtrArray) findings = findings_new();

    g_autoptr(Catalog) catalog = policy_read_catalog(policy);
    policy_validate(policy, &(CheckInput){host, NULL, catalog}, findings);
    bool consistent = true;
    FOREACH (const Finding, finding, findings) {
        /* An unsafe value is skipped by itself, and is no reason to give up the rest. */
        if (finding->severity != SEVERITY_ERROR || finding->reason == REASON_VALUE_SKIPPED ||
            finding->reason == REASON_NEEDS_FORCE)
            continue;
        consistent = false;
        if (errors)
            findings_add_copy(errors, finding)->reason = REASON_CONFIG_INVALID;
    }
    return consistent;
}

#define BY_COPY N_("the last good one is in force")
#define BY_GOOD_LINES N_("it is in force without its bad lines and their [Disk] sections")
#define BY_DEFAULTS N_("the defaults are in force in its place")

static void note_stand_in(const char *what, GPtrArray *findings) {
    findings_add(findings, REASON_CONFIG_INVALID, NULL,
                 "The config is broken, so %s. Mend it and run \"slicectl reload\".", _(what))
        ->severity = SEVERITY_WARNING;
}

/* These take part in no contradiction, and the defaults must not end a trial. */
static GPtrArray *general_sections(const GPtrArray *sections) {
    GPtrArray *general = sections_new();

    FOREACH (const Section, section, sections)
        if (section->type == SECTION_HOST || section->type == SECTION_NOTIFY)
            g_ptr_array_add(general, section_ref(section));
    return general;
}

Config *config_load_for_startup(const Host *host, GPtrArray *findings) {
    Config *config = config_new();

    for (Layer layer = LAYER_FILE; layer < N_LAYERS; layer++) {
        if (config_load_layer(config, layer, findings))
            continue;
        bool copy = layer != LAYER_RUNTIME && config_load_last_good(config, layer);
        if (!copy)
            config_salvage_layer(config, layer);
        note_stand_in(copy ? BY_COPY : BY_GOOD_LINES, findings);
    }
    config_drop_expired(config, now_boottime());

    if (is_consistent(config, host, NULL))
        return config;

    /* A layer is replaced by its copy only if that ends the contradiction. It does not if the cause lies elsewhere, as
     * when the host has less RAM than before. */
    g_autoptr(Config) fallback = config_copy(config);
    for (Layer layer = LAYER_FILE; layer <= LAYER_PERSISTENT; layer++) {
        bool copy = config_load_last_good(fallback, layer);
        if (!copy)
            config_set_layer(fallback, layer, general_sections(fallback->layers[layer]));
        if (is_consistent(fallback, host, NULL)) {
            is_consistent(config, host, findings);
            note_stand_in(copy ? BY_COPY : BY_DEFAULTS, findings);
            config_free(config);
            return g_steal_pointer(&fallback);
        }
    }
    return config;
}

void config_expire(Config *config) {
    uint64_t now = now_boottime();

    FOREACH (const Section, section, config->layers[LAYER_RUNTIME])
        FOREACH (const Setting, setting, section->settings) {
            g_autofree char *value = setting->expires <= now ? value_format(setting) : NULL;
            if (value)
                log_event(LOG_INFO, MESSAGE_POLICY_CHANGED, section->name,
                          "%s: the temporary setting %s=%s has expired.", section->name, keys[setting->key].name,
                          value);
        }
    /* If saving fails, the next start drops them just the same. */
    if (config_drop_expired(config, now))
        config_save_runtime(config, NULL);
}
