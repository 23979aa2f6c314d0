#include <stdio.h>

#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/doctor/explanation.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "config/names.h"
#include "config/target.h"
#include "config/value.h"
#include "host/cgroup-tree.h"
#include "unit/unit-files.h"

/* Parents come first, so the system's unit is found before a user's of the same name. */
static char *find_unit(const GPtrArray *cgroups, const char *unit) {
    FOREACH (const char, cgroup, cgroups)
        if (streq(cgroup_unit(cgroup), unit) || streq(cgroup, unit))
            return g_strdup(cgroup);
    return NULL;
}

static void complain_of_absence(const GPtrArray *cgroups, const char *name, const char *service) {
    g_autofree char *instances = service ? service_instance_glob(service) : NULL;

    FOREACH (const char, cgroup, instances ? cgroups : NULL)
        if (text_matches_any(cgroup_unit(cgroup), STRINGS(instances))) {
            log_error("%s has no processes; did you mean %s?", name, cgroup_unit(cgroup));
            return;
        }
    log_error("%s is not running, so it has no cgroup. Name a running unit, a slice, container:NAME or a PID.", name);
}

/* For what is not the name of one unit. */
static char *find_target(const Bindings *bindings, const char *name) {
    g_autofree char *target = NULL, *error = NULL;
    char *cgroup = NULL;

    if (target_parse(name, &target, &error) < 0 || bindings_find_place(bindings, target, &cgroup, &error) < 0)
        log_error("%s", error);
    return cgroup;
}

static char *find_cgroup(const Inventory *inventory, const char *name) {
    const Host *host = &inventory->host;

    if (!target_is_slice(name) && !target_names_a_unit(name))
        return find_target(inventory->bindings, name);
    if (*name && !name[strspn(name, G_CSET_DIGITS)]) {
        char *cgroup = cgroup_of_process(name);
        if (!cgroup)
            log_error("There is no process %s.", name);
        return cgroup;
    }

    g_autoptr(GPtrArray) cgroups = cgroup_list(host->unit_root);
    g_autofree char *service = NULL, *slice = NULL;
    g_autofree char *canonical = service_name_parse(name, &service, NULL) < 0 ? NULL : service_canonical_name(service);
    slice_name_parse(name, &slice, NULL);

    char *cgroup = find_unit(cgroups, name);
    if (!cgroup && canonical)
        cgroup = find_unit(cgroups, canonical);
    if (!cgroup && slice)
        cgroup = find_unit(cgroups, slice);
    if (!cgroup)
        complain_of_absence(cgroups, name, service);
    return cgroup;
}

static void show_remark(GVariant *entry) {
    if (*dict_string(entry, "message"))
        printf(_("    but %s\n"), dict_string(entry, "message"));
}

static void show_share(const Inventory *inventory, GVariant *share, const char *cgroup) {
    g_autoptr(GPtrArray) levels = dict_list(share, "levels");
    double percent;

    if (!g_variant_lookup(share, "percent", "d", &percent)) {
        printf(_("  %s: NOT enforced: %s\n"), dict_string(share, "disk"), dict_string(share, "message"));
        return;
    }
    printf(_("  %s: %.1f%%, enforced by %s\n"), dict_string(share, "disk"), percent,
           streq(dict_string(share, "enforced-by"), "bfq") ? "BFQ" : "IOCost");
    FOREACH (GVariant, level, levels)
        printf(_("    %s has the weight %" PRIu64 " of %" PRIu64 "\n"),
               inventory_title(inventory, dict_string(level, "cgroup")), dict_number(level, "weight"),
               dict_number(level, "total"));
    if (!streq(dict_string(share, "group"), cgroup))
        printf(_("    all of %s shares that as one group: the io controller is off below it\n"),
               inventory_title(inventory, dict_string(share, "group")));
    show_remark(share);
}

static void show_limits(const Inventory *inventory, GVariant *explanation, const char *list, const char *heading) {
    g_autoptr(GPtrArray) limits = dict_list(explanation, list);

    paragraph();
    printf(limits->len > 0 ? _("%s:\n") : _("%s: none\n"), heading);
    FOREACH (GVariant, limit, limits) {
        const char *disk = dict_string(limit, "disk");
        KeyId key = 0;
        key_find(SECTION_TARGET, dict_string(limit, "key"), &key, NULL);
        g_autofree char *value = value_describe_number(key, dict_number(limit, "value"));
        printf(_("  %s%s%s=%s, enforced by %s of %s\n"), disk, *disk ? ": " : "", keys[key].name, value,
               dict_string(limit, "enforced-by"), inventory_title(inventory, dict_string(limit, "cgroup")));
    }
}

static void show_protection(const Inventory *inventory, GVariant *protection) {
    g_autofree char *size = format_size(dict_number(protection, "effective"), SIZE_BINARY);
    bool shared = dict_boolean(protection, "shared");

    if (!streq(dict_string(protection, "state"), "enforced")) {
        printf(_("  %s: none: %s\n"), dict_string(protection, "key"), dict_string(protection, "message"));
        return;
    }
    printf(shared ? _("  %s: up to %s, enforced by %s of %s, whose units share it by use\n")
                  : _("  %s: %s, enforced by %s of %s\n"),
           dict_string(protection, "key"), size, dict_string(protection, "enforced-by"),
           inventory_title(inventory, dict_string(protection, "set-by")));
    show_remark(protection);
}

static void show_explanation(const Inventory *inventory, GVariant *explanation) {
    g_autoptr(GVariant) io = g_variant_lookup_value(explanation, "IO", NULL),
                        rank = g_variant_lookup_value(explanation, "Rank", NULL);
    g_autoptr(GPtrArray) shares = dict_list(explanation, "Shares"), protections = dict_list(explanation, "Protection");
    const char *cgroup = dict_string(explanation, "ControlGroup"), *chain = dict_string(io, "chain");
    const Fields fields = {stdout, .width = 9};

    paragraph();
    if (*dict_string(explanation, "Container"))
        print_field(fields, N_("Name:"), "%s", inventory_title(inventory, cgroup));
    /* TRANSLATORS: This label, "Name:", "Rank:", "Path:" and "I/O:" have 8 columns. */
    print_field(fields, N_("Cgroup:"), "%s", cgroup);
    print_field(fields, N_("Rank:"), N_("%s, as %s"), dict_string(rank, "rank"), dict_string(rank, "message"));
    if (*dict_string(io, "path"))
        print_field(fields, N_("Path:"), *chain ? N_("%s is on %s") : "%s%s", dict_string(io, "path"), chain);
    if (*dict_string(io, "message"))
        print_field(fields, N_("I/O:"), "%s", dict_string(io, "message"));

    if (streq(dict_string(io, "state"), "enforced")) {
        paragraph();
        puts(_("Share of each disk, while everything that runs wants all of it:"));
        FOREACH (GVariant, share, shares)
            show_share(inventory, share, cgroup);
        show_limits(inventory, explanation, "Caps", _("Caps"));
    }
    paragraph();
    puts(_("Memory protection:"));
    FOREACH (GVariant, protection, protections)
        show_protection(inventory, protection);
    show_limits(inventory, explanation, "MemoryLimits", _("Memory limits"));
}

int verb_explain(const Invocation *invocation) {
    const char *given = invocation->arguments[1];
    g_autofree char *absolute = given ? g_canonicalize_filename(given, NULL) : NULL, *path = NULL;
    g_auto(Inventory) inventory = {0};

    int r = given ? path_canonical(absolute, &path) : 0;
    if (r < 0) {
        log_error("%s: %s", given, g_strerror(-r));
        return EXIT_FAILURE;
    }
    inventory_take(&inventory);
    if (!inventory.host.unit_root) {
        log_error("systemd's cgroup hierarchy is not mounted.");
        return EXIT_FAILURE;
    }
    g_autofree char *cgroup = find_cgroup(&inventory, invocation->arguments[0]);
    if (!cgroup)
        return EXIT_FAILURE;

    g_autoptr(GVariant) explanation = explanation_new(&inventory, cgroup, path);
    if (invocation->json)
        json_print(explanation);
    else
        show_explanation(&inventory, explanation);
    return EXIT_SUCCESS;
}
