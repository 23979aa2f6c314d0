#include "policy/load.h"

#include "base/finding.h"
#include "base/log.h"
#include "config/edit.h"
#include "config/section.h"
#include "config/value.h"
#include "policy/check.h"
#include "unit/lifelines.h"
#include "unit/placement.h"

void policy_validate(const Policy *policy, const Host *host, const Resolver *resolver, GPtrArray *findings) {
    policy_check(policy, host, resolver, findings);
    hazards_check(policy, host, resolver, findings);
    g_hash_table_unref(assignments_from_policy(policy, findings));
}

static GPtrArray *validate_without_runtime(const Config *config, const Host *host, const Resolver *resolver) {
    g_autoptr(Config) lasting = config_copy(config);
    GPtrArray *findings = findings_new();

    config_set_layer(lasting, LAYER_RUNTIME, sections_new());
    g_autoptr(Policy) policy = policy_merge(lasting);
    policy_validate(policy, host, resolver, findings);
    return findings;
}

void config_check_lasting(const Config *config, const Config *old, const Host *host, const Resolver *resolver,
                          GPtrArray *findings) {
    if (config->layers[LAYER_RUNTIME]->len == 0)
        return;

    g_autoptr(GPtrArray) before = validate_without_runtime(old, host, resolver);
    g_autoptr(GPtrArray) after = validate_without_runtime(config, host, resolver);
    FOREACH (const Finding, finding, after)
        if (finding->severity == SEVERITY_ERROR && !findings_contain(before, finding) &&
            !findings_contain(findings, finding))
            findings_add_copy(findings, finding);
}

static bool is_consistent(const Config *config, const Host *host, GPtrArray *errors) {
    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(GPtrArray) findings = findings_new();

    policy_validate(policy, host, NULL, findings);
    bool consistent = true;
    FOREACH (const Finding, finding, findings) {
        /* An unsafe value is skipped by itself, and is no reason to give up the rest. */
        if (finding->severity != SEVERITY_ERROR || string_in(finding->reason, STRINGS("value-skipped", "needs-force")))
            continue;
        consistent = false;
        if (errors)
            findings_add(errors, SEVERITY_ERROR, "config-invalid", finding->subject, "%s", finding->message);
    }
    return consistent;
}

#define BY_COPY N_("the last good one is in force")
#define BY_GOOD_LINES N_("it is in force without its bad lines and their [Disk] sections")
#define BY_DEFAULTS N_("the defaults are in force in its place")

static void note_stand_in(const char *what, GPtrArray *findings) {
    findings_add(findings, SEVERITY_WARNING, "config-invalid", NULL,
                 "The config is broken, so %s. Mend it and run \"slicectl reload\".", _(what));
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

    /* Layers give way only if that helps. When less RAM or a lapsed runtime value is the cause, it does not. */
    g_autoptr(Config) fallback = config_copy(config);
    for (Layer layer = LAYER_FILE; layer <= LAYER_PERSISTENT; layer++) {
        bool copy = config_load_last_good(fallback, layer);
        if (!copy)
            config_set_layer(fallback, layer, sections_new());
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
        config_save_layer(config, LAYER_RUNTIME, NULL);
}

void config_keep_as_last_good(const Config *config) {
    for (Layer layer = LAYER_FILE; layer <= LAYER_PERSISTENT; layer++) {
        int r = config_save_last_good(config, layer);
        if (r < 0)
            log_warning("Cannot keep a copy of the config in %s: %s", STATE_DIR, g_strerror(-r));
    }
}
