#include "loop/worker.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/files.h"

#define RESULT_FD 3

struct Child {
    sd_event_source *source; /* the loop's, so that an abandoned child is still reaped */
    int result_fd;
    ChildDone done;
    void *data;
};

G_GNUC_NORETURN static void run_child(ChildWork work, const void *input, int result_fd) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A hung child must keep neither the bus name nor the lock from the next daemon. */
    if (dup2(result_fd, RESULT_FD) < 0)
        _exit(EXIT_FAILURE);
    closefrom(RESULT_FD + 1);

    GVariant *result = work(input);
    size_t size = g_variant_get_size(result);
    _exit(size == 0 || write(RESULT_FD, g_variant_get_data(result), size) == (ssize_t)size ? EXIT_SUCCESS
                                                                                           : EXIT_FAILURE);
}

static int on_child_exit(sd_event_source *source, const siginfo_t *info, void *data) {
    Child *child = data;
    g_autoptr(GVariant) result = NULL;
    char *bytes;
    size_t size;

    if (info->si_code == CLD_EXITED && info->si_status == EXIT_SUCCESS && lseek(child->result_fd, 0, SEEK_SET) == 0 &&
        fd_read_all(child->result_fd, &bytes, &size) >= 0)
        result = g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE_VARDICT, bytes, size, false, g_free, bytes));
    if (child->done)
        child->done(child->data, result);

    /* Takes the source back from the loop, to free it. */
    sd_event_source_ref(source);
    sd_event_source_set_floating(source, false);
    sd_event_source_unref(source);
    return 0;
}

static void child_free(void *data) {
    Child *child = data;
    close_fd(&child->result_fd);
    g_free(child);
}

int child_start(sd_event *event, ChildWork work, const void *input, ChildDone done, void *data, Child **ret) {
    auto_close int result_fd = memfd_create("result", MFD_CLOEXEC);
    pid_t pid = result_fd < 0 ? -1 : fork();
    if (pid < 0)
        return negative_errno();
    if (pid == 0)
        run_child(work, input, result_fd);

    Child *child = g_new(Child, 1);
    *child = (Child){.result_fd = steal_fd(&result_fd), .done = done, .data = data};
    int r = sd_event_add_child(event, &child->source, pid, WEXITED, on_child_exit, child);
    if (r < 0) {
        kill(pid, SIGKILL);
        child_free(child);
        return r;
    }

    sd_event_source_set_destroy_callback(child->source, child_free);
    sd_event_source_set_floating(child->source, true);
    sd_event_source_unref(child->source);
    *ret = child;
    return 0;
}

void child_kill(Child *child) {
    sd_event_source_send_child_signal(child->source, SIGKILL, NULL, 0);
}

void child_abandon(Child *child) {
    if (!child)
        return;
    child->done = NULL;
    child_kill(child);
}
