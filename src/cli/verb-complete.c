/* For the shells' completion scripts. Given the words up to the cursor, it prints the candidates for the last, and
 * ":files" or ":directories" where the shell should add its own. It needs no daemon, and never complains. */

#include <stdio.h>

#include "base/files.h"
#include "base/finding.h"
#include "base/text.h"
#include "cli/options.h"
#include "disk/udev.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/roster.h"

typedef struct Completion {
    const char *typed;
    const Verb *verb;
    GHashTable *candidates;
} Completion;

static void offer(const Completion *c, const char *prefix, const char *name, const char *suffix) {
    g_autofree char *candidate = g_strconcat(prefix, name, suffix, NULL);
    if (g_str_has_prefix(candidate, c->typed) && text_is_printable(candidate))
        g_hash_table_add(c->candidates, g_steal_pointer(&candidate));
}

static void offer_running(const Completion *c, const char *type) {
    g_auto(Host) host = {0};

    host_probe(&host);
    g_autoptr(GPtrArray) cgroups = cgroup_list(host.unit_root);
    FOREACH (const char, cgroup, cgroups)
        if (cgroup_is_system_unit(cgroup) && g_str_has_suffix(cgroup, type))
            offer(c, "", cgroup_unit(cgroup), "");
}

static void offer_containers(const Completion *c) {
    g_auto(Host) host = {0};

    host_probe(&host);
    g_autoptr(Roster) roster = roster_scan(&host);
    FOREACH_VALUE (const Resident, resident, roster)
        if (resident->container)
            offer(c, "", resident->container, "");
}

static void offer_targets(const Completion *c, bool only_slices) {
    g_auto(Host) host = {0};
    host_probe_memory(&host);
    g_autoptr(Policy) policy = policy_load_quietly(&host);
    FOREACH (const Section, target, only_slices ? policy_slices(policy) : policy_targets(policy))
        if (!streq(c->verb->name, "explain") &&
            (!streq(c->verb->name, "unprotect") || settings_find(target->settings, KEY_PROTECT)))
            offer(c, "", target->name, "");
    if (!string_in(c->verb->name, STRINGS("set", "protect", "background", "assign", "pressure", "explain", "incidents",
                                          "freeze", "thaw")))
        return;
    offer_running(c, only_slices ? ".slice" : "");
    if (!only_slices)
        offer_containers(c);
}

static void offer_installed_services(const Completion *c) {
    FOREACH_STRING (directory, STRINGS("/etc/systemd/system", "/usr/lib/systemd/system")) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names)
            if (g_str_has_suffix(name, ".service"))
                offer(c, "", name, "");
    }
}

static void offer_disks(const Completion *c) {
    g_autoptr(GPtrArray) disks = NULL;

    disk_list(&disks);
    FOREACH (const Disk, disk, disks) {
        if (disk->size == 0)
            continue;
        offer(c, "", *c->typed == '/' ? disk->node : disk->name, "");
        FOREACH (const char, link, g_str_has_prefix(c->typed, "/dev/disk") ? disk->links : NULL)
            offer(c, "", link, "");
    }
}

static void offer_keys(const Completion *c, bool with_value) {
    SectionType section = g_str_has_prefix(c->verb->synopsis, "DISK") ? SECTION_DISK : SECTION_TARGET;

    for (KeyId key = 0; key < N_KEYS; key++) {
        if (key_section(key) != section || key_is_match(key))
            continue;
        if (!strchr(c->typed, '='))
            offer(c, "", keys[key].name, with_value ? "=" : "");
        for (size_t i = 0; strchr(c->typed, '=') && i < G_N_ELEMENTS(keys[key].choices) && keys[key].choices[i]; i++)
            offer(c, keys[key].name, "=", keys[key].choices[i]);
    }
}

static void offer_options(const Completion *c) {
    for (const Option *option = options; option->name; option++) {
        g_autofree char *name = g_strconcat("--", option->name, option->value ? "=" : "", NULL);
        if (!option_applies(option, c->verb))
            continue;
        if (!strchr(c->typed, '='))
            offer(c, "", name, "");
        FOREACH_STRING (choice, strchr(c->typed, '=') ? option->choices : NULL)
            offer(c, name, choice, "");
    }
}

static void offer_argument(const Completion *c, const char *placeholder) {
    if (strstr(placeholder, "SLICE") || strstr(placeholder, "TARGET"))
        offer_targets(c, strstr(placeholder, "SLICE"));
    FOREACH_STRING (mode, strstr(placeholder, "MODE") ? keys[KEY_MODE].choices : NULL)
        offer(c, "", mode, "");
    if (strstr(placeholder, "DISK"))
        offer_disks(c);
    if (strstr(placeholder, "KEY"))
        offer_keys(c, strchr(placeholder, '='));
    if (strstr(placeholder, "UNIT")) {
        offer_running(c, ".service");
        offer_installed_services(c);
    }
    if (strstr(placeholder, "DIR"))
        puts(":directories");
    if (strstr(placeholder, "FILE") || strstr(placeholder, "PATH") || strstr(placeholder, "COMMAND") ||
        streq(placeholder, "[--]"))
        puts(":files");
}

/* A placeholder that repeats stays possible after its own place. */
static void offer_arguments(const Completion *c, unsigned position) {
    g_auto(GStrv) placeholders = text_split(c->verb->synopsis, " ");
    bool repeated = false;

    for (unsigned i = 0; placeholders[i] && i <= position; i++) {
        repeated = repeated || strstr(placeholders[i], "...");
        if (i == position || repeated)
            offer_argument(c, placeholders[i]);
    }
}

static bool awaits_value(const char *word) {
    for (const Option *option = options; option->name; option++)
        if (option->value && word[0] == '-' &&
            (word[1] == '-' ? streq(word + 2, option->name) : word[1] && word[1] == option->letter && !word[2]))
            return true;
    return false;
}

int verb_complete(const Invocation *invocation) {
    g_autoptr(GHashTable) candidates = string_set_new();
    Completion c = {invocation->arguments[invocation->count - 1], &verbs[0], candidates};
    unsigned words = 0, i = 0;

    for (; i + 1 < invocation->count && c.verb; i++) {
        const char *word = invocation->arguments[i];
        if (awaits_value(word))
            i++;
        else if (*word != '-' && words++ == 0)
            c.verb = verb_find(word);
    }
    if (!c.verb || i == invocation->count)
        return EXIT_SUCCESS;

    if (*c.typed == '-')
        offer_options(&c);
    else if (words > 0)
        offer_arguments(&c, words - 1);
    else
        for (const Verb *verb = verbs; verb->summary; verb++)
            offer(&c, "", verb->name, "");

    g_autoptr(GPtrArray) sorted = sorted_keys(candidates);
    FOREACH (const char, candidate, sorted)
        puts(candidate);
    return EXIT_SUCCESS;
}
