#include "daemon/api/freezing.h"

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "host/cgroup-tree.h"

typedef struct Call {
    sd_bus_message *message;
    char *announcement;
} Call;

static GPtrArray *list_cgroups(const Subsystems *all, const char *target) {
    GPtrArray *cgroups = g_ptr_array_new_with_free_func(g_free);

    follower_flush(all->follower);
    g_autoptr(GPtrArray) units = bindings_units_of(all->bindings, target);
    FOREACH (const char, unit, all->host->unit_root ? units : NULL) {
        const Resident *resident = roster_find(follower_roster(all->follower), unit);
        g_autofree char *directory = NULL;
        if (cgroup_find(all->host->unit_root, resident ? resident->cgroup : unit, &directory))
            g_ptr_array_add(cgroups, g_strdup(directory + strlen(all->host->unit_root)));
    }
    return cgroups;
}

static char *cgroup_of_caller(sd_bus_message *call) {
    g_autoptr(sd_bus_creds) credentials = NULL;
    pid_t pid;

    if (sd_bus_query_sender_creds(call, SD_BUS_CREDS_PID, &credentials) < 0 ||
        sd_bus_creds_get_pid(credentials, &pid) < 0)
        return NULL;

    g_autofree char *number = g_strdup_printf("%d", pid);
    return cgroup_of_process(number);
}

static void on_done(void *data, const char *failure) {
    g_autofree Call *call = data;
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    if (failure) {
        bus_fail(&error, SLICED_ERROR("NotFrozen"), "%s", failure);
        sd_bus_reply_method_error(call->message, &error);
    } else {
        log_info("%s", call->announcement);
        sd_bus_reply_method_return(call->message, NULL);
    }
    sd_bus_message_unref(call->message);
    g_free(call->announcement);
}

int freezing_serve_freeze(const Subsystems *all, sd_bus_message *call, const char *target, uint64_t usec,
                          sd_bus_error *error) {
    g_autoptr(GPtrArray) cgroups = list_cgroups(all, target);
    g_autofree char *own = cgroup_of_caller(call), *span = format_timespan(usec);

    if (usec == 0 || usec > LONGEST_FREEZE)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A freeze must be longer than 0 and at most 24 hours.");
    if (cgroups->len == 0)
        return bus_fail(error, SLICED_ERROR("NoSuchSlice"), "%s is not running.", target);
    FOREACH (const char, cgroup, own ? cgroups : NULL)
        if (*cgroup && path_is_within(own, cgroup))
            return bus_fail(error, SLICED_ERROR("NotFrozen"),
                            "sliced does not freeze %s, because you are calling from within it.", target);

    Call waiting = {sd_bus_message_ref(call), g_strdup_printf("Froze %s for %s, on request.", target, span)};
    freezer_freeze(all->freezer, cgroups, usec, on_done, g_memdup2(&waiting, sizeof waiting));
    return 1;
}

int freezing_serve_thaw(const Subsystems *all, sd_bus_message *call, const char *target) {
    g_autoptr(GPtrArray) cgroups = list_cgroups(all, target);
    unsigned count = 0;

    FOREACH (const char, cgroup, cgroups)
        count += freezer_thaw(all->freezer, cgroup, "someone has asked for that");
    return sd_bus_reply_method_return(call, "b", count > 0);
}

void freezing_signal_kill(sd_bus *bus, const char *unit, const char *cgroup, uint64_t usec) {
    g_autofree char *name = text_printable(unit), *place = text_printable(cgroup);

    sd_bus_emit_signal(bus, SLICED_PATH, SLICED_MANAGER, "KillImminent", "sst", name, place, usec);
}
