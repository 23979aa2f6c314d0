/* Preloaded into the product. It confines it to the fake root, hands writes to kernel files to kernel_server.py, and
 * lets hangs.py delay or fail read() and fsync(). */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define EXIT_UNCONFINED 97
#define BUS_PREFIX "unix:path="

static const char *root, *sockets;

static bool is_within(const char *path, const char *directory, const char *below) {
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && strncmp(path + length, below, strlen(below)) == 0;
}

static void refuse(const char *why) {
    fprintf(stderr, "Not confined to a fake host: %s\n", why);
    _exit(EXIT_UNCONFINED);
}

__attribute__((constructor)) static void insist_on_fake_host(void) {
    const char *testbed = getenv("UMOCKDEV_DIR"), *bus = getenv("DBUS_SYSTEM_BUS_ADDRESS");

    root = secure_getenv("SLICED_ROOT");
    sockets = getenv("FAKE_HOST_SOCKETS");
    if (!root || !testbed || strcmp(root, testbed) != 0 || !strstr(root, "/umockdev."))
        refuse("SLICED_ROOT is no umockdev testbed");
    if (!sockets || !bus || !is_within(bus, BUS_PREFIX, sockets))
        refuse("the system bus is not the private one");
}

static ssize_t ask_kernel(int fd, const char *path, const void *data, size_t size) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct iovec request[] = {{(void *)path, strlen(path) + 1}, {(void *)data, size}};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    unsigned char error;

    snprintf(address.sun_path, sizeof address.sun_path, "%s/kernel", sockets);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) < 0 || writev(connection, request, 2) < 0 ||
        syscall(SYS_read, connection, &error, 1) != 1)
        error = EIO;
    /* A trigger lives as long as its descriptor, and signals through it. */
    if (error == 0 && strstr(path, "pressure"))
        dup2(connection, fd);
    close(connection);
    errno = error;
    return error == 0 ? (ssize_t)size : -1;
}

/* Takes a zeroed buffer. */
static void find_path(int fd, char path[PATH_MAX]) {
    char link[32];

    /* Not readlink(), whose answers umockdev edits. */
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    syscall(SYS_readlinkat, -1, link, path, PATH_MAX - 1);
}

/* Waits for as long as a test holds this call on this file. Returns the errno with which it is to fail, or 0. */
static int await_permission(int fd, const char *call) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!root)
        return 0;
    snprintf(address.sun_path, sizeof address.sun_path, "%s/hangs", sockets);
    if (syscall(SYS_faccessat, -1, address.sun_path, F_OK) < 0)
        return 0;

    char path[PATH_MAX] = "";
    find_path(fd, path);
    if (!is_within(path, root, "/"))
        return 0;

    char *inside = path + strlen(root);
    struct iovec parts[] = {{inside, strlen(inside) + 1}, {(void *)call, strlen(call)}};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    unsigned char error = 0;
    sigset_t all, before;

    /* No signal interrupts such a wait in the kernel. Here SIGKILL still does. */
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (connect(connection, (struct sockaddr *)&address, sizeof address) == 0 &&
        sendmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) >= 0)
        syscall(SYS_read, connection, &error, 1);
    close(connection);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

static bool is_permitted(int fd, const char *call) {
    int before = errno, error = await_permission(fd, call);

    errno = error != 0 ? error : before;
    return error == 0;
}

ssize_t read(int fd, void *data, size_t size) {
    static ssize_t (*next)(int, void *, size_t);

    if (!next)
        next = dlsym(RTLD_NEXT, "read");
    return is_permitted(fd, "read") ? next(fd, data, size) : -1;
}

int fsync(int fd) {
    return is_permitted(fd, "fsync") ? (int)syscall(SYS_fsync, fd) : -1;
}

ssize_t write(int fd, const void *data, size_t size) {
    char path[PATH_MAX] = "";

    find_path(fd, path);
    if (is_within(path, "", "/sys/") || is_within(path, "", "/proc/"))
        refuse(path);
    if (root && (is_within(path, root, "/sys/") || is_within(path, root, "/proc/")))
        return ask_kernel(fd, path + strlen(root), data, size);
    return syscall(SYS_write, fd, data, size);
}

/* The socket that stands in for a trigger reports each packet once, as the kernel does with EPOLLPRI. */
int epoll_ctl(int epoll_fd, int operation, int fd, struct epoll_event *event) {
    struct epoll_event edge;

    if (event && event->events == EPOLLPRI) {
        edge = (struct epoll_event){EPOLLIN | EPOLLET, event->data};
        event = &edge;
    }
    return (int)syscall(SYS_epoll_ctl, epoll_fd, operation, fd, event);
}

/* Not every release of umockdev moves udev's database into the testbed. */
FILE *fopen64(const char *path, const char *mode) {
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
    char moved[PATH_MAX];

    if (!root || !is_within(path, "", "/run/udev/"))
        return next(path, mode);
    snprintf(moved, sizeof moved, "%s%s", root, path);
    return next(moved, mode);
}
