/* Once io and memory have left v1 on a hybrid host, neither systemd nor a container runtime can use them. */

#include "base/files.h"
#include "base/finding.h"
#include "base/program.h"
#include "cli/migrate/survey.h"
#include "config/syntax.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/record.h"
#include "unit/unit-files.h"

/* On a unified host, whose next boot is to be hybrid, they work today as well. */
static bool would_move(const Host *host, KeyId key) {
    return keys[key].controller != CONTROLLER_CPU && keys[key].v1_file &&
           (host->homes[keys[key].controller] == HOME_V1 || host->mode == CGROUP_UNIFIED);
}

/* sliced goes on enforcing its own. */
static bool is_ours(const char *unit, KeyId key) {
    g_auto(UnitRecord) record = {0};
    unit_record_load(unit, &record);
    return record.value[key] != NULL;
}

static void survey_unit_file(const Host *host, const char *path, GHashTable *listed, GPtrArray *findings) {
    g_autoptr(GPtrArray) lines = unit_file_read(path, NULL);
    g_autofree char *unit = unit_file_owner(path);

    FOREACH (const Line, line, lines)
        for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
            if ((!streq(line->name, keys[key].name) && !streq(line->name, keys[key].legacy_name)) ||
                !would_move(host, key) || string_in(line->value, STRINGS("", "infinity")) ||
                (path_is_within(path, RUNTIME_CONTROL_DIR) && is_ours(unit, key)))
                continue;
            g_hash_table_add(listed, g_strjoin(" ", unit, keys[key].name, NULL));
            findings_add(findings, REASON_LIMIT_LAPSES, unit, "%s would lose %s=%s (%s:%u).", unit, line->name,
                         line->value, path, line->number);
        }
}

/* What no unit file tells: the limits of containers, and those that were written by hand. */
static void survey_kernel(const Host *host, KeyId key, GHashTable *listed, GPtrArray *findings) {
    const char *root = cgroup_key_root(host, key);
    g_autoptr(GPtrArray) cgroups = cgroup_list(root);

    FOREACH (const char, cgroup, cgroups) {
        g_autofree char *directory = g_strconcat(root, cgroup, NULL);
        g_autofree char *entry = g_strjoin(" ", cgroup_unit(cgroup), keys[key].name, NULL);
        g_auto(UnitValue) value = {0};

        cgroup_read_key(host, directory, key, &value);
        if ((!value.devices && value.number == UNLIMITED) || g_hash_table_contains(listed, entry) ||
            is_ours(cgroup_unit(cgroup), key))
            continue;
        g_autofree char *text = unit_value_format(key, &value, &value);
        findings_add(findings, REASON_LIMIT_LAPSES, cgroup, "The cgroup %s would lose %s=%s.", cgroup,
                     cgroup_key_file(host, key), text);
    }
}

void survey_lapsing_limits(const Host *host, GPtrArray *findings) {
    g_autoptr(GHashTable) listed = string_set_new();
    g_autoptr(GPtrArray) files = unit_files_list();
    g_autofree char *kubelet = program_find("kubelet");

    FOREACH (const char, path, files)
        survey_unit_file(host, path, listed, findings);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (would_move(host, key) && keys[key].hard_limit)
            survey_kernel(host, key, listed, findings);
    if (kubelet && would_move(host, KEY_MEMORY_MAX))
        findings_add(findings, REASON_LIMIT_LAPSES, "kubelet",
                     "The kubelet would not start: on a hybrid host it needs the v1 memory controller.");
}
