#include "unit/systemd.h"

int systemd_get(sd_bus *bus, const char *unit, const char *interface, const char *property, GVariant **ret,
                char **error) {
    g_auto(sd_bus_error) bus_error = SD_BUS_ERROR_NULL;
    g_autoptr(sd_bus_message) reply = NULL;
    g_autoptr(GVariant) boxed = NULL;
    g_autofree char *path = NULL, *full_interface = g_strconcat(SYSTEMD_BUS_NAME ".", interface, NULL);

    int r = sd_bus_path_encode(SYSTEMD_PATH "/unit", unit, &path);
    if (r >= 0)
        r = sd_bus_call_method(bus, SYSTEMD_BUS_NAME, path, "org.freedesktop.DBus.Properties", "Get", &bus_error,
                               &reply, "ss", full_interface, property);
    if (r >= 0)
        r = sd_bus_message_has_signature(reply, "v") ? bus_read_value(reply, &boxed) : -EBADMSG;
    if (r < 0)
        return fail(error, r, "cannot ask systemd about %s: %s", unit, bus_error_text(&bus_error, r));

    *ret = g_variant_get_variant(boxed);
    return 0;
}

char *systemd_get_string(sd_bus *bus, const char *unit, const char *interface, const char *property) {
    g_autoptr(GVariant) value = NULL;

    if (systemd_get(bus, unit, interface, property, &value, NULL) < 0 ||
        !g_variant_is_of_type(value, G_VARIANT_TYPE_STRING))
        return g_strdup("");
    return g_variant_dup_string(value, NULL);
}

int systemd_list_unit_files(sd_bus *bus, const char *unit, GPtrArray **ret, char **error) {
    g_autoptr(GVariant) fragment = NULL, drop_ins = NULL;
    int r = systemd_get(bus, unit, "Unit", "FragmentPath", &fragment, error);
    if (r >= 0)
        r = systemd_get(bus, unit, "Unit", "DropInPaths", &drop_ins, error);
    if (r < 0)
        return r;
    if (!g_variant_is_of_type(fragment, G_VARIANT_TYPE_STRING) ||
        !g_variant_is_of_type(drop_ins, G_VARIANT_TYPE_STRING_ARRAY))
        return fail(error, -EBADMSG, "systemd's list of files for %s makes no sense", unit);

    g_auto(GStrv) paths = g_variant_dup_strv(drop_ins, NULL);
    *ret = g_ptr_array_new_with_free_func(g_free);
    if (*g_variant_get_string(fragment, NULL))
        g_ptr_array_add(*ret, g_variant_dup_string(fragment, NULL));
    FOREACH_STRING (path, paths)
        g_ptr_array_add(*ret, g_strdup(path));
    return 0;
}

GPtrArray *systemd_list_instances(sd_bus *bus, const char *template) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *pattern = g_strdup_printf("%.*s*.service", (int)strcspn(template, "@") + 1, template);
    g_autoptr(sd_bus_message) reply = NULL;

    if (sd_bus_call_method(bus, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "ListUnitsByPatterns", NULL, &reply,
                           "asas", 0, 1, pattern) < 0 ||
        sd_bus_message_enter_container(reply, 'a', "(ssssssouso)") < 0)
        return names;
    for (const char *name;
         sd_bus_message_read(reply, "(ssssssouso)", &name, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL) > 0;)
        g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_strings);
    return names;
}

/* On the bus a share is a fraction of UINT32_MAX. */
static uint32_t share_to_bus(uint64_t hundredths) {
    return (uint32_t)((hundredths * UINT32_MAX + HUNDRED_PERCENT / 2) / HUNDRED_PERCENT);
}

static void add_property(GVariantBuilder *properties, KeyId id, const UnitValue *value) {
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

/* Takes a floating tuple. The tolerated error counts as success. */
static int call_manager(sd_bus *bus, const char *method, GVariant *tuple, const char *tolerated, char **error) {
    g_auto(sd_bus_error) bus_error = SD_BUS_ERROR_NULL;
    g_autoptr(sd_bus_message) call = NULL;

    int r = bus_new_call(bus, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, method, tuple, &call);
    if (r >= 0)
        r = sd_bus_call(bus, call, 0, &bus_error, NULL);
    if (r >= 0 || (tolerated && sd_bus_error_has_name(&bus_error, tolerated)))
        return 0;
    return fail(error, r, "systemd refused %s: %s", method, bus_error_text(&bus_error, r));
}

int systemd_set_properties(sd_bus *bus, const char *unit, const UnitValue *const values[N_PROPERTY_KEYS],
                           char **error) {
    GVariantBuilder properties = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sv)"));

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (values[key])
            add_property(&properties, key, values[key]);
    return call_manager(bus, "SetUnitProperties",
                        g_variant_new("(sb@a(sv))", unit, true, g_variant_builder_end(&properties)), NULL, error);
}

int systemd_get_oom_value(sd_bus *bus, const char *unit, KeyId key, uint64_t *ret) {
    g_autoptr(GVariant) value = NULL;
    int r = systemd_get(bus, unit, g_str_has_suffix(unit, ".scope") ? "Scope" : "Slice", keys[key].name, &value, NULL);
    if (r < 0)
        return r;

    if (g_variant_is_of_type(value, G_VARIANT_TYPE_UINT32)) {
        *ret = (g_variant_get_uint32(value) * HUNDRED_PERCENT + UINT32_MAX / 2) / UINT32_MAX;
        return 0;
    }
    for (size_t i = 0; g_variant_is_of_type(value, G_VARIANT_TYPE_STRING) && keys[key].choices[i]; i++)
        if (streq(keys[key].choices[i], g_variant_get_string(value, NULL))) {
            *ret = i;
            return 0;
        }
    return -EBADMSG;
}

/* The job mode "fail" never cancels another job, so none of these can get in the way of a shutdown. */
int systemd_start_slice(sd_bus *bus, const char *slice, char **error) {
    return call_manager(bus, "StartUnit", g_variant_new("(ss)", slice, "fail"), NULL, error);
}

int systemd_start_transient(sd_bus *bus, GVariant *arguments, char **error) {
    return call_manager(bus, "StartTransientUnit", arguments, NULL, error);
}

/* Not OnActiveSec=, which starts over at every daemon-reload. */
int systemd_start_timer(sd_bus *bus, const char *name, uint64_t when, const char *const *command, char **error) {
    g_autofree char *timer = g_strconcat(name, ".timer", NULL), *service = g_strconcat(name, ".service", NULL);
    GVariant *arguments = g_variant_new_parsed(
        "(%s, 'fail', [('Description', <'End of a temporary setting of sliced'>), ('RemainAfterElapse', <false>),"
        " ('AccuracyUSec', <uint64 1000>), ('TimersMonotonic', <[('OnBootSec', %t)]>)],"
        " [(%s, [('Description', <'End of a temporary setting of sliced'>), ('Slice', <'hostcritical.slice'>),"
        " ('Type', <'oneshot'>), ('CollectMode', <'inactive-or-failed'>), ('ExecStart', <[(%s, %^as, false)]>)])])",
        timer, when, service, command[0], command);

    return call_manager(bus, "StartTransientUnit", arguments, SYSTEMD_BUS_NAME ".UnitExists", error);
}

bool systemd_has_stop_job(sd_bus *bus, const char *unit) {
    g_autoptr(GVariant) job = NULL;
    g_autofree char *path = NULL, *type = NULL;

    if (systemd_get(bus, unit, "Unit", "Job", &job, NULL) < 0 || !g_variant_is_of_type(job, G_VARIANT_TYPE("(uo)")))
        return false;
    g_variant_get(job, "(uo)", NULL, &path);
    sd_bus_get_property_string(bus, SYSTEMD_BUS_NAME, path, SYSTEMD_BUS_NAME ".Job", "JobType", NULL, &type);
    return streq(type, "stop");
}

bool systemd_is_shutting_down(sd_bus *bus) {
    g_autofree char *state = NULL;

    sd_bus_get_property_string(bus, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "SystemState", NULL, &state);
    return streq(state, "stopping");
}

static char *anchor_name(const char *slice) {
    return g_strdup_printf("sliced-io@%.*s.service", (int)(strlen(slice) - strlen(".slice")), slice);
}

int systemd_add_anchor(sd_bus *bus, const char *slice, char **error) {
    g_autofree char *name = anchor_name(slice);
    g_autofree char *description = g_strconcat("I/O control for the units in ", slice, NULL);
    GVariant *arguments = g_variant_new_parsed(
        "(%s, 'fail', [('Description', <%s>), ('Documentation', <['man:sliced(8)']>), ('Slice', <%s>),"
        " ('DefaultDependencies', <false>), ('IgnoreOnIsolate', <true>), ('IOAccounting', <true>),"
        " ('Type', <'oneshot'>), ('RemainAfterExit', <true>), ('ExecStart', <[('true', ['true'], true)]>)],"
        " @a(sa(sv)) [])",
        name, description, slice);
    return call_manager(bus, "StartTransientUnit", arguments, SYSTEMD_BUS_NAME ".UnitExists", error);
}

int systemd_remove_anchor(sd_bus *bus, const char *slice, char **error) {
    g_autofree char *name = anchor_name(slice);
    return call_manager(bus, "StopUnit", g_variant_new("(ss)", name, "fail"), SYSTEMD_BUS_NAME ".NoSuchUnit", error);
}

void systemd_drop_unused_controllers(sd_bus *bus) {
    systemd_start_transient(
        bus,
        g_variant_new_parsed(
            "('sliced-release.service', 'fail', [('Description', <'Release of sliced'>), ('Slice', <'-.slice'>), "
            "('Type', <'oneshot'>), ('ExecStart', <[('true', ['true'], true)]>)], @a(sa(sv)) [])"),
        NULL);
}
