/* The command takes the place of slicectl, so it keeps the terminal, the environment and the process ID. */

#include <sched.h>
#include <sys/resource.h>

#include "base/bus-util.h"
#include "base/files.h"
#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/log-relay.h"
#include "cli/verbs.h"
#include "config/names.h"
#include "config/value.h"
#include "disk/locate.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "host/io-class.h"
#include "policy/background.h"
#include "policy/load.h"
#include "policy/own-command.h"
#include "unit/attributes.h"
#include "unit/hazard.h"
#include "unit/plan.h"
#include "unit/service-kind.h"

/* As in a shell. */
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

#define ARRIVAL_PATIENCE (30 * USEC_PER_SEC)
#define NICEST 19
#define AUTOGROUP_TRIES 5

static int parse_property(const char *text, GPtrArray *settings, char **error) {
    g_autofree char *name = NULL, *cause = NULL;
    const char *value;
    KeyId key;

    int r = value_split_argument(text, &name, &value, error);
    if (r >= 0)
        r = key_find(SECTION_TARGET, name, &key, error);
    if (r >= 0 && (r = value_parse(key, value, (Origin){LAYER_RUNTIME}, settings, &cause)) < 0)
        error_set(error, "%s=: %s", keys[key].name, cause);
    return r;
}

static int check_setting(const BackgroundRun *run, const Setting *setting, const Locations *locations, bool force,
                         char **error) {
    const Location *location = setting->item ? locations_find(locations, setting->item) : NULL;

    int r = background_check(run->host, run->uid, setting, error);
    if (r < 0)
        return r;
    if (location && location->reason)
        return fail(error, -ENODEV, "%s=: %s", keys[setting->key].name, location->message);

    g_autofree char *hazard =
        force ? NULL
              : hazard_describe(&(UnitInput){BACKGROUND_SLICE, .host = run->host, .locations = locations}, setting,
                                LIFELINE_NONE);
    return hazard ? fail(error, -EPERM, "%s= %s. Add --force if you mean it.", keys[setting->key].name, hazard) : 0;
}

/* Each path becomes the disks beneath it. */
static int take_settings(BackgroundRun *run, const GPtrArray *given, bool force, char **error) {
    g_autoptr(Locations) locations = locations_new();
    g_autoptr(GHashTable) paths = string_set_new();

    settings_list_paths(given, run->host, paths);
    locate_missing(locations, paths);
    FOREACH (const Setting, setting, given) {
        int r = check_setting(run, setting, locations, force, error);
        if (r < 0)
            return r;
        if (!setting->item)
            settings_put(run->settings, setting);
    }
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        g_auto(UnitValue) value = {0};
        unit_value_from_policy(key, given, run->host, locations, &value);
        FOREACH (const DeviceValue, disk, value.devices) {
            Setting *setting = setting_new(key, disk->source->origin);
            setting->item = g_strdup(disk->path);
            setting->number = disk->number;
            g_ptr_array_add(run->settings, setting);
        }
    }
    return 0;
}

static int ask_daemon(sd_bus *bus, BackgroundRun *run, char **error) {
    g_auto(sd_bus_error) refusal = SD_BUS_ERROR_NULL;
    g_autofree char *label = text_printable(run->label);
    g_autoptr(GVariant) scope = NULL;
    Dict settings = DICT_INIT;

    FOREACH (const Setting, setting, run->settings) {
        g_autofree char *value = value_format(setting);
        dict_put_string(&settings, keys[setting->key].name, value);
    }

    int r = client_try(bus, "EnterBackground", g_variant_new("(sa{sv})", label, &settings), &scope, &refusal);
    if (sd_bus_error_has_name(&refusal, SLICED_ERROR("Confined")))
        run->confinement = g_strdup(refusal.message);
    else if (sd_bus_error_has_names(&refusal, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER))
        return fail(error, r, "sliced is not running");
    else if (r < 0)
        return fail(error, r, "%s", bus_error_text(&refusal, r));
    else
        run->scope = g_variant_dup_string(scope, NULL);
    return 0;
}

static int read_back(const BackgroundRun *run, const char *cgroup, char **error) {
    g_auto(UnitFacts) facts = {0};

    if (run->settings->len > 0)
        cgroup_observe(run->host, cgroup, &facts);
    FOREACH (const Setting, setting, run->settings) {
        KeyId key = setting->key;
        g_auto(UnitValue) wanted = unit_value_from_unit_settings(key, run->settings, run->host);
        if (keys[key].kernel_file && (facts.keys[key].presence != KERNEL_PRESENT ||
                                      !unit_key_holds(run->host, key, &wanted, &facts.keys[key].kernel)))
            return fail(error, -EIO, "the kernel has not taken %s=", keys[key].name);
    }
    return 0;
}

static int await_arrival(const BackgroundRun *run, char **error) {
    for (uint64_t deadline = now_monotonic() + ARRIVAL_PATIENCE; now_monotonic() < deadline;) {
        g_autofree char *cgroup = cgroup_of_process("self");
        if (cgroup && streq(cgroup_unit(cgroup), run->scope))
            return read_back(run, cgroup, error);
        g_usleep(2 * USEC_PER_MSEC);
    }
    return fail(error, -ETIMEDOUT, "systemd has not started %s", run->scope);
}

static int ask_systemd(sd_bus *bus, BackgroundRun *run, char **error) {
    g_autoptr(Policy) policy = policy_load_quietly(run->host);
    g_autoptr(Bindings) bindings = bindings_take(run->host, policy);

    if (!bus_name_has_owner(bus, SLICED_BUS_NAME))
        log_warning("sliced is not running, so %s does not get its low weights.", BACKGROUND_SLICE);
    run->bindings = bindings;
    int r = job_run(bus, background_task(run), error);
    run->bindings = NULL;
    return r;
}

/* Without the cpu controller, the kernel may share the CPUs out among sessions. A session's nice value holds for all of
 * it, so a script's command needs one of its own, unless that would cost it its terminal. */
static void renice_session(void) {
    if (attribute_number("/proc/sys/kernel", "sched_autogroup_enabled", 0) == 0 ||
        file_exists(CGROUP_MOUNT "/system.slice/cpu.weight") ||
        (getsid(0) != getpid() && (isatty(STDIN_FILENO) || setsid() < 0)))
        return;
    /* The kernel takes one such write from users in a tenth of a second. */
    for (unsigned tries = 1;
         attribute_write("/proc/self", "autogroup", G_STRINGIFY(NICEST)) == -EAGAIN && tries < AUTOGROUP_TRIES; tries++)
        g_usleep(100 * USEC_PER_MSEC);
}

static void yield_in_place(sd_bus *bus, const char *cgroup) {
    g_auto(sd_bus_error) refusal = SD_BUS_ERROR_NULL;

    setpriority(PRIO_PROCESS, 0, NICEST);
    renice_session();
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});

    int r = cgroup_is_system_unit(cgroup) ? client_try(bus, "YieldInPlace", NULL, NULL, &refusal) : 0;
    if (sd_bus_error_has_names(&refusal, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER))
        log_warning("sliced is not running, so %s does not get its low weights.", cgroup_unit(cgroup));
    else if (r < 0)
        log_warning("The command only gets the lowest priority of ionice and nice: %s", bus_error_text(&refusal, r));
}

static int enter_background(BackgroundRun *run, OwnCommand *command, char **error) {
    g_autoptr(sd_bus) bus = NULL;

    int r = sd_bus_open_system(&bus);
    if (r < 0)
        return fail(error, r, "Cannot connect to the system bus: %s", g_strerror(-r));
    if ((r = job_run(bus, own_command_task(command), error)) < 0)
        return r;
    if (command->is_own && run->settings->len == 0) {
        yield_in_place(bus, command->cgroup);
        return 0;
    }

    /* Values need a cgroup that ends with the command. Its name then tells whose it is. */
    run->is_services_own = command->is_own;
    if (command->is_own)
        replace_string(&run->label, g_strdup(cgroup_unit(command->cgroup)));
    log_relay_start();
    r = run->uid == 0 ? ask_systemd(bus, run, error) : ask_daemon(bus, run, error);
    if (r < 0)
        return r;
    return run->confinement ? fail(error, -EPERM, "%s", run->confinement) : await_arrival(run, error);
}

/* A unit yields whenever all of its I/O has the idle class, and so would a daemon between two of its requests. */
static bool is_in_a_daemon(const char *cgroup) {
    return cgroup_is_system_unit(cgroup) && g_str_has_suffix(cgroup, ".service") &&
           !service_is_job_scheduler(cgroup_unit(cgroup));
}

static int prepare(const Invocation *invocation) {
    g_auto(Host) host = {0};
    g_auto(BackgroundRun) run = {
        &host, NULL, getpid(), geteuid(), g_path_get_basename(invocation->arguments[0]), settings_new()};
    g_auto(OwnCommand) command = {&host, getpid(), cgroup_of_process("self")};
    g_autoptr(GPtrArray) given = settings_new();
    g_autofree char *error = NULL;

    FOREACH (const char, property, invocation->properties)
        if (parse_property(property, given, &error) < 0) {
            log_error("%s", error);
            return EXIT_USAGE;
        }
    host_probe(&host);
    if (take_settings(&run, given, invocation->force, &error) < 0) {
        log_error("%s", error);
        return EXIT_FAILURE;
    }

    if (enter_background(&run, &command, &error) < 0) {
        if (given->len > 0) {
            log_error("The command was not run, because its values cannot be applied: %s", error);
            return EXIT_FAILURE;
        }
        /* A backup that runs matters more than where it does. */
        if (!run.confinement)
            log_warning("The command only gets the lowest priority of ionice and nice: %s", error);
        setpriority(PRIO_PROCESS, 0, NICEST);
        if (run.confinement && command.cgroup && is_in_a_daemon(command.cgroup)) {
            log_warning("The command stays in its service, and only gets the lowest priority of nice: %s", error);
            return EXIT_SUCCESS;
        }
    }
    io_class_become_idle();
    return EXIT_SUCCESS;
}

int verb_run(const Invocation *invocation) {
    int status = prepare(invocation);
    if (status != EXIT_SUCCESS)
        return status;

    execvp(invocation->arguments[0], invocation->arguments);
    int cause = errno;
    log_error("Cannot run %s: %s", invocation->arguments[0], g_strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
}
