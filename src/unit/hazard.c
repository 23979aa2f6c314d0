#include "unit/hazard.h"

#include "base/text.h"
#include "config/names.h"
#include "config/section.h"
#include "config/target.h"

/* The least under which sshd, the bus and the journal let someone log in within seconds. */
#define LEAST_MEMORY (UINT64_C(64) << 20)
#define LEAST_BYTES_PER_SEC 1000000
#define LEAST_IOPS 50
#define LEAST_CPU (10 * ONE_PERCENT)
#define LEAST_SAFE_WEIGHT 5
#define ROOM_FOR_A_LOGIN (UINT64_C(32) << 20)

#define BLOCK_BYTES 4096

static const struct {
    const char *title;
    const char *units[5];
} lifelines[N_LIFELINES] = {
    [LIFELINE_LOGINS] = {N_("login shells"), {"session-*.scope", "systemd-logind.service"}},
    [LIFELINE_SLICED] = {"sliced", {"sliced.service"}},
    [LIFELINE_JOURNAL] = {N_("the journal"), {"systemd-journald.service"}},
    [LIFELINE_BUS] = {N_("the system bus"), {"dbus.service", "dbus-broker.service"}},
    [LIFELINE_SSH] = {"SSH", {"ssh.service", "sshd.service", "ssh@*.service", "sshd@*.service"}},
};

Lifeline lifeline_of(const char *unit) {
    Lifeline lifeline = N_LIFELINES - 1;
    while (lifeline > LIFELINE_NONE && !text_matches_any(unit, lifelines[lifeline].units))
        lifeline--;
    return lifeline;
}

bool unit_holds_shells(const char *unit) {
    return text_matches_any(unit, STRINGS("session-*.scope", "user@*.service"));
}

bool unit_is_vital(const char *unit) {
    return lifeline_of(unit) > LIFELINE_LOGINS ||
           string_in(unit, STRINGS(INIT_SCOPE, "systemd-logind.service", "polkit.service"));
}

static Lifeline lifeline_to_come(const Policy *policy, const char *slice) {
    if (!target_is_slice(slice))
        return lifeline_of(slice);
    Lifeline found =
        text_matches_any(slice, STRINGS("user.slice", "user-[0-9]*.slice")) ? LIFELINE_LOGINS : LIFELINE_NONE;
    bool ssh_is_assigned = false;

    FOREACH (const Section, section, policy_slices(policy))
        FOREACH (const Setting, setting, section->settings) {
            Lifeline lifeline = setting->key == KEY_UNITS ? lifeline_of(setting->item) : LIFELINE_NONE;
            ssh_is_assigned = ssh_is_assigned || lifeline == LIFELINE_SSH;
            if (lifeline > found && slice_is_within(section->name, slice))
                found = lifeline;
        }
    return policy && !ssh_is_assigned && streq(slice, "system.slice") ? LIFELINE_SSH : found;
}

static bool asks_oomd_to_kill(const Setting *setting) {
    return (setting->key == KEY_OOM_SWAP || setting->key == KEY_OOM_PRESSURE) && setting->number != 0;
}

bool setting_starves(const Setting *setting, const Host *host) {
    switch (setting->key) {
    case KEY_MEMORY_HIGH:
    case KEY_MEMORY_MAX:
        return host->ram > 0 && setting_number(setting, host->ram) < LEAST_MEMORY;
    case KEY_IO_READ_BANDWIDTH_MAX:
    case KEY_IO_WRITE_BANDWIDTH_MAX:
        return setting->number < LEAST_BYTES_PER_SEC;
    case KEY_IO_READ_IOPS_MAX:
    case KEY_IO_WRITE_IOPS_MAX:
        return setting->number < LEAST_IOPS;
    case KEY_CPU_QUOTA:
        return setting->number < LEAST_CPU;
    case KEY_IO_WEIGHT:
    case KEY_IO_DEVICE_WEIGHT:
    case KEY_CPU_WEIGHT:
        return setting->number < LEAST_SAFE_WEIGHT;
    default:
        return asks_oomd_to_kill(setting);
    }
}

static const char *const system_directories[] = {"/", "/var", "/home", NULL};

static bool shares_a_disk_with_the_system(const Locations *locations, const char *path) {
    FOREACH_STRING (directory, system_directories)
        FOREACH (const BlockDevice, disk, locations_find_disks(locations, path))
            if (block_devices_contain(locations_find_disks(locations, directory), disk->number))
                return true;
    return false;
}

void settings_list_paths(const GPtrArray *settings, const Host *host, GHashTable *paths) {
    FOREACH (const Setting, setting, settings) {
        if (!keys[setting->key].per_device || !setting->item)
            continue;
        string_set_add(paths, setting->item);
        FOREACH_STRING (directory, setting_starves(setting, host) ? system_directories : NULL)
            string_set_add(paths, directory);
    }
}

void sections_list_paths(const GPtrArray *sections, const Host *host, GHashTable *paths) {
    FOREACH (const Section, section, sections)
        settings_list_paths(section->settings, host, paths);
}

bool hazard_awaits_paths(const UnitInput *input, const Setting *setting, Lifeline running) {
    if (!keys[setting->key].per_device || !setting_starves(setting, input->host) ||
        (running == LIFELINE_NONE && lifeline_to_come(input->policy, input->name) == LIFELINE_NONE))
        return false;

    FOREACH_STRING (directory, system_directories)
        if (!locations_find(input->locations, directory))
            return true;
    return false;
}

static bool limits_the_host(const char *slice, const Setting *setting) {
    return target_is_slice(slice) && keys[setting->key].hard_limit &&
           (setting->share > 0 || setting->number != UNLIMITED) &&
           (streq(slice, ROOT_SLICE) || streq(slice, INIT_SCOPE) || slice_is_within(slice, HOSTCRITICAL_SLICE));
}

char *hazard_describe(const UnitInput *input, const Setting *setting, Lifeline running) {
    if (setting->key == KEY_ON_PRESSURE && setting->number != ON_PRESSURE_NONE &&
        (unit_is_vital(input->name) || unit_holds_shells(input->name) || streq(input->name, HOSTCRITICAL_SLICE)))
        return g_strdup(_("would stop what keeps the host reachable"));
    if (setting->forced)
        return NULL;
    if (limits_the_host(input->name, setting))
        return g_strdup(_("is a hard limit on what keeps the host reachable"));
    /* Others wait for its writes too, through the file system's journal. */
    if (keys[setting->key].kind == VALUE_BANDWIDTH && setting->number < BLOCK_BYTES)
        return g_strdup(_("is less than one block a second, which can stop a file system (is a unit missing?)"));

    /* The root takes only the ManagedOOM keys, and is where systemd-oomd's manual puts them. */
    if (!setting_starves(setting, input->host) || streq(input->name, ROOT_SLICE))
        return NULL;

    Lifeline to_come = lifeline_to_come(input->policy, input->name), lifeline = MAX(running, to_come);
    if (streq(input->name, INIT_SCOPE))
        return g_strdup_printf(_("could starve %s"), "systemd");
    /* Ending a session that leaks is no lock-out. */
    if (asks_oomd_to_kill(setting))
        return lifeline > LIFELINE_LOGINS
                   ? g_strdup_printf(_("would let systemd-oomd kill %s"), _(lifelines[lifeline].title))
                   : NULL;
    if (lifeline == LIFELINE_NONE ||
        (keys[setting->key].per_device && !shares_a_disk_with_the_system(input->locations, setting->item)))
        return NULL;
    return g_strdup_printf(_("could starve %s"), _(lifelines[lifeline].title));
}

const char *hazard_remedy(const Setting *setting) {
    if (setting->key == KEY_ON_PRESSURE)
        return _("another target");
    return setting->origin.layer == LAYER_FILE ? _("Force=yes in its section") : "force";
}

bool limit_is_below_use(KeyId key, uint64_t limit, const UnitFacts *facts) {
    if (facts->lifeline != LIFELINE_NONE && (key == KEY_MEMORY_HIGH || key == KEY_MEMORY_MAX))
        return limit < facts->memory_pinned + ROOM_FOR_A_LOGIN;
    return key == KEY_MEMORY_MAX && limit < facts->memory_pinned;
}
