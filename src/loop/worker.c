#include "loop/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "loop/timer.h"

/* Most work is done well within this, a fork included, so that one worker can take it all. */
#define SLOW_AFTER (50 * USEC_PER_MSEC)
/* Work can also be slow for want of CPU time, which more workers would make worse. Work that has taken a second most
 * likely hangs, and no longer counts. */
#define WORKERS_MAX 16
#define HUNG_AFTER USEC_PER_SEC
/* How long an idle worker stays if work has been coming in. */
#define LINGER (2 * USEC_PER_SEC)

/* A worker's only descriptors. The socket carries a Message, and the memory file the value that goes with it, so
 * sending never waits however large the value is. */
enum {
    SOCKET_FD = 3,
    MEMORY_FD,
    N_FDS
};

typedef struct Message {
    GVariant *(*run)(GVariant *argument); /* a fork has its code at the same addresses */
    size_t size;
} Message;

typedef struct Worker {
    Workers *workers;
    pid_t pid;
    sd_event_source *source; /* owns the socket */
    int memory;
    Work *work; /* NULL while it is idle */
} Worker;

struct Work {
    Workers *workers;
    const WorkType *type;
    GVariant *argument;
    void *data;
    Work **slot;
    Worker *worker; /* NULL while it waits */
    uint64_t began;
    bool overdue;
};

struct Workers {
    sd_event *event;
    WorkOrder order;
    GQueue waiting;
    GPtrArray *all; /* of Worker */
    sd_event_source *dispatch, *dispatch_timer;
    sd_event_source *dismissal, *dismissal_timer; /* of idle workers */
    uint64_t last_submitted;
    bool lingers, keeps_one;
};

static bool send_value(int socket, int memory, Message message, GVariant *value) {
    g_autoptr(GVariant) boxed = g_variant_ref_sink(g_variant_new_variant(value));

    message.size = g_variant_get_size(boxed);
    return pwrite(memory, g_variant_get_data(boxed), message.size, 0) == (ssize_t)message.size &&
           send(socket, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

/* NULL if the other side has gone. */
static GVariant *receive_value(int socket, int memory, Message *ret) {
    if (recv(socket, ret, sizeof *ret, 0) != sizeof *ret)
        return NULL;

    void *bytes = g_malloc(ret->size);
    g_autoptr(GVariant) boxed =
        g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE_VARIANT, bytes, ret->size, true, g_free, bytes));
    return pread(memory, bytes, ret->size, 0) == (ssize_t)ret->size ? g_variant_get_variant(boxed) : NULL;
}

/* A hung worker must keep neither the bus name nor the lock from the next daemon, nor hold a pipe open. */
static bool keep_only(int socket, int memory) {
    int null = open("/dev/null", O_RDWR);
    int kept[N_FDS] = {null, null, null, socket, memory};

    for (int fd = 0; fd < N_FDS; fd++)
        kept[fd] = fcntl(kept[fd], F_DUPFD, N_FDS);
    for (int fd = 0; fd < N_FDS; fd++)
        if (dup2(kept[fd], fd) < 0)
            return false;
    closefrom(N_FDS);
    return true;
}

G_GNUC_NORETURN static void serve(int socket, int memory) {
    Message message;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!keep_only(socket, memory))
        _exit(EXIT_FAILURE);
    for (;;) {
        g_autoptr(GVariant) argument = receive_value(SOCKET_FD, MEMORY_FD, &message);
        if (!argument)
            _exit(EXIT_SUCCESS);
        g_autoptr(GVariant) result = g_variant_take_ref(message.run(argument));
        if (!send_value(SOCKET_FD, MEMORY_FD, message, result))
            _exit(EXIT_FAILURE);
    }
}

static void work_free(void *data) {
    Work *work = data;

    if (work->slot)
        *work->slot = NULL;
    if (work->worker)
        work->worker->work = NULL;
    g_variant_unref(work->argument);
    g_free(work);
}

/* An idle worker exits when its socket closes. */
static void worker_free(void *data) {
    Worker *worker = data;

    if (worker->work) {
        kill(worker->pid, SIGKILL);
        work_free(worker->work);
    }
    sd_event_source_disable_unref(worker->source);
    close_fd(&worker->memory);
    g_free(worker);
}

static void wake(Workers *workers) {
    deferred_schedule(workers->dispatch);
}

static int on_reply(sd_event_source *source, int fd, uint32_t events, void *data) {
    Worker *worker = data;
    Workers *workers = worker->workers;
    g_autoptr(GVariant) result = receive_value(fd, worker->memory, &(Message){0});
    Work finished = worker->work ? *worker->work : (Work){0};

    if (worker->work)
        work_free(worker->work);
    if (!result)
        g_ptr_array_remove_fast(workers->all, worker);
    wake(workers);
    if (finished.type)
        finished.type->done(finished.data, result);
    return 0;
}

static Worker *fork_worker(Workers *workers) {
    auto_close int memory = memfd_create("work", MFD_CLOEXEC);
    int ends[2];

    if (memory < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return NULL;

    auto_close int ours = ends[0], theirs = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        serve(theirs, memory);

    g_autofree Worker *worker = g_new0(Worker, 1);
    if (pid < 0 || io_source_new(workers->event, &ours, EPOLLIN, on_reply, worker, &worker->source) < 0)
        return NULL;
    *worker = (Worker){workers, pid, worker->source, steal_fd(&memory)};
    g_ptr_array_add(workers->all, worker);
    return g_steal_pointer(&worker);
}

static Worker *find_idle(const Workers *workers) {
    FOREACH (Worker, worker, workers->all)
        if (!worker->work)
            return worker;
    return NULL;
}

/* When one more worker may be started, given that all are busy. */
static uint64_t next_fork(const Workers *workers) {
    uint64_t now = now_monotonic(), all_slow = 0, first_hung = NEVER;
    unsigned counted = 0;

    if (workers->order == WORK_IN_ORDER)
        return workers->all->len > 0 ? NEVER : AT_ONCE;
    FOREACH (const Worker, worker, workers->all) {
        uint64_t began = worker->work->began;
        all_slow = MAX(all_slow, began + SLOW_AFTER);
        if (began + HUNG_AFTER > now) {
            counted++;
            first_hung = MIN(first_hung, began + HUNG_AFTER);
        }
    }
    return counted < WORKERS_MAX ? all_slow : MAX(all_slow, first_hung);
}

static bool hand_over(Worker *worker, Work *work) {
    if (!send_value(sd_event_source_get_io_fd(worker->source), worker->memory, (Message){work->type->run},
                    work->argument)) {
        g_ptr_array_remove_fast(worker->workers->all, worker);
        return false;
    }
    worker->work = work;
    work->worker = worker;
    work->began = now_monotonic();
    return true;
}

/* Returns a piece of work for which no worker could be started, or NULL. */
static Work *start_waiting(Workers *workers) {
    while (!g_queue_is_empty(&workers->waiting)) {
        Worker *worker = find_idle(workers);
        uint64_t when = worker ? AT_ONCE : next_fork(workers);
        if (when > now_monotonic()) {
            timer_no_later_than(workers->dispatch_timer, when);
            break;
        }

        Work *work = g_queue_pop_head(&workers->waiting);
        /* An idle worker may have been killed. */
        if (worker && hand_over(worker, work))
            continue;
        worker = fork_worker(workers);
        if (!worker || !hand_over(worker, work))
            return work;
    }
    return NULL;
}

static void report_overdue(Workers *workers) {
    FOREACH (Worker, worker, workers->all) {
        Work *work = worker->work;
        if (!work || work->overdue || !work->type->overdue)
            continue;
        work->overdue = work->began + WORK_PATIENCE <= now_monotonic();
        if (work->overdue)
            work->type->overdue(work->data);
        else
            timer_no_later_than(workers->dispatch_timer, work->began + WORK_PATIENCE);
    }
}

static int dispatch(sd_event_source *source, void *data) {
    Workers *workers = data;

    timer_set(workers->dispatch_timer, NEVER);
    Work *failed = start_waiting(workers);

    report_overdue(workers);
    /* After a lone piece of work, lingering would cost an idle host a wake-up. */
    if (find_idle(workers) && workers->lingers)
        timer_set(workers->dismissal_timer, now_monotonic() + LINGER);
    else if (find_idle(workers))
        deferred_schedule(workers->dismissal);
    if (failed) {
        Work finished = *failed;
        work_free(failed);
        wake(workers);
        finished.type->done(finished.data, NULL);
    }
    return 0;
}

static int dismiss_idle(sd_event_source *source, void *data) {
    Workers *workers = data;
    bool keep = workers->keeps_one;

    for (unsigned i = workers->all->len; i-- > 0;) {
        if (((const Worker *)workers->all->pdata[i])->work)
            continue;
        if (!keep)
            g_ptr_array_remove_index_fast(workers->all, i);
        keep = false;
    }
    return 0;
}

static int schedule_deferred(sd_event_source *source, uint64_t usec, void *deferred) {
    deferred_schedule(deferred);
    return 0;
}

Workers *workers_new(sd_event *event, WorkOrder order) {
    Workers *workers = g_new(Workers, 1);

    *workers = (Workers){
        .event = event,
        .order = order,
        .all = g_ptr_array_new_with_free_func(worker_free),
        .dispatch = deferred_new(event, dispatch, workers),
        .dismissal = deferred_new(event, dismiss_idle, workers),
    };
    workers->dispatch_timer = timer_new(event, CLOCK_MONOTONIC, schedule_deferred, workers->dispatch);
    workers->dismissal_timer = timer_new(event, CLOCK_MONOTONIC, schedule_deferred, workers->dismissal);
    /* A result often leads to more work, which should find the worker still there. */
    sd_event_source_set_priority(workers->dismissal, SD_EVENT_PRIORITY_IDLE);
    return workers;
}

void workers_free(Workers *workers) {
    g_queue_clear_full(&workers->waiting, work_free);
    g_ptr_array_unref(workers->all);
    sd_event_source_disable_unref(workers->dispatch);
    sd_event_source_disable_unref(workers->dispatch_timer);
    sd_event_source_disable_unref(workers->dismissal);
    sd_event_source_disable_unref(workers->dismissal_timer);
    g_free(workers);
}

void workers_keep_one(Workers *workers, bool keep) {
    if (workers->keeps_one && !keep)
        wake(workers);
    workers->keeps_one = keep;
}

void work_submit(Workers *workers, const WorkType *type, GVariant *argument, void *data, Work **slot) {
    Work *work = g_new(Work, 1);
    uint64_t now = now_monotonic();

    *work = (Work){workers, type, g_variant_ref_sink(argument), data, slot};
    if (slot)
        *slot = work;
    /* Pieces that are submitted together count as one. */
    if (g_queue_is_empty(&workers->waiting))
        workers->lingers = now < workers->last_submitted + LINGER;
    g_queue_push_tail(&workers->waiting, work);
    workers->last_submitted = now;
    wake(workers);
}

void work_cancel(Work **slot) {
    Work *work = *slot;
    if (!work)
        return;

    Workers *workers = work->workers;
    if (work->worker)
        g_ptr_array_remove_fast(workers->all, work->worker);
    else {
        g_queue_remove(&workers->waiting, work);
        work_free(work);
    }
    wake(workers);
}

bool work_is_awaited(const Work *work) {
    return work && !work->overdue;
}

bool work_is_overdue(const Work *work) {
    return work && work->overdue;
}

GVariant *texts_pack(char *const *texts, size_t count) {
    GVariantBuilder packed = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("amay"));

    for (size_t i = 0; i < count; i++)
        g_variant_builder_add(&packed, "m@ay", texts[i] ? g_variant_new_bytestring(texts[i]) : NULL);
    return g_variant_builder_end(&packed);
}

char *texts_unpack(GVariant *packed, size_t index) {
    g_autoptr(GVariant) text = NULL;

    g_variant_get_child(packed, index, "m@ay", &text);
    return text ? g_variant_dup_bytestring(text, NULL) : NULL;
}
