#include "cli/log-relay.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/log.h"

static volatile sig_atomic_t told_to_stop;

static void note_signal(int number) {
    told_to_stop = true;
}

static bool pass_on(void) {
    char text[PIPE_BUF];
    ssize_t size = read(STDIN_FILENO, text, sizeof text);

    /* Text that the journal does not take is dropped, so that the command can go on. */
    for (ssize_t sent = 0, more = 0; sent < size && more >= 0; sent += more)
        more = write(STDOUT_FILENO, text + sent, size - sent);
    return size > 0;
}

/* A stop of the unit waits for this process. It stays for the command's last words, but not for what the command has
 * left running, which systemd ends only once the unit has stopped. */
static void relay(int command) {
    struct pollfd events[] = {{STDIN_FILENO, POLLIN}, {command, POLLIN}};
    sigset_t all, none;

    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &all, NULL);
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, number == SIGPIPE ? SIG_IGN : note_signal);

    while (!told_to_stop || events[1].fd >= 0) {
        if (ppoll(events, G_N_ELEMENTS(events), NULL, &none) <= 0)
            continue;
        if (events[0].revents && !pass_on())
            return;
        if (events[1].revents)
            events[1].fd = -1;
    }
    for (int left = fcntl(STDIN_FILENO, F_GETPIPE_SZ); left > 0 && poll(events, 1, 0) > 0 && pass_on();)
        left -= PIPE_BUF;
}

void log_relay_start(void) {
    const bool to_journal[] = {fd_is_journal(STDOUT_FILENO), fd_is_journal(STDERR_FILENO)};
    int ends[2], status = -1;

    if ((!to_journal[0] && !to_journal[1]) || pipe2(ends, O_CLOEXEC) < 0)
        return;

    auto_close int reading = ends[0], writing = ends[1], command = (int)syscall(SYS_pidfd_open, getpid(), 0);
    pid_t child = command >= 0 ? fork() : -1;
    if (child == 0) {
        /* The command must not find a child that it has not started. */
        pid_t grandchild = fork();
        if (grandchild == 0) {
            dup2(to_journal[0] ? STDOUT_FILENO : STDERR_FILENO, STDOUT_FILENO);
            dup2(reading, STDIN_FILENO);
            dup2(command, STDERR_FILENO);
            closefrom(STDERR_FILENO + 1);
            relay(STDERR_FILENO);
        }
        _exit(grandchild < 0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        return;
    if (to_journal[0])
        dup2(writing, STDOUT_FILENO);
    if (to_journal[1])
        dup2(writing, STDERR_FILENO);
}
