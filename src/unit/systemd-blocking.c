#include "unit/systemd-blocking.h"

#include "unit/job.h"

typedef struct Property {
    const char *unit, *interface, *name;
    GVariant **ret;
} Property;

static void get_property(Job *job, void *data, char **error) {
    const Property *property = data;

    job_get(job, property->unit, property->interface, property->name, "*", property->ret);
}

int systemd_get(sd_bus *bus, const char *unit, const char *interface, const char *property, GVariant **ret,
                char **error) {
    return job_run(bus, (Task){(const JobStep[]){get_property, NULL}, &(Property){unit, interface, property, ret}},
                   error);
}

typedef struct Transient {
    GVariant *arguments;
    const char *tolerated;
} Transient;

static void start_transient(Job *job, void *data, char **error) {
    const Transient *transient = data;

    job_call(job, "StartTransientUnit", transient->arguments, transient->tolerated);
}

static const JobStep transient_steps[] = {start_transient, NULL};

int systemd_start_transient(sd_bus *bus, GVariant *arguments, char **error) {
    return job_run(bus, (Task){transient_steps, &(Transient){arguments}}, error);
}

char *systemd_get_string(sd_bus *bus, const char *unit, const char *interface, const char *property) {
    g_autoptr(GVariant) value = NULL;

    if (systemd_get(bus, unit, interface, property, &value, NULL) < 0 ||
        !g_variant_is_of_type(value, G_VARIANT_TYPE_STRING))
        return g_strdup("");
    return g_variant_dup_string(value, NULL);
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

    return job_run(bus, (Task){transient_steps, &(Transient){arguments, SYSTEMD_BUS_NAME ".UnitExists"}}, error);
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
