#include "policy/own-command.h"

#include <sched.h>

#include "base/files.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/io-class.h"
#include "unit/service-kind.h"

typedef struct Query {
    OwnCommand *command;
    GVariant *type, *state, *main_pid;
} Query;

void own_command_clear(OwnCommand *command) {
    g_clear_pointer(&command->cgroup, g_free);
}

static void query_free(void *data) {
    Query *query = data;

    g_clear_pointer(&query->type, g_variant_unref);
    g_clear_pointer(&query->state, g_variant_unref);
    g_clear_pointer(&query->main_pid, g_variant_unref);
    g_free(query);
}

/* A program that only waits for what it has started. A script has its own name, so the executable tells; that of
 * another user's process cannot be read. */
static bool is_launcher(const char *pid) {
    g_autofree char *directory = g_build_filename("/proc", pid, NULL), *name = attribute_read(directory, "comm");
    g_autofree char *link = g_strconcat(root_directory(), directory, "/exe", NULL),
                    *program = g_file_read_link(link, NULL);
    const char *const *launchers =
        STRINGS("sh", "dash", "bash", "ash", "ksh", "mksh", "zsh", "flock", "timeout", "time", "chronic", "run-parts",
                "sudo", "su", "runuser", "systemd-inhibit", "(sd-pam)", "slicectl");

    /* With hidepid=, another user's process looks like one that has ended. */
    if (!name)
        return sched_getscheduler((pid_t)strtol(pid, NULL, 10)) < 0;
    return string_in(name, launchers) || (program && string_in(path_name(program), launchers));
}

typedef struct Company {
    bool idle, strangers;
} Company;

static Company look_around(const OwnCommand *command) {
    g_autofree char *directory = g_strconcat(command->host->unit_root, command->cgroup, NULL);
    g_autofree char *list = attribute_read(directory, "cgroup.procs");
    g_auto(GStrv) pids = text_split(list, "\n");
    Company company = {0};

    FOREACH_STRING (text, pids) {
        /* A process of another PID namespace is listed as 0, which would mean ourselves. */
        pid_t pid = (pid_t)strtol(text, NULL, 10);
        if (pid > 0 && thread_has_idle_policy(pid))
            company.idle = true;
        else if (!command->speaks_for_all && !company.strangers && pid != command->pid)
            company.strangers = pid == 0 || !is_launcher(text);
    }
    return company;
}

bool own_command_goes_on(const OwnCommand *command) {
    Company company = look_around(command);

    return company.idle && !company.strangers;
}

static bool is_in_a_service(const OwnCommand *command) {
    return command->host->unit_root && command->cgroup && g_str_is_ascii(command->cgroup) &&
           g_str_has_suffix(command->cgroup, ".service");
}

static void ask(Job *job, void *data, char **error) {
    Query *query = data;
    const char *cgroup = query->command->cgroup;

    if (!is_in_a_service(query->command) || !cgroup_is_system_unit(cgroup))
        return;
    job_get(job, cgroup_unit(cgroup), "Service", "Type", "s", &query->type);
    job_get(job, cgroup_unit(cgroup), "Service", "MainPID", "u", &query->main_pid);
    job_get(job, cgroup_unit(cgroup), "Unit", "ActiveState", "s", &query->state);
}

static void judge(Job *job, void *data, char **error) {
    const Query *query = data;
    OwnCommand *command = query->command;

    if (!is_in_a_service(command))
        return;
    /* systemd knows nothing of a user's own services, so there the company alone decides. */
    if (query->main_pid) {
        pid_t main_pid = (pid_t)g_variant_get_uint32(query->main_pid);
        command->speaks_for_all = main_pid == command->pid || service_is_running_oneshot(query->type, query->state);
        /* Without a main process it is the ExecStartPre= of a daemon that is about to start in this cgroup. */
        if (main_pid == 0 && !command->speaks_for_all)
            return;
    }
    command->is_own = !look_around(command).strangers;
}

Task own_command_task(OwnCommand *command) {
    static const JobStep steps[] = {ask, judge, NULL};

    return (Task){steps, g_memdup2(&(Query){command}, sizeof(Query)), query_free};
}
