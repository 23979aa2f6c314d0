/* Protection that does not count, swap, and who ends a leak. */

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/doctor/context.h"
#include "config/names.h"
#include "config/syntax.h"
#include "config/target.h"
#include "config/value.h"
#include "disk/locate.h"
#include "disk/location.h"
#include "host/cgroup-tree.h"
#include "host/swap.h"
#include "unit/attributes.h"
#include "unit/protection.h"
#include "unit/unit-files.h"

#define ENOUGH_SWAPPINESS 60

static const char *size(Context *context, uint64_t bytes) {
    return keep(context, format_size(bytes, SIZE_BINARY));
}

static uint64_t read_protection(const Context *context, const char *cgroup, KeyId key) {
    g_autofree char *directory = g_strconcat(context->host->cgroup_root, cgroup, NULL);
    return cgroup_read_limit(directory, keys[key].kernel_file, 0);
}

static const char *command_to_set(Context *context, const char *unit, KeyId key, uint64_t bytes) {
    const char *value = keep(context, value_format_number(key, bytes));

    if (target_is_slice(unit))
        return verbatim(context, "slicectl set %s %s=%s", shell_word(context, unit), keys[key].name, value);
    return verbatim(context, "%s=%s", context_command_to_set(context, unit, keys[key].name), value);
}

/* systemd-oomd ships with a protection that is void under the slices of a stock host. Our defaults already give it what
 * they can, so it is not reported. */
static bool is_shipped_for_host_critical(const Context *context, const char *unit, KeyId key) {
    bool placed = false, shipped = false;

    FOREACH (const Setting, setting, policy_settings(context->inventory.policy, HOSTCRITICAL_SLICE))
        placed = placed || (setting->origin.layer == LAYER_DEFAULT && streq(setting->item, unit));

    g_autofree char *file = placed ? service_find_file(unit) : NULL;
    g_autoptr(GPtrArray) lines = file && unit_file_is_provided(file) ? unit_file_read(file, "Service") : NULL;
    FOREACH (const Line, line, lines)
        shipped = shipped || streq(line->name, keys[key].name);
    return shipped;
}

static void check_void(Context *context, const char *cgroup, KeyId key) {
    uint64_t wanted = read_protection(context, cgroup, key);
    if (wanted == 0 || is_shipped_for_host_critical(context, cgroup_unit(cgroup), key))
        return;

    g_autoptr(GArray) levels = cgroup_memory_levels(context->host, cgroup);
    Protection protection = protection_effective(levels, key);
    const char *unit = cgroup_unit(cgroup);
    if (!protection.limited_by || streq(protection.limited_by, unit))
        return;

    /* The top slice's unclaimed protection may still reach it. */
    bool uncertain = context->host->recursive_protection && protection.limiting_key == key &&
                     memory_level_value(&g_array_index(levels, MemoryLevel, levels->len - 1), key) >= wanted;
    /* A hard limit is there on purpose. */
    const char *fix = protection.limiting_key == KEY_MEMORY_MAX
                          ? command_to_set(context, unit, key, protection.effective)
                          : command_to_set(context, protection.limited_by, key, wanted);
    const char *cause = keep(context, protection_explain(&protection, wanted));
    const char *evidence =
        say(context, "%s has %s of %s; %s has %s of %s", unit, keys[key].kernel_file, size(context, wanted),
            protection.limited_by, keys[protection.limiting_key].kernel_file, size(context, protection.effective));
    diagnose(context, &(Diagnosis){uncertain ? SEVERITY_NOTE : SEVERITY_WARNING, "limited-by-ancestor", cgroup,
                                   say(context, "The %s of %s: %s.", keys[key].name, unit, cause), evidence, fix});
}

/* The parent is "" for the root, where the kernel scales nothing down. */
static void check_sum(Context *context, const char *parent, KeyId key, uint64_t room) {
    g_autofree char *directory = g_strconcat(context->host->cgroup_root, parent, NULL);
    g_autoptr(GPtrArray) children = room > 0 ? cgroup_children(directory) : NULL, terms = g_ptr_array_new();
    const char *largest = NULL;
    uint64_t sum = 0, most = 0;

    FOREACH (const char, child, children) {
        g_autofree char *cgroup = g_strconcat(parent, "/", child, NULL);
        uint64_t bytes = read_protection(context, cgroup, key);
        if (bytes > 0)
            g_ptr_array_add(terms, (char *)verbatim(context, "%s %s", cgroup_unit(child), size(context, bytes)));
        largest = bytes > most ? keep(context, g_strdup(cgroup_unit(cgroup))) : largest;
        most = MAX(most, bytes);
        sum = add_saturating(sum, bytes);
    }
    /* One child alone is limited by its ancestor. */
    if (sum <= room || (*parent && terms->len < 2))
        return;

    uint64_t others = MIN(sum - most, room);
    diagnose(context,
             &(Diagnosis){key == KEY_MEMORY_MIN && !*parent ? SEVERITY_ERROR : SEVERITY_WARNING,
                          "protection-overcommitted", parent,
                          say(context, "%s adds up to %s, more than the %s of %s.", keys[key].name, size(context, sum),
                              size(context, room), *parent ? cgroup_unit(parent) : _("RAM outside huge pages")),
                          keep(context, text_join(terms, ", ")), command_to_set(context, largest, key, room - others)});
}

static void check_protection(Context *context) {
    const Host *host = context->host;

    for (KeyId key = KEY_MEMORY_MIN; key <= KEY_MEMORY_LOW; key++) {
        check_sum(context, "", key, host->ram - MIN(host->huge_pages, host->ram));
        FOREACH (const char, cgroup, context->cgroups) {
            if (cgroup_is_system_unit(cgroup))
                check_void(context, cgroup, key);
            if (cgroup_is_system_unit(cgroup) && g_str_has_suffix(cgroup, ".slice"))
                check_sum(context, cgroup, key, read_protection(context, cgroup, key));
        }
    }
}

static void check_swap_area(Context *context, const char *path) {
    g_autoptr(Location) location = locate_path(path);
    const GPtrArray *beneath = location->disks;

    FOREACH (const BlockDevice, disk, beneath) {
        GVariant *report = reports_find(context->inventory.reports, disk->name);
        /* zram needs no disk. */
        if (streq(dict_string(report, "WeightControl"), "none") && !g_str_has_prefix(disk->name, "zram"))
            diagnose(
                context,
                &(Diagnosis){
                    SEVERITY_WARNING, "swap-uncontrolled", path,
                    say(context, "A leak can flood %s by swapping, and nothing slows it down.", disk->name),
                    say(context, "the swap area %s lies on %s, where weights are not enforced", path, location->chain),
                    say(context, "get IOCost on %s, or move the swap to a disk that has it", disk->name)});
    }
}

/* Swap that defeats the protection is a gap. This is the advice for swap that only could be better. */
static void check_swap(Context *context) {
    g_autoptr(GPtrArray) areas = swap_list_areas();
    uint64_t swappiness = attribute_number("/proc/sys/vm", "swappiness", ENOUGH_SWAPPINESS);
    const char *more = keep(context, advise_more_swap(context->host));

    FOREACH (const SwapArea, area, policy_observes(context->inventory.policy) ? NULL : areas)
        check_swap_area(context, keep(context, g_strdup(area->path)));

    if (more && !gaps_contain(context->gaps, REASON_SWAP_SMALL) && !gaps_contain(context->gaps, REASON_MEMORY_LOW_WEAK))
        diagnose(context, &(Diagnosis){SEVERITY_NOTE, "swap-small", NULL,
                                       _("A leak soon fills this little swap, and then meets the OOM killer."),
                                       say(context, "/proc/swaps has %s, under 30%% of the %s of RAM",
                                           size(context, swap_total()), size(context, context->host->ram)),
                                       more});
    if (areas->len > 0 && swappiness > 0 && swappiness < ENOUGH_SWAPPINESS)
        diagnose(context, &(Diagnosis){SEVERITY_NOTE, "swappiness-low", NULL,
                                       _("The kernel drops the page cache rather than swap out a leak."),
                                       say(context, "vm.swappiness is %" PRIu64, swappiness),
                                       _("sysctl vm.swappiness=60, and the same in /etc/sysctl.d")});
}

static void check_oom_killers(Context *context) {
    g_autoptr(GPtrArray) running = g_ptr_array_new();

    FOREACH_STRING (unit, STRINGS("systemd-oomd.service", "oomd.service", "earlyoom.service", "nohang.service"))
        if (context_unit_runs(context, unit))
            g_ptr_array_add(running, (char *)unit);
    if (running->len > 1)
        diagnose(
            context,
            &(Diagnosis){SEVERITY_WARNING, "oom-killers-compete", NULL,
                         _("Several OOM killers are at work, and one shortage can cost a victim for each."),
                         say(context, "running: %s", keep(context, text_join(running, ", "))),
                         verbatim(context, "systemctl disable --now %s", (char *)running->pdata[running->len - 1])});
}

void check_memory(Context *context) {
    if (context->host->homes[CONTROLLER_MEMORY] == HOME_V2)
        check_protection(context);
    check_swap(context);
    check_oom_killers(context);
}
