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

/* Returns whether the walk is to go on. */
typedef bool (*Visit)(const char *thread, bool idle, void *data);

static bool visit_threads(const char *directory, Visit visit, void *data) {
    g_autofree char *list = attribute_read(directory, "cgroup.threads");
    g_auto(GStrv) threads = text_split(list, "\n");

    FOREACH_STRING (thread, threads) {
        /* A thread of another PID namespace is listed as 0, which would mean ourselves. */
        long id = strtol(thread, NULL, 10), priority = id > 0 ? syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, id) : -1;
        if (priority >= 0 && !visit(thread, is_idle((pid_t)id, priority), data))
            return false;
    }

    g_autoptr(GPtrArray) children = cgroup_children(directory);
    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        if (!visit_threads(below, visit, data))
            return false;
    }
    return true;
}

typedef struct Seen {
    bool idle, normal;
    unsigned threads;
} Seen;

static bool note_until_mixed(const char *thread, bool idle, void *data) {
    Seen *seen = data;

    *(idle ? &seen->idle : &seen->normal) = true;
    return (!seen->idle || !seen->normal) && ++seen->threads < MOST_THREADS_SEEN;
}

static bool note_until_normal(const char *thread, bool idle, void *data) {
    return note_until_mixed(thread, idle, data) && idle;
}

IdleThreads cgroup_idle_threads(const char *directory) {
    Seen seen = {0};

    bool is_alike = visit_threads(directory, note_until_mixed, &seen);
    return !seen.idle ? IDLE_NONE : is_alike ? IDLE_ALL : IDLE_SOME;
}

bool cgroup_is_all_idle(const char *directory) {
    Seen seen = {0};

    return visit_threads(directory, note_until_normal, &seen) && seen.idle;
}

typedef struct Count {
    GHashTable *before; /* a thread -> its bytes, as a uint64_t */
    ClassBytes bytes;
} Count;

/* The file of a whole process would also count the children that it has waited for. */
static uint64_t bytes_of(const char *thread) {
    g_autofree char *directory = g_build_filename("/proc", thread, "task", thread, NULL),
                    *text = attribute_read(directory, "io");
    uint64_t read_bytes = 0, write_bytes = 0;

    text_find_number(text, "read_bytes", &read_bytes);
    text_find_number(text, "write_bytes", &write_bytes);
    return read_bytes + write_bytes;
}

static bool note_start(const char *thread, bool idle, void *data) {
    g_hash_table_insert(((Count *)data)->before, g_strdup(thread),
                        g_memdup2(&(uint64_t){bytes_of(thread)}, sizeof(uint64_t)));
    return true;
}

static bool add_gain(const char *thread, bool idle, void *data) {
    Count *count = data;
    const uint64_t *before = g_hash_table_lookup(count->before, thread);
    uint64_t now = bytes_of(thread);

    *(idle ? &count->bytes.idle : &count->bytes.normal) += now - MIN(before ? *before : 0, now);
    return true;
}

ClassBytes cgroup_count_by_class(const char *directory, uint64_t usec) {
    g_autoptr(GHashTable) before = string_table_new();
    Count count = {before};

    visit_threads(directory, note_start, &count);
    g_usleep(usec);
    visit_threads(directory, add_gain, &count);
    return count.bytes;
}

int io_class_become_idle(void) {
    return syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0, IOPRIO_PRIO_VALUE(IOPRIO_CLASS_IDLE, 0)) < 0
               ? negative_errno()
               : 0;
}
