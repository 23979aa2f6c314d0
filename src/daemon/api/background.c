#include "daemon/api/background.h"

#include "base/bus-util.h"
#include "daemon/api/arguments.h"
#include "policy/background.h"

struct BackgroundCalls {
    const Subsystems *all;
    Callers *callers;
    GHashTable *under_way; /* a set of Call */
};

typedef struct Call {
    BackgroundCalls *calls;
    sd_bus_message *message;
    BackgroundRun run;
    Job *job;
} Call;

static void call_free(void *data) {
    Call *call = data;

    job_cancel(&call->job);
    background_run_clear(&call->run);
    sd_bus_message_unref(call->message);
    g_free(call);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

BackgroundCalls *background_calls_new(const Subsystems *all, Callers *callers) {
    return g_memdup2(&(BackgroundCalls){all, callers, g_hash_table_new_full(NULL, NULL, call_free, NULL)},
                     sizeof(BackgroundCalls));
}

void background_calls_free(BackgroundCalls *calls) {
    g_hash_table_unref(calls->under_way);
    g_free(calls);
}

static void on_done(void *data, const char *failure) {
    Call *call = data;
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    if (failure)
        bus_fail(&error, SLICED_ERROR("Failed"), "%s", failure);
    else if (call->run.confinement)
        bus_fail(&error, SLICED_ERROR("Confined"), "%s", call->run.confinement);
    if (sd_bus_error_is_set(&error))
        sd_bus_reply_method_error(call->message, &error);
    else
        sd_bus_reply_method_return(call->message, "s", call->run.scope);
    g_hash_table_remove(call->calls->under_way, call);
}

static unsigned count_commands(const BackgroundCalls *calls, uid_t uid) {
    unsigned count = 0;

    follower_flush(calls->all->follower);
    FOREACH_VALUE (const Call, call, calls->under_way)
        count += call->run.uid == uid;
    FOREACH_VALUE (const Resident, resident, (Roster *)follower_roster(calls->all->follower))
        count += background_scope_is_of(resident->unit, uid);
    return count;
}

/* The daemon can look into any directory, so it looks up no path for a caller without authority. */
static int check_settings(const BackgroundRun *run, sd_bus_error *error) {
    FOREACH (const Setting, setting, run->settings) {
        g_autofree char *cause = NULL;
        int r = background_check(run->host, run->uid, setting, &cause);
        if (r < 0)
            return bus_fail(error, r == -EPERM ? SD_BUS_ERROR_ACCESS_DENIED : SLICED_ERROR("InvalidSetting"), "%s",
                            cause);

        dev_t disk = setting->item ? device_named_by_number(setting->item) : 0;
        g_autofree char *path = device_path_by_number(disk);
        if (setting->item && !streq(path, setting->item))
            return bus_fail(error, SLICED_ERROR("InvalidSetting"), "%s=: name the disk as /dev/block/MAJOR:MINOR.",
                            keys[setting->key].name);
    }
    return 0;
}

static int read_call(BackgroundCalls *calls, sd_bus_message *message, BackgroundRun *run, sd_bus_error *error) {
    g_autoptr(sd_bus_creds) credentials = NULL;
    const char *label;

    int r = sd_bus_message_read(message, "s", &label);
    if (r < 0 || (r = caller_uid(calls->callers, message, &run->uid)) < 0 ||
        (r = sd_bus_query_sender_creds(message, SD_BUS_CREDS_PID, &credentials)) < 0 ||
        (r = sd_bus_creds_get_pid(credentials, &run->pid)) < 0 ||
        (r = read_lone_settings(message, &run->settings, error)) < 0)
        return r;
    run->label = g_strdup(label);
    return check_settings(run, error);
}

int background_serve(BackgroundCalls *calls, sd_bus_message *message, sd_bus_error *error) {
    g_autoptr(Call) call =
        g_memdup2(&(Call){calls, sd_bus_message_ref(message), {calls->all->host, calls->all->bindings}}, sizeof(Call));

    int r = read_call(calls, message, &call->run, error);
    if (r < 0)
        return r;
    if (call->run.uid != 0 && count_commands(calls, call->run.uid) >= COMMANDS_PER_USER)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "A user may have %d commands in the background.",
                        COMMANDS_PER_USER);

    Call *started = g_steal_pointer(&call);
    g_hash_table_add(calls->under_way, started);
    job_start(calls->all->jobs, background_task(&started->run), on_done, started, &started->job);
    return 1;
}
