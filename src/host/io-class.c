#include "host/io-class.h"

#include <linux/ioprio.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "base/text.h"
#include "host/cgroup-tree.h"

/* Each costs the loop two system calls. */
#define MOST_THREADS_SEEN 1024

bool thread_has_idle_policy(pid_t thread) {
    return (sched_getscheduler(thread) & ~SCHED_RESET_ON_FORK) == SCHED_IDLE;
}

/* A thread without a class of its own takes it from its CPU policy. */
static bool is_idle(pid_t thread, long priority) {
    return IOPRIO_PRIO_CLASS(priority) == IOPRIO_CLASS_NONE ? thread_has_idle_policy(thread)
                                                            : IOPRIO_PRIO_CLASS(priority) == IOPRIO_CLASS_IDLE;
}

/* Negative for a thread that has ended. */
static long priority_of(pid_t thread) {
    return syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, thread);
}

typedef struct Seen {
    bool idle, normal;
    unsigned threads;
} Seen;

static bool note_until_mixed(pid_t thread, void *data) {
    Seen *seen = data;
    long priority = priority_of(thread);

    if (priority >= 0)
        *(is_idle(thread, priority) ? &seen->idle : &seen->normal) = true;
    return (!seen->idle || !seen->normal) && ++seen->threads < MOST_THREADS_SEEN;
}

static bool note_until_normal(pid_t thread, void *seen) {
    return note_until_mixed(thread, seen) && !((Seen *)seen)->normal;
}

IdleThreads cgroup_idle_threads(const char *directory) {
    Seen seen = {0};

    bool is_alike = cgroup_visit_threads(directory, note_until_mixed, &seen);
    return !seen.idle ? IDLE_NONE : is_alike ? IDLE_ALL : IDLE_SOME;
}

bool cgroup_is_all_idle(const char *directory) {
    Seen seen = {0};

    return cgroup_visit_threads(directory, note_until_normal, &seen) && seen.idle;
}

typedef struct Count {
    GHashTable *before; /* a thread -> its bytes, as a uint64_t */
    ClassBytes bytes;
} Count;

/* The file of a whole process would also count the children that it has waited for. */
static uint64_t bytes_of(pid_t thread) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/io", thread, thread), *text = attribute_read(path, NULL);

    return text_sum_numbers(text, STRINGS("read_bytes", "write_bytes"));
}

static bool note_start(pid_t thread, void *data) {
    g_hash_table_insert(((Count *)data)->before, GINT_TO_POINTER(thread),
                        g_memdup2(&(uint64_t){bytes_of(thread)}, sizeof(uint64_t)));
    return true;
}

static bool add_gain(pid_t thread, void *data) {
    Count *count = data;
    const uint64_t *before = g_hash_table_lookup(count->before, GINT_TO_POINTER(thread));
    uint64_t now = bytes_of(thread);

    *(is_idle(thread, priority_of(thread)) ? &count->bytes.idle : &count->bytes.normal) +=
        now - MIN(before ? *before : 0, now);
    return true;
}

ClassBytes cgroup_count_by_class(const char *directory, uint64_t usec) {
    g_autoptr(GHashTable) before = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Count count = {before};

    cgroup_visit_threads(directory, note_start, &count);
    g_usleep(usec);
    cgroup_visit_threads(directory, add_gain, &count);
    return count.bytes;
}

int io_class_become_idle(void) {
    return syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0)) < 0
               ? negative_errno()
               : 0;
}
