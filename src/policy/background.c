#include "policy/background.h"

#include "base/files.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/hazard.h"
#include "unit/systemd.h"

#define NO_LIMIT "18446744073709551615"
#define LABEL_MAX 32
/* A service may have 15% of the host's tasks, and all of a user's commands together must not get all of them. */
#define PARTS_OF_TASKS (COMMANDS_PER_USER / 4)

/* What holds for a unit's cgroup, and would not hold for a process that has left it. */
static const struct {
    const char *property, *neutral;
    bool is_recent; /* systemd 252 lacks it */
} confinements[] = {
    {"MemoryMax", NO_LIMIT},
    {"MemoryHigh", NO_LIMIT},
    {"MemorySwapMax", NO_LIMIT},
    {"CPUQuotaPerSecUSec", NO_LIMIT},
    {"RuntimeMaxUSec", NO_LIMIT},
    {"IOReadBandwidthMax", "[]"},
    {"IOWriteBandwidthMax", "[]"},
    {"IOReadIOPSMax", "[]"},
    {"IOWriteIOPSMax", "[]"},
    {"AllowedCPUs", "[]"},
    {"AllowedMemoryNodes", "[]"},
    {"DevicePolicy", "'auto'"},
    {"DeviceAllow", "[]"},
    {"IPAddressDeny", "[]"},
    {"IPIngressFilterPath", "[]"},
    {"IPEgressFilterPath", "[]"},
    {"BPFProgram", "[]"},
    {"SocketBindDeny", "[]"},
    {"RestrictNetworkInterfaces", "(false, [])"},
    {"MemoryZSwapMax", NO_LIMIT, true},
    {"MemoryZSwapWriteback", "true", true},
    {"NFTSet", "[]", true},
    {"BindNetworkInterface", "''", true},
};

typedef struct Query {
    BackgroundRun *run;
    char *cgroup;
    char *slice, *unit; /* the system's own that hold the process; there is no unit in the root cgroup */
    GVariant *values[G_N_ELEMENTS(confinements)];
    GVariant *tasks_max, *default_tasks_max, *kill_mode, *stopped_with, *part_of;
} Query;

static void query_free(void *data) {
    Query *query = data;

    for (size_t i = 0; i < G_N_ELEMENTS(confinements); i++)
        g_clear_pointer(&query->values[i], g_variant_unref);
    g_clear_pointer(&query->tasks_max, g_variant_unref);
    g_clear_pointer(&query->default_tasks_max, g_variant_unref);
    g_clear_pointer(&query->kill_mode, g_variant_unref);
    g_clear_pointer(&query->stopped_with, g_variant_unref);
    g_clear_pointer(&query->part_of, g_variant_unref);
    g_free(query->cgroup);
    g_free(query->slice);
    g_free(query->unit);
    g_free(query);
}

void background_run_clear(BackgroundRun *run) {
    g_clear_pointer(&run->settings, g_ptr_array_unref);
    g_free(run->label);
    g_free(run->scope);
    g_free(run->confinement);
}

static bool is_weight(KeyId key) {
    return key == KEY_IO_WEIGHT || key == KEY_IO_DEVICE_WEIGHT || key == KEY_CPU_WEIGHT;
}

static bool is_modest(const Host *host, const Setting *setting) {
    if (is_weight(setting->key))
        return setting->number <= DEFAULT_WEIGHT;
    /* Others wait for capped requests too, through the file system's locks and journal. */
    return keys[setting->key].hard_limit && !(key_is_io_max(setting->key) && setting_starves(setting, host));
}

int background_check(const Host *host, uid_t uid, const Setting *setting, char **error) {
    KeyId key = setting->key;

    if (key >= N_PROPERTY_KEYS)
        return fail(error, -EINVAL, "%s= is no key for a command.", keys[key].name);
    if (setting->unset)
        return fail(error, -EINVAL, "%s= needs a value.", keys[key].name);
    if (host_key_home(host, key) == HOME_NONE || host_key_is_direct(host, key))
        return fail(error, -EOPNOTSUPP, "%s= cannot be enforced on this host; see \"slicectl doctor\".",
                    keys[key].name);
    if (uid != 0 && !is_modest(host, setting))
        return fail(error, -EPERM,
                    "%s=: only root may give a command protection, a weight above 100, or a cap under 1M bytes or 50 "
                    "requests a second.",
                    keys[key].name);
    return 0;
}

/* The bus tells who has opened a connection, and that process may have left its number to another. */
static char *find_process(const BackgroundRun *run) {
    g_autofree char *pid = g_strdup_printf("%d", run->pid), *directory = g_build_filename("/proc", pid, NULL);
    g_autofree char *status = attribute_read(directory, "status");
    g_autofree char *owner = g_strdup_printf("\nUid:\t%u\t%u\t%u\t", run->uid, run->uid, run->uid);

    return run->uid == 0 || (status && strstr(status, owner)) ? cgroup_of_process(pid) : NULL;
}

static void find_origin(Query *query) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(query->cgroup);

    query->slice = g_strdup(ROOT_SLICE);
    FOREACH (const char, cgroup, lineage) {
        const char *unit = cgroup_unit(cgroup);
        if (g_str_has_suffix(unit, ".slice")) {
            replace_string(&query->slice, g_strdup(unit));
            continue;
        }
        query->unit = g_strdup(unit);
        /* A user's own manager can set no limit that the user could not lift. */
        if (!g_str_is_ascii(unit) || !string_in(strrchr(unit, '.'), STRINGS(".service", ".scope")) ||
            (!streq(cgroup, query->cgroup) && !g_str_has_prefix(unit, "user@")))
            error_set(&query->run->confinement, "%s is not systemd's to divide", cgroup);
        break;
    }
}

static void ask_about_origin(Job *job, void *data, char **error) {
    Query *query = data;

    query->cgroup = find_process(query->run);
    if (!query->cgroup) {
        error_set(error, "the calling process cannot be found");
        return;
    }
    find_origin(query);
    if (!query->unit || query->run->confinement)
        return;

    const char *interface = unit_type_name(unit_type_of(query->unit));
    for (size_t i = 0; i < G_N_ELEMENTS(confinements); i++)
        if (confinements[i].is_recent)
            job_try_get(job, query->unit, interface, confinements[i].property, &query->values[i]);
        else
            job_get(job, query->unit, interface, confinements[i].property, "*", &query->values[i]);
    job_get(job, query->unit, interface, "TasksMax", "t", &query->tasks_max);
    job_get(job, query->unit, interface, "KillMode", "s", &query->kill_mode);
    job_get(job, query->unit, "Unit", "StopPropagatedFrom", "as", &query->stopped_with);
    job_get(job, query->unit, "Unit", "PartOf", "as", &query->part_of);
    job_get(job, "", "Manager", "DefaultTasksMax", "t", &query->default_tasks_max);
}

static const char *find_confinement(const Query *query) {
    g_autoptr(GPtrArray) settings = bindings_settings(query->run->bindings, query->unit);

    /* A unit that has just started may not have these yet. */
    FOREACH (const Setting, setting, settings)
        if (keys[setting->key].hard_limit && (setting->share > 0 || setting->number != UNLIMITED))
            return keys[setting->key].name;
    for (size_t i = 0; i < G_N_ELEMENTS(confinements); i++) {
        g_autofree char *value = query->values[i] ? g_variant_print(query->values[i], false) : NULL;
        if (value && !streq(value, confinements[i].neutral))
            return confinements[i].property;
    }
    return !unit_is_background_scope(query->unit) &&
                   g_variant_get_uint64(query->tasks_max) < g_variant_get_uint64(query->default_tasks_max)
               ? "TasksMax"
               : NULL;
}

static char *spell_label(const char *label) {
    return g_strcanon(g_strndup(label, LABEL_MAX), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
}

bool background_scope_has_label(const char *unit, const char *label) {
    g_autofree char *spelt = spell_label(label), *rest = g_strconcat("-", spelt, "-??????.scope", NULL);
    const char *uid = unit_is_background_scope(unit) ? unit + strlen(BACKGROUND_SCOPE_PREFIX) : "";

    return g_pattern_match_simple(rest, uid + strspn(uid, G_CSET_DIGITS));
}

static char *name_scope(const BackgroundRun *run) {
    g_autofree char *label = spell_label(run->label);

    return g_strdup_printf(BACKGROUND_SCOPE_PREFIX "%u-%s-%06x.scope", run->uid, label, g_random_int() >> 8);
}

bool background_scope_is_of(const char *unit, uid_t uid) {
    g_autofree char *prefix = g_strdup_printf(BACKGROUND_SCOPE_PREFIX "%u-", uid);

    return g_str_has_prefix(unit, prefix);
}

/* Only root may leave its slice, and not with a service's own command: the slice's limits are meant for that. The root
 * slice has no limits. */
static bool stays_in_slice(const Query *query) {
    return (query->run->uid != 0 || query->run->is_services_own) && !streq(query->slice, ROOT_SLICE);
}

/* In a slice of the user's own, more scopes only divide what the user has. In any other they take from the rest. */
static bool is_among_others(const Query *query) {
    g_autofree char *own = g_strdup_printf("user-%u.slice", query->run->uid);

    return query->run->uid != 0 && stays_in_slice(query) && !slice_is_within(query->slice, own);
}

/* Whoever could end the process by stopping its unit still can. */
static void tie_to_origin(const Query *query, GVariantBuilder *properties) {
    if (unit_is_background_scope(query->unit)) {
        g_variant_builder_add(properties, "(sv)", "StopPropagatedFrom", query->stopped_with);
        g_variant_builder_add(properties, "(sv)", "PartOf", query->part_of);
    } else if (unit_type_of(query->unit) == UNIT_SCOPE)
        /* StopPropagatedFrom= would also end the command when its session runs empty, as under nohup. */
        g_variant_builder_add_parsed(properties, "('PartOf', <[%s]>)", query->unit);
    else if (!string_in(g_variant_get_string(query->kill_mode, NULL), STRINGS("process", "none")))
        g_variant_builder_add_parsed(properties, "('StopPropagatedFrom', <[%s]>)", query->unit);
}

static GVariant *scope_properties(const Query *query) {
    const BackgroundRun *run = query->run;
    GVariantBuilder properties = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sv)"));
    bool stays = stays_in_slice(query);

    g_variant_builder_add_parsed(&properties, "('Description', <'Command of slicectl run'>)");
    g_variant_builder_add_parsed(&properties, "('Slice', <%s>)", stays ? query->slice : BACKGROUND_SLICE);
    g_variant_builder_add_parsed(&properties, "('PIDs', <[%u]>)", (uint32_t)run->pid);
    g_variant_builder_add_parsed(&properties, "('CollectMode', <'inactive-or-failed'>)");
    g_variant_builder_add_parsed(&properties, "('IOAccounting', <%b>)", run->host->mode == CGROUP_UNIFIED);
    if (query->unit)
        tie_to_origin(query, &properties);
    if (query->unit && is_among_others(query))
        g_variant_builder_add_parsed(&properties, "('TasksMax', <%t>)",
                                     MAX(g_variant_get_uint64(query->default_tasks_max) / PARTS_OF_TASKS, 1));

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        g_auto(UnitValue) value = unit_value_from_unit_settings(key, run->settings, run->host);
        if (settings_find(run->settings, key))
            systemd_add_property(&properties, key, &value);
        else if (stays && (key == KEY_IO_WEIGHT || key == KEY_CPU_WEIGHT) && run->host->mode == CGROUP_UNIFIED)
            systemd_add_property(&properties, key, &(UnitValue){1});
    }
    return g_variant_builder_end(&properties);
}

static void start_scope(Job *job, void *data, char **error) {
    const Query *query = data;
    BackgroundRun *run = query->run;
    const char *property = query->tasks_max ? find_confinement(query) : NULL;
    g_autofree char *cgroup = find_process(run);

    if (property)
        error_set(&run->confinement, "%s has %s=", query->unit, property);
    if (run->confinement)
        return;
    if (!streq(cgroup, query->cgroup)) {
        error_set(error, "the calling process cannot be found");
        return;
    }
    FOREACH (const Setting, setting, is_among_others(query) ? run->settings : NULL)
        if (is_weight(setting->key) && setting->number > 1) {
            error_set(error, "only root may raise %s= in %s", keys[setting->key].name, query->slice);
            return;
        }
    /* Just after another command, a stop of background.slice may be queued, and has to give way. The jobs of a shutdown
     * are irreversible, so they never do. */
    const char *mode = stays_in_slice(query) ? "fail" : "replace";

    run->scope = name_scope(run);
    job_call(job, "StartTransientUnit",
             g_variant_new_parsed("(%s, %s, %@a(sv), @a(sa(sv)) [])", run->scope, mode, scope_properties(query)), NULL);
}

Task background_task(BackgroundRun *run) {
    static const JobStep steps[] = {ask_about_origin, start_scope, NULL};

    return (Task){steps, g_memdup2(&(Query){run}, sizeof(Query)), query_free};
}
