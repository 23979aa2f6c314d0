#include "policy/check.h"

#include "base/finding.h"
#include "base/quantity.h"
#include "config/cost.h"
#include "config/merge.h"
#include "config/names.h"
#include "config/section.h"
#include "config/target.h"
#include "config/value.h"
#include "unit/protection.h"
#include "unit/value.h"

#define SUSPICIOUSLY_FEW_BYTES (UINT64_C(1) << 20)

typedef struct Check {
    const Policy *policy;
    const Host *host;
    const Locations *locations;
    GPtrArray *findings;
} Check;

static uint64_t number_or(const Check *check, const char *slice, KeyId key, uint64_t otherwise) {
    const Setting *setting = settings_find(policy_settings(check->policy, slice), key);
    return setting ? setting_number(setting, check->host->ram) : otherwise;
}

static Finding *about_setting(const Setting *setting, Finding *finding) {
    return finding_about(finding, KEY_BIT(setting->key), setting->item);
}

static void check_name(const Check *check, const Section *slice) {
    const char *lookalike = target_is_slice(slice->name) ? slice_name_lookalike(slice->name) : NULL;
    if (!lookalike)
        return;

    g_autofree char *origin = origin_format(slice->origin), *parent = slice_parent(slice->name);
    bool nested = !streq(parent, ROOT_SLICE);
    if (nested)
        findings_add(check->findings, REASON_SLICE_NAME_SUSPICIOUS, slice->name,
                     "%s (%s) is a slice of its own, nested in %s; did you mean %s?", slice->name, origin, parent,
                     lookalike);
    else
        findings_add(check->findings, REASON_SLICE_NAME_SUSPICIOUS, slice->name,
                     "%s (%s) is a slice of its own; did you mean %s?", slice->name, origin, lookalike);
}

/* A bare number counts in bytes or seconds, which is rarely what its author had in mind. Returns a format for the slice
 * and the setting. */
static const char *doubt_about_unit(const Setting *setting) {
    switch (keys[setting->key].kind) {
    case VALUE_MEMORY:
        return setting->number > 0 && setting->number < SUSPICIOUSLY_FEW_BYTES
                   ? N_("%s: %s is less than a megabyte; is a unit or a %% sign missing?")
                   : NULL;
    case VALUE_TIMESPAN:
        return setting->number >= USEC_PER_SEC ? N_("%s: %s is a second or more; is \"ms\" missing?") : NULL;
    default:
        return NULL;
    }
}

static void check_setting(const Check *check, const char *slice, const Setting *setting) {
    if (setting->key == KEY_UNITS && streq(slice, INIT_SCOPE)) {
        g_autofree char *text = setting_describe(setting);
        about_setting(setting, findings_add(check->findings, REASON_CONFLICT, slice,
                                            "%s: %s: a scope cannot hold services", slice, text));
    }
    const char *doubt = doubt_about_unit(setting);
    if (doubt) {
        g_autofree char *text = setting_describe(setting);
        about_setting(setting, findings_add(check->findings, REASON_VALUE_SUSPICIOUS, slice, doubt, slice, text));
    }
}

/* A default yields to any limit: nobody should have to unset it first. */
static void check_order(const Check *check, const Section *slice, KeyId lower_key, KeyId upper_key) {
    const Setting *lower = settings_find(slice->settings, lower_key),
                  *upper = settings_find(slice->settings, upper_key);
    if (!lower || !upper || lower->origin.layer == LAYER_DEFAULT)
        return;
    if (check->host->ram == 0 && (lower->share > 0 || upper->share > 0))
        return;

    uint64_t low = setting_number(lower, check->host->ram), high = setting_number(upper, check->host->ram);
    if (low <= high || (lower_key == KEY_MEMORY_HIGH && low == UNLIMITED))
        return;

    g_autofree char *first = setting_describe(lower), *second = setting_describe(upper);
    Finding *finding =
        findings_add(check->findings, REASON_CONFLICT, slice->name, "%s: %s is above %s", slice->name, first, second);
    finding->keys = KEY_BIT(lower_key) | KEY_BIT(upper_key);
    finding->excess = low - high;
}

static void check_shared_disks(const Check *check, const Section *slice, KeyId key) {
    g_auto(UnitValue) target = {0};
    unit_value_from_policy(key, slice->settings, check->host, check->locations, &target);

    FOREACH (const Setting, setting, slice->settings) {
        if (setting->key != key)
            continue;
        FOREACH (const BlockDevice, disk, locations_find_disks(check->locations, setting->item)) {
            const DeviceValue *value = unit_value_find_device(&target, disk->number);
            if (value->number == setting->number || value->source->origin.layer != setting->origin.layer)
                continue;

            g_autofree char *first = setting_describe(value->source), *second = setting_describe(setting);
            Finding *finding = findings_add(check->findings, REASON_CONFLICT, slice->name,
                                            "%s: %s and %s both lie on %s, which takes one value", slice->name, first,
                                            second, value->name);
            /* Which of the two is the stricter may change while the fault stays the same. */
            bool in_order = strcmp(setting->item, value->source->item) < 0;
            g_autofree char *pair = g_strjoin("\n", in_order ? setting->item : value->source->item,
                                              in_order ? value->source->item : setting->item, NULL);
            finding_about(finding, KEY_BIT(key), pair);
            break;
        }
    }
}

/* The kernel hands these out in the order in which it finds the disks. */
static bool is_passing_name(const char *path) {
    FOREACH_STRING (prefix, STRINGS("/dev/sd", "/dev/vd", "/dev/nvme", "/dev/dm-", "/dev/block/"))
        if (g_str_has_prefix(path, prefix) && !strchr(path + strlen(prefix), '/'))
            return true;
    return false;
}

static void check_path(const Check *check, const char *slice, const Setting *setting) {
    if (setting->origin.layer != LAYER_RUNTIME && is_passing_name(setting->item)) {
        g_autofree char *text = setting_describe(setting);
        about_setting(
            setting,
            findings_add(check->findings, REASON_PATH_UNSTABLE, slice,
                         "%s: %s: this name may mean another disk after a reboot; prefer a mount point or a link in "
                         "/dev/disk/by-id",
                         slice, text));
    }

    const Location *location = locations_find(check->locations, setting->item);
    if (!location)
        return;

    g_autofree char *text = setting_describe(setting);
    if (location->reason)
        about_setting(setting, findings_add(check->findings, location->reason, slice, "%s: %s: %s", slice, text,
                                            location->message));
    if (!key_caps_writes(setting->key) || setting->number == UNLIMITED)
        return;

    if (location->unattributed)
        about_setting(
            setting,
            findings_add(check->findings, REASON_BUFFERED_WRITES_ESCAPE, slice,
                         "%s: %s: %s does not charge buffered writes to a slice, so only direct writes are capped",
                         slice, text, location->unattributed));
    if (location->journal && !host_needs_migration(check->host))
        about_setting(
            setting,
            findings_add(
                check->findings, REASON_JOURNAL_STALL, slice,
                "%s: %s: on the ext4 file system at %s, other slices' fsync() can wait for this slice's capped "
                "writes. Prefer IOWeight= if a database shares it.",
                slice, text, location->journal));
}

static void check_slice(const Check *check, const Section *slice) {
    check_name(check, slice);
    check_order(check, slice, KEY_MEMORY_MIN, KEY_MEMORY_MAX);
    check_order(check, slice, KEY_MEMORY_MIN, KEY_MEMORY_HIGH);
    check_order(check, slice, KEY_MEMORY_LOW, KEY_MEMORY_MAX);
    check_order(check, slice, KEY_MEMORY_LOW, KEY_MEMORY_HIGH);
    check_order(check, slice, KEY_MEMORY_HIGH, KEY_MEMORY_MAX);

    const Setting *previous = NULL;
    FOREACH (const Setting, setting, slice->settings) {
        check_setting(check, slice->name, setting);
        if (keys[setting->key].per_device) {
            check_path(check, slice->name, setting);
            if (!previous || previous->key != setting->key)
                check_shared_disks(check, slice, setting->key);
        }
        previous = setting;
    }
}

/* The protection that the children of one slice ask for. */
typedef struct Sum {
    uint64_t bytes;
    GPtrArray *slices;
} Sum;

static void sum_free(void *sum) {
    g_ptr_array_unref(((Sum *)sum)->slices);
    g_free(sum);
}

static char *describe_terms(const Check *check, const Sum *sum, KeyId key) {
    enum {
        SHOWN = 6
    };
    GString *out = g_string_new(NULL);

    FOREACH (const char, slice, sum->slices) {
        if (slice_index == SHOWN) {
            g_string_append(out, _(", and more"));
            break;
        }
        g_autofree char *text = setting_describe(settings_find(policy_settings(check->policy, slice), key));
        g_string_append_printf(out, "%s%s %s", slice_index > 0 ? ", " : "", slice, text);
    }
    return g_string_free(out, false);
}

static void check_sum(const Check *check, const char *parent, const Sum *sum, KeyId key) {
    bool top = streq(parent, ROOT_SLICE);
    uint64_t usable = check->host->ram - MIN(check->host->huge_pages, check->host->ram);
    uint64_t limit = top ? usable : number_or(check, parent, KEY_MEMORY_MAX, UNLIMITED);
    /* One child alone is reported as limited by its ancestor. */
    uint64_t shared = top || sum->slices->len < 2 ? UNLIMITED : number_or(check, parent, key, UNLIMITED);
    if (sum->bytes <= MIN(limit, shared) || check->host->ram == 0)
        return;

    bool over_limit = sum->bytes > limit;
    g_autofree char *total = format_size(sum->bytes, SIZE_BINARY), *terms = describe_terms(check, sum, key);
    g_autofree char *room = top ? NULL
                                : setting_describe(settings_find(policy_settings(check->policy, parent),
                                                                 over_limit ? KEY_MEMORY_MAX : key));
    g_autofree char *ram = format_size(usable, SIZE_BINARY);
    Finding *finding = top ? findings_add(check->findings, REASON_PROTECTION_OVERCOMMITTED, NULL,
                                          "%s adds up to %s, more than the %s of RAM%s: %s", keys[key].name, total, ram,
                                          check->host->huge_pages > 0 ? _(" outside huge pages") : "", terms)
                           : findings_add(check->findings, REASON_PROTECTION_OVERCOMMITTED, parent,
                                          "%s: %s below it adds up to %s, more than its %s: %s", parent, keys[key].name,
                                          total, room, terms);

    finding->keys = KEY_BIT(key);
    finding->excess = sum->bytes - (over_limit ? limit : shared);
    /* Memory under MemoryMin is never reclaimed, so too much of it ends in the OOM killer. */
    if (key == KEY_MEMORY_MIN && over_limit)
        finding->severity = SEVERITY_ERROR;
}

static void check_sums(const Check *check, KeyId key) {
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, sum_free);

    FOREACH (const Section, slice, policy_slices(check->policy)) {
        if (!settings_find(slice->settings, key))
            continue;

        char *name = slice->name;
        uint64_t bytes = MIN(number_or(check, name, key, 0), number_or(check, name, KEY_MEMORY_MAX, UNLIMITED));
        g_autofree char *parent = slice_parent(name);
        if (bytes == 0 || !parent)
            continue;

        Sum *sum = g_hash_table_lookup(sums, parent);
        if (!sum) {
            sum = g_new0(Sum, 1);
            sum->slices = g_ptr_array_new();
            g_hash_table_insert(sums, g_strdup(parent), sum);
        }
        sum->bytes = add_saturating(sum->bytes, bytes);

        g_ptr_array_add(sum->slices, name);
    }

    g_autoptr(GPtrArray) parents = sorted_keys(sums);
    FOREACH (const char, parent, parents)
        check_sum(check, parent, g_hash_table_lookup(sums, parent), key);
}

/* With a model from elsewhere, only a disk's plan can tell. */
static void check_qos(const Check *check, const Section *disk) {
    const Setting *model_setting = settings_find(disk->settings, KEY_COST_MODEL),
                  *qos_setting = settings_find(disk->settings, KEY_COST_QOS);
    CostModel model;
    CostQos qos;

    if (!model_setting || !qos_setting || model_setting->unset || qos_setting->unset ||
        cost_model_parse(model_setting->text, &model, NULL) < 0 || cost_qos_parse(qos_setting->text, &qos, NULL) < 0 ||
        !cost_qos_stops_disk(&qos, &model))
        return;

    g_autofree char *origin = origin_format(qos_setting->origin);
    Finding *finding = findings_add(check->findings, REASON_VALUE_SKIPPED, NULL, "%s: %s= of %s is not applied: %s",
                                    origin, keys[KEY_COST_QOS].name, disk->name, _(QOS_STOPS_DISK));
    finding_about(finding, KEY_BIT(KEY_COST_MODEL) | KEY_BIT(KEY_COST_QOS), disk->name);
}

void policy_check(const Policy *policy, const Host *host, const Locations *locations, GPtrArray *findings) {
    const Check check = {policy, host, locations, findings};
    const GPtrArray *slices = policy_targets(policy);

    if (slices->len > SLICES_MAX)
        findings_add(findings, REASON_TOO_MANY_SLICES, NULL,
                     "The policy names %u slices, units and containers; the limit is %d", slices->len, SLICES_MAX)
            ->excess = slices->len - SLICES_MAX;
    findings_extend(findings, policy->conflicts);
    FOREACH (const Section, slice, slices)
        check_slice(&check, slice);
    check_sums(&check, KEY_MEMORY_MIN);
    check_sums(&check, KEY_MEMORY_LOW);
    FOREACH (const Section, disk, policy->disks)
        check_qos(&check, disk);

    FOREACH (const Section, disk, policy->disks)
        if (!section_has_match(disk) && disk->settings->len > 0) {
            g_autofree char *origin = origin_format(disk->origin);
            Finding *finding = findings_add(
                findings, REASON_MATCHES_EVERY_DISK, NULL,
                "[Disk %s] (%s) has no Match key and applies to every disk; MatchPath=* says so on purpose", disk->name,
                origin);
            finding_about(finding, 0, disk->name);
        }
}

void policy_check_ancestors(const Policy *policy, const Host *host, GPtrArray *findings) {
    const Check check = {policy, host, NULL, findings};

    FOREACH (const Section, section, policy_slices(policy)) {
        const char *name = section->name;
        g_autoptr(GArray) levels = memory_levels_new();
        char *slice = g_strdup(name);
        for (; !streq(slice, ROOT_SLICE); slice = slice_parent(slice)) {
            MemoryLevel level = {slice, number_or(&check, slice, KEY_MEMORY_MIN, 0),
                                 number_or(&check, slice, KEY_MEMORY_LOW, 0),
                                 number_or(&check, slice, KEY_MEMORY_MAX, UNLIMITED)};
            g_array_append_val(levels, level);
        }
        g_free(slice);

        for (KeyId key = KEY_MEMORY_MIN; key <= KEY_MEMORY_LOW && host->ram > 0; key++) {
            Protection protection = protection_effective(levels, key);
            if (!protection.limited_by || streq(protection.limited_by, name))
                continue;
            const Setting *setting = settings_find(section->settings, key);
            g_autofree char *text = setting_describe(setting);
            g_autofree char *cause = protection_explain(&protection, setting_number(setting, host->ram));
            about_setting(setting,
                          findings_add(findings, REASON_LIMITED_BY_ANCESTOR, name, "%s: %s: %s", name, text, cause));
        }
    }
}
