#include "unit/systemd.h"

#include "config/names.h"
#include "unit/direct-values.h"

/* On the bus a share is a fraction of UINT32_MAX. */
static uint32_t share_to_bus(uint64_t hundredths) {
    return (uint32_t)((hundredths * UINT32_MAX + HUNDRED_PERCENT / 2) / HUNDRED_PERCENT);
}

void systemd_add_property(GVariantBuilder *properties, KeyId id, const UnitValue *value) {
    const Key *key = &keys[id];
    const char *name = key->property ? key->property : key->name;

    if (key->per_device) {
        /* Arrays merge; only an empty one clears. */
        GVariantBuilder devices = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(st)"));
        g_variant_builder_add(properties, "(sv)", name, g_variant_new_array(G_VARIANT_TYPE("(st)"), NULL, 0));
        FOREACH (const DeviceValue, device, value->devices)
            g_variant_builder_add(&devices, "(st)", device->path, device->number);
        if (value->devices)
            g_variant_builder_add(properties, "(sv)", name, g_variant_builder_end(&devices));
        g_variant_builder_clear(&devices);
    } else if (key->kind == VALUE_CHOICE)
        g_variant_builder_add(properties, "(sv)", name, g_variant_new_string(key->choices[value->number]));
    else if (id == KEY_OOM_PRESSURE_LIMIT)
        g_variant_builder_add(properties, "(sv)", name, g_variant_new_uint32(share_to_bus(value->number)));
    else if (id == KEY_CPU_QUOTA && value->number != UNLIMITED)
        g_variant_builder_add(properties, "(sv)", name,
                              g_variant_new_uint64(value->number * USEC_PER_SEC / HUNDRED_PERCENT));
    else
        g_variant_builder_add(properties, "(sv)", name, g_variant_new_uint64(value->number));
}

void systemd_set_properties(Job *job, const char *unit, const UnitValue *const values[N_PROPERTY_KEYS]) {
    GVariantBuilder properties = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sv)"));

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (values[key])
            systemd_add_property(&properties, key, values[key]);
    /* A transient unit can end at any moment, and takes its values with it. */
    job_call(job, "SetUnitProperties", g_variant_new("(sb@a(sv))", unit, true, g_variant_builder_end(&properties)),
             SYSTEMD_BUS_NAME ".NoSuchUnit");
}

/* The job mode "fail" never cancels another job, so none of these can get in the way of a shutdown. */
void systemd_start_slice(Job *job, const char *slice) {
    job_call(job, "StartUnit", g_variant_new("(ss)", slice, "fail"), NULL);
}

void systemd_cycle_if_stopped(Job *job, const char *slice) {
    /* That error means that its stop is still to come. */
    job_call(job, "StartUnit", g_variant_new("(ss)", slice, "fail"), SYSTEMD_BUS_NAME ".TransactionIsDestructive");
}

static char *anchor_name(const char *slice) {
    return g_strdup_printf("sliced-io@%.*s.service", (int)(strlen(slice) - strlen(".slice")), slice);
}

void systemd_add_anchor(Job *job, const char *slice) {
    g_autofree char *name = anchor_name(slice);
    g_autofree char *description = g_strconcat("I/O control for the units in ", slice, NULL);
    GVariant *arguments = g_variant_new_parsed(
        "(%s, 'fail', [('Description', <%s>), ('Documentation', <['man:sliced(8)']>), ('Slice', <%s>),"
        " ('DefaultDependencies', <false>), ('IgnoreOnIsolate', <true>), ('IOAccounting', <true>),"
        " ('Type', <'oneshot'>), ('RemainAfterExit', <true>), ('ExecStart', <[('true', ['true'], true)]>)],"
        " @a(sa(sv)) [])",
        name, description, slice);
    job_call(job, "StartTransientUnit", arguments, SYSTEMD_BUS_NAME ".UnitExists");
}

void systemd_remove_anchor(Job *job, const char *slice) {
    g_autofree char *name = anchor_name(slice);
    job_call(job, "StopUnit", g_variant_new("(ss)", name, "fail"), SYSTEMD_BUS_NAME ".NoSuchUnit");
}

void systemd_get_pending_job(Job *job, const char *unit, GVariant **ret) {
    job_get(job, unit, "Unit", "Job", "(uo)", ret);
}

bool systemd_has_pending_job(GVariant *value) {
    uint32_t id = 0;

    if (value)
        g_variant_get_child(value, 0, "u", &id);
    return id != 0;
}

void systemd_get_files(Job *job, const char *unit, LoadedFiles *ret) {
    job_get(job, unit, "Unit", "FragmentPath", "s", &ret->fragment);
    job_get(job, unit, "Unit", "DropInPaths", "as", &ret->drop_ins);
}

GPtrArray *loaded_files_list(const LoadedFiles *files) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) drop_ins = g_variant_dup_strv(files->drop_ins, NULL);

    if (*g_variant_get_string(files->fragment, NULL))
        g_ptr_array_add(paths, g_variant_dup_string(files->fragment, NULL));
    FOREACH_STRING (path, drop_ins)
        g_ptr_array_add(paths, g_strdup(path));
    return paths;
}

void loaded_files_clear(LoadedFiles *files) {
    g_clear_pointer(&files->fragment, g_variant_unref);
    g_clear_pointer(&files->drop_ins, g_variant_unref);
}

void systemd_get_oom_value(Job *job, const char *unit, KeyId key, GVariant **ret) {
    job_get(job, unit, unit_type_name(unit_type_of(unit)), keys[key].name, keys[key].kind == VALUE_CHOICE ? "s" : "u",
            ret);
}

bool systemd_oom_number(KeyId key, GVariant *value, uint64_t *ret) {
    if (keys[key].kind != VALUE_CHOICE) {
        *ret = (g_variant_get_uint32(value) * HUNDRED_PERCENT + UINT32_MAX / 2) / UINT32_MAX;
        return true;
    }
    for (size_t i = 0; keys[key].choices[i]; i++)
        if (streq(keys[key].choices[i], g_variant_get_string(value, NULL))) {
            *ret = i;
            return true;
        }
    return false;
}

typedef struct Reload {
    const Host *host;
    bool released;
    DirectValues *direct;
} Reload;

static void note_direct_values(Job *job, void *data, char **error) {
    Reload *reload = data;

    job_insert(job, direct_values_note_task(reload->host, NULL, &reload->direct));
}

static void call_reload(Job *job, void *data, char **error) {
    job_call(job, "Reload", NULL, NULL);
}

/* systemd 257 can leave the io controller on at the root, with no unit asking for it, until a unit starts there. */
static void drop_unused_controllers(Job *job, void *data, char **error) {
    if (!((Reload *)data)->released)
        return;
    job_call(job, "StartTransientUnit",
             g_variant_new_parsed(
                 "('sliced-release.service', 'fail', [('Description', <'Release of sliced'>), ('Slice', <'-.slice'>), "
                 "('Type', <'oneshot'>), ('ExecStart', <[('true', ['true'], true)]>)], @a(sa(sv)) [])"),
             SYSTEMD_BUS_NAME ".UnitExists");
}

static void restore_direct_values(Job *job, void *data, char **error) {
    job_insert(job, direct_values_restore_task(&((Reload *)data)->direct));
}

static void reload_free(void *data) {
    direct_values_release(&((Reload *)data)->direct);
    g_free(data);
}

Task systemd_reload_task(const Host *host, bool released) {
    static const JobStep steps[] = {note_direct_values, call_reload, drop_unused_controllers, restore_direct_values,
                                    NULL};

    return (Task){steps, g_memdup2(&(Reload){host, released}, sizeof(Reload)), reload_free};
}
