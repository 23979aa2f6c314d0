#pragma once

/* Moves a process into a scope of its own that yields to other work, for "slicectl run". Root asks systemd for that
 * itself, and other users ask the daemon. */

#include "config/setting.h"
#include "host/host.h"
#include "policy/binding.h"
#include "unit/job.h"

#define COMMANDS_PER_USER 16

typedef struct BackgroundRun {
    const Host *host;
    const Bindings *bindings;
    pid_t pid;
    uid_t uid;
    char *label;         /* for the scope's name */
    GPtrArray *settings; /* their paths are /dev/block/MAJOR:MINOR */
    bool is_services_own;

    /* The results. A confined process stays where it is, because leaving would free it of a limit; this says which. */
    char *scope, *confinement;
} BackgroundRun;

void background_run_clear(BackgroundRun *run);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BackgroundRun, background_run_clear)

/* Fails for a setting that this user may not give a command, or that this host cannot apply to one. */
int background_check(const Host *host, uid_t uid, const Setting *setting, char **error);

/* The run has to outlast the task. The process arrives in its scope shortly after the task has ended. */
Task background_task(BackgroundRun *run);

bool background_scope_is_of(const char *unit, uid_t uid);

/* The label of a service's own command is that service's name. */
bool background_scope_has_label(const char *unit, const char *label);
