#pragma once

/* Whether a command of "slicectl run" is what its service is there for. Such a command stays, and the service yields
 * for as long as it runs. Any other has to leave, or a daemon would yield along with what it has spawned. */

#include "host/host.h"
#include "unit/job.h"

typedef struct OwnCommand {
    const Host *host;
    pid_t pid;
    char *cgroup; /* of the process; may be NULL */

    /* The results. */
    bool is_own;
    bool speaks_for_all; /* the service's other processes are part of the same job, whatever they are */
} OwnCommand;

void own_command_clear(OwnCommand *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwnCommand, own_command_clear)

/* The command has to outlast the task. */
Task own_command_task(OwnCommand *command);

/* Whether a process under SCHED_IDLE is still at work in the service, and no daemon has joined it. */
bool own_command_goes_on(const OwnCommand *command);
