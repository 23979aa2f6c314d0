#include "base/files.h"
#include "base/finding.h"
#include "base/program.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/migrate/survey.h"
#include "config/syntax.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "host/mounts.h"
#include "unit/unit-files.h"

#define VERSION_PATIENCE_SECONDS 10

/* The first release that runs on a unified hierarchy. */
static const struct {
    const char *program, *version;
} runtimes[] = {
    {"dockerd", "20.10"}, {"containerd", "1.4"}, {"runc", "1.0"},      {"podman", "2.0"},
    {"crio", "1.20"},     {"kubelet", "1.25"},   {"lxc-start", "4.0"}, {"libvirtd", "5.5"},
};

static char *first_match(const char *pattern, const char *text) {
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

static bool is_too_old(const char *program, const char *version, const char *needed) {
    /* runc had nearly a hundred candidates for 1.0. */
    if (streq(program, "runc") && strstr(version, "rc") && g_str_has_prefix(version, "1.0.0"))
        return strverscmp(strstr(version, "rc"), "rc91") < 0;
    return strverscmp(version, needed) < 0;
}

static void survey_runtime(const char *program, const char *needed, GPtrArray *findings) {
    g_autofree char *path = program_find(program), *output = NULL;
    if (!path)
        return;

    program_run(STRINGS(path, "--version"), VERSION_PATIENCE_SECONDS, &output, NULL);
    g_autofree char *printable = text_printable(output ? g_strdelimit(output, "\n", ' ') : "");
    g_autofree char *version = first_match("[0-9]+\\.[0-9]+(\\.[0-9]+)?([-~]rc[0-9]+)?", printable);
    if (!version)
        findings_add(findings, REASON_OLD_RUNTIME, program,
                     "%s does not tell its version. On cgroup v2 it needs to be %s or later.", program, needed);
    else if (is_too_old(program, version, needed))
        findings_add(findings, REASON_OLD_RUNTIME, program,
                     "%s %s does not run on cgroup v2. Upgrade it to %s or later first.", program, version, needed);
}

/* The v2 name of a deprecated key, or NULL. A weight's default changes from *ret_default to 100. */
static char *modern_name(const char *name, uint64_t *ret_default) {
    const char *plain = g_str_has_prefix(name, "Startup") ? name + strlen("Startup") : name;

    *ret_default = streq(plain, "CPUShares") ? 1024 : g_str_has_suffix(plain, "Weight") ? 500 : 0;
    if (streq(name, "BlockIOAccounting"))
        return g_strdup("IOAccounting");
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (streq(plain, keys[key].legacy_name))
            return g_strconcat(plain == name ? "" : "Startup", keys[key].name, NULL);
    return NULL;
}

/* The weight is the last word; a device may precede it. */
static char *modern_value(const char *value, uint64_t old_default) {
    const char *blank = strrchr(value, ' '), *number = blank ? blank + 1 : value;
    uint64_t weight;

    if (old_default == 0 || parse_count(number, &weight, NULL) < 0)
        return g_strdup(value);
    return g_strdup_printf("%.*s%" PRIu64, (int)(number - value), value,
                           CLAMP(MIN(weight, UINT32_MAX) * 100 / old_default, 1, 10000));
}

static void survey_unit_file(const char *path, GPtrArray *findings) {
    g_autoptr(GPtrArray) lines = unit_file_read(path, NULL);

    FOREACH (const Line, line, lines) {
        uint64_t old_default;
        g_autofree char *name = modern_name(line->name, &old_default), *printable = text_printable(line->value);
        g_autofree char *mount = first_match(CGROUP_MOUNT "/(blkio|cpu|cpuacct|cpuset|devices|freezer|memory|net_cls|"
                                                          "net_prio|pids|systemd|unified)(?![._a-z-])",
                                             printable);
        g_autofree char *value = modern_value(line->value, old_default);

        if (name && *line->value)
            findings_add(findings, REASON_V1_SETTING, path,
                         "%s:%u: %s=%s is a v1 setting, which systemd is phasing out. Write %s=%s.", path, line->number,
                         line->name, line->value, name, value);
        if (mount)
            findings_add(findings, REASON_V1_USER, path, "%s:%u: %s= uses %s, which will be gone.", path, line->number,
                         line->name, mount);
    }
}

/* A table from each cgroup that is no unit to the hierarchies that it is in. */
static void gather_strangers(const char *mount, GHashTable *strangers) {
    g_autoptr(GPtrArray) names = cgroup_children(mount);

    FOREACH (const char, name, names) {
        if (string_in(strrchr(name, '.'), STRINGS(".slice", ".scope", ".service", ".mount", ".socket", ".swap")))
            continue;
        const char *earlier = g_hash_table_lookup(strangers, name);
        g_hash_table_insert(strangers, g_strdup(name),
                            earlier ? g_strjoin(" ", earlier, path_name(mount), NULL) : g_strdup(path_name(mount)));
    }
}

static void survey_mounts(GPtrArray *findings) {
    g_autoptr(MountTable) table = mounts_load();
    g_autoptr(GHashTable) strangers = string_table_new();

    FOREACH (Mount, mount, table->mounts) {
        const char *target = mount->target;
        if (!streq(mount->type, "cgroup"))
            continue;
        if (path_is_within(target, CGROUP_MOUNT))
            gather_strangers(target, strangers);
        else
            findings_add(findings, REASON_V1_USER, target,
                         "%s is a v1 mount that systemd has not made. Whatever uses it needs v2 support.", target);
    }

    g_autoptr(GPtrArray) names = sorted_keys(strangers);
    FOREACH (const char, name, names)
        findings_add(findings, REASON_V1_USER, name,
                     "Something other than systemd has made the v1 cgroup /%s (in %s). It needs v2 support.", name,
                     (char *)g_hash_table_lookup(strangers, name));
}

void survey_for_unified(const Host *host, GPtrArray *findings) {
    if (host->mode == CGROUP_UNIFIED)
        return;

    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        survey_runtime(runtimes[i].program, runtimes[i].version, findings);

    g_autoptr(GPtrArray) files = unit_files_list();
    FOREACH (const char, path, files)
        /* It does nothing on a unified host. */
        if (!streq(path_name(path), "sliced-recursiveprot.service"))
            survey_unit_file(path, findings);
    survey_mounts(findings);
}
