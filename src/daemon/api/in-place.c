#include "daemon/api/in-place.h"

#include "base/bus-util.h"
#include "host/cgroup-tree.h"
#include "loop/timer.h"
#include "policy/own-command.h"
#include "unit/least-weight.h"

/* Each look also writes the weights again, which a daemon-reload wipes. */
#define LOOK_INTERVAL USEC_PER_SEC
#define CALLS_MAX 64
#define NOT_OWN "The caller is no service's own command."

struct InPlace {
    const Subsystems *all;
    GHashTable *under_way; /* a set of Call */
    GHashTable *yielding;  /* a service's cgroup -> the Call that has asked for that */
    sd_event_source *timer;
};

typedef struct Call {
    InPlace *in_place;
    sd_bus_message *message;
    OwnCommand command;
    Job *job;
} Call;

static void call_free(void *data) {
    Call *call = data;

    job_cancel(&call->job);
    own_command_clear(&call->command);
    sd_bus_message_unref(call->message);
    g_free(call);
}

static gboolean is_over(void *cgroup, void *call, void *unused) {
    return !own_command_goes_on(&((Call *)call)->command);
}

static int look(sd_event_source *timer, uint64_t usec, void *data) {
    InPlace *in_place = data;
    GHashTable *entries = string_set_new();

    g_hash_table_foreach_remove(in_place->yielding, is_over, NULL);
    FOREACH_VALUE (const Call, call, in_place->yielding)
        g_hash_table_add(entries, least_cpu_weight_entry(call->command.cgroup));
    timer_set(timer, g_hash_table_size(entries) > 0 ? now_monotonic() + LOOK_INTERVAL : NEVER);
    weights_set(in_place->all->weights, YIELD_COMMAND, entries);
    return 0;
}

static void on_judged(void *data, const char *failure) {
    Call *call = data;
    InPlace *in_place = call->in_place;
    g_autoptr(sd_bus_message) message = g_steal_pointer(&call->message);
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    if (failure || !call->command.is_own) {
        bus_fail(&error, SLICED_ERROR("Failed"), "%s", failure ? failure : NOT_OWN);
        sd_bus_reply_method_error(message, &error);
        g_hash_table_remove(in_place->under_way, call);
        return;
    }
    g_hash_table_steal(in_place->under_way, call);
    g_hash_table_replace(in_place->yielding, call->command.cgroup, call);
    look(in_place->timer, 0, in_place);
    sd_bus_reply_method_return(message, NULL);
}

int in_place_serve(InPlace *in_place, sd_bus_message *message, sd_bus_error *error) {
    g_autoptr(sd_bus_creds) credentials = NULL;
    pid_t pid;

    int r = sd_bus_query_sender_creds(message, SD_BUS_CREDS_PID, &credentials);
    if (r < 0 || (r = sd_bus_creds_get_pid(credentials, &pid)) < 0)
        return r;
    if (g_hash_table_size(in_place->under_way) >= CALLS_MAX)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "Too many commands are waiting for systemd's answer.");

    g_autofree char *number = g_strdup_printf("%d", pid), *cgroup = cgroup_of_process(number);
    if (!cgroup || !cgroup_is_system_unit(cgroup))
        return bus_fail(error, SLICED_ERROR("Failed"), "%s", NOT_OWN);

    Call *call =
        g_memdup2(&(Call){in_place, sd_bus_message_ref(message), {in_place->all->host, pid, g_steal_pointer(&cgroup)}},
                  sizeof(Call));
    g_hash_table_add(in_place->under_way, call);
    job_start(in_place->all->jobs, own_command_task(&call->command), on_judged, call, &call->job);
    return 1;
}

InPlace *in_place_new(const Subsystems *all) {
    InPlace *in_place = g_new(InPlace, 1);

    *in_place = (InPlace){all, g_hash_table_new_full(NULL, NULL, call_free, NULL),
                          g_hash_table_new_full(g_str_hash, g_str_equal, NULL, call_free),
                          timer_new(all->event, CLOCK_MONOTONIC, look, in_place)};
    return in_place;
}

void in_place_free(InPlace *in_place) {
    sd_event_source_disable_unref(in_place->timer);
    g_hash_table_unref(in_place->under_way);
    g_hash_table_unref(in_place->yielding);
    g_free(in_place);
}
