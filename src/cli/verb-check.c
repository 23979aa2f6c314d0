#include <stdio.h>

#include "base/finding.h"
#include "cli/json.h"
#include "cli/load-policy.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "config/value.h"
#include "disk/location.h"
#include "disk/udev.h"
#include "host/detect.h"

/* Only a note: the config may be meant for a whole fleet. */
static void check_disk_sections(const Policy *policy, GPtrArray *findings) {
    g_autoptr(GPtrArray) disks = NULL;
    if (disk_list(&disks) < 0 || disks->len == 0)
        return;

    FOREACH (const Section, section, policy->disks) {
        bool matched = section->origin.layer == LAYER_DEFAULT;
        FOREACH (const Disk, disk, disks)
            matched = matched || disk_matches(disk, section);

        g_autofree char *origin = origin_format(section->origin);
        if (!matched)
            findings_add(findings, REASON_MATCHES_NO_DISK, NULL, "[Disk %s] (%s) matches no disk on this host",
                         section->name, origin)
                ->severity = SEVERITY_NOTE;
    }
}

static GVariant *describe_section(const Section *section) {
    g_autoptr(GPtrArray) settings = dict_list_new();

    FOREACH (const Setting, setting, section->settings) {
        g_autofree char *value = value_format(setting);
        Dict entry = DICT_INIT;
        dict_put_string(&entry, "key", keys[setting->key].name);
        dict_put_string(&entry, "wanted", value);
        dict_put_origin(&entry, setting);
        g_ptr_array_add(settings, dict_end(&entry));
    }

    Dict description = DICT_INIT;
    dict_put_string(&description, "Name", section->name);
    dict_put_list(&description, "Settings", settings);
    return dict_end(&description);
}

static void print_json(const Policy *policy, const GPtrArray *findings) {
    g_autoptr(GPtrArray) slices = dict_list_new(), disks = dict_list_new();
    g_autoptr(GPtrArray) general = policy ? policy_general_sections(policy) : NULL;

    FOREACH (const Section, slice, policy_targets(policy))
        g_ptr_array_add(slices, describe_section(slice));
    FOREACH (const Section, section, policy ? policy->disks : NULL)
        g_ptr_array_add(disks, describe_section(section));

    Dict root = DICT_INIT;
    dict_put_boolean(&root, "Valid", policy != NULL);
    dict_put_findings(&root, "Findings", findings);
    dict_put_list(&root, "Slices", slices);
    dict_put_list(&root, "DiskSections", disks);
    FOREACH (const Section, section, general) {
        g_autoptr(GVariant) description = describe_section(section);
        dict_put(&root, section_type_word(section->type), description);
    }
    g_autoptr(GVariant) value = dict_end(&root);
    json_print(value);
}

int verb_check(const Invocation *invocation) {
    g_auto(Host) host = {0};
    g_autoptr(Locations) locations = locations_new();
    g_autoptr(GPtrArray) findings = findings_new();

    host_probe(&host);
    g_autoptr(Config) config = load_config(invocation->arguments, findings);
    g_autoptr(Policy) policy = check_config(config, &host, locations, findings);
    if (policy)
        check_disk_sections(policy, findings);

    if (invocation->json)
        print_json(policy, findings);
    else {
        g_autofree char *text = policy ? policy_print(policy) : g_strdup("");
        fputs(text, stdout);
        complain_of(findings);
    }
    return policy ? EXIT_SUCCESS : EXIT_FAILURE;
}
