#include "cli/polkit-agent.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/program.h"

static GPid agent;

static void end_with_parent(void *unused) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* It has to restore the terminal before the shell gets it back. */
static void agent_stop(void) {
    kill(agent, SIGTERM);
    waitpid(agent, NULL, 0);
}

void polkit_agent_start(void) {
    g_autofree char *program = program_find("pkttyagent"), *nothing = NULL;
    int ends[2];

    if (agent || !program || pipe2(ends, O_CLOEXEC) < 0)
        return;

    auto_close int ready = ends[0];
    if (g_spawn_async_with_pipes_and_fds(NULL, STRINGS(program, "--fallback", "--notify-fd", "3"), NULL,
                                         G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CHILD_INHERITS_STDIN, end_with_parent,
                                         NULL, -1, -1, -1, &ends[1], (const int[]){3}, 1, &agent, NULL, NULL, NULL,
                                         NULL))
        atexit(agent_stop);
    close(ends[1]);
    /* It closes the descriptor once it has registered. */
    fd_read_all(ready, &nothing, NULL);
}
