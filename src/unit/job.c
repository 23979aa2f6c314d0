#include "unit/job.h"

#include "base/bus-util.h"
#include "base/files.h"

/* dbus-daemon lets a connection await 128 replies, and the questions to polkit may take the rest. */
#define CALLS_MAX 16
/* systemd answers nothing during a daemon-reload, and gives its generators 90 seconds. */
#define DAEMON_PATIENCE (3 * USEC_PER_MINUTE)

struct JobQueue {
    sd_bus *bus;
    Workers *readers; /* NULL: files are read in this process */
    uint64_t patience;
    GQueue turns; /* the jobs that have calls to send */
    unsigned in_flight;
};

typedef struct Call {
    Job *job;
    char *unit;         /* whose property is read; NULL for a method of the manager */
    const char *method; /* a literal, as are the next two */
    const char *tolerated, *type;
    bool may_fail;
    GVariant *arguments;
    GVariant **ret;
    sd_bus_slot *slot;
} Call;

struct Job {
    JobQueue *queue;
    GSList *tasks; /* the one under way, and then those that wait for it */
    JobDone done;
    void *owner;
    Job **slot;

    GQueue unsent;
    GPtrArray *sent;
    GPtrArray *paths; /* of the files for the reader */
    GHashTable *files;
    Work *reading, *writing;
    char *error;
};

static void call_free(void *data) {
    Call *call = data;

    if (call->slot)
        call->job->queue->in_flight--;
    sd_bus_slot_unref(call->slot);
    g_clear_pointer(&call->arguments, g_variant_unref);
    g_free(call->unit);
    g_free(call);
}

static void task_free(void *data) {
    Task *task = data;

    if (task->free_data)
        task->free_data(task->data);
    g_free(task);
}

static void job_free(Job *job) {
    *job->slot = NULL;
    g_queue_remove(&job->queue->turns, job);
    g_queue_clear_full(&job->unsent, call_free);
    g_ptr_array_unref(job->sent);
    g_ptr_array_unref(job->paths);
    work_cancel(&job->reading);
    work_cancel(&job->writing);
    g_slist_free_full(job->tasks, task_free);
    g_free(job->error);
    g_free(job);
}

static void note_failure(const Call *call, const char *cause) {
    if (call->unit)
        error_set(&call->job->error, "cannot ask systemd about %s: %s", call->unit, cause);
    else
        error_set(&call->job->error, "systemd refused %s: %s", call->method, cause);
}

static int store_result(const Call *call, sd_bus_message *reply) {
    g_autoptr(GVariant) value = NULL;
    int r = bus_read_value(reply, &value);
    if (r <= 0)
        return r < 0 ? r : -EBADMSG;

    g_autoptr(GVariant) result =
        g_variant_is_of_type(value, G_VARIANT_TYPE_VARIANT) ? g_variant_get_variant(value) : g_variant_ref(value);
    if (!g_variant_is_of_type(result, G_VARIANT_TYPE(call->type)))
        return -EBADMSG;
    g_clear_pointer(call->ret, g_variant_unref);
    *call->ret = g_steal_pointer(&result);
    return 0;
}

static void advance(Job *job);

static int on_reply(sd_bus_message *reply, void *data, sd_bus_error *unused) {
    Call *call = data;
    Job *job = call->job;
    const sd_bus_error *error = sd_bus_message_get_error(reply);
    int r = !error && call->ret ? store_result(call, reply) : 0;

    if (r < 0 || (error && !call->may_fail && !streq(error->name, call->tolerated)))
        note_failure(call, bus_error_text(error, r < 0 ? r : -EIO));
    g_ptr_array_remove_fast(job->sent, call);
    advance(job);
    return 0;
}

static int send_call(const JobQueue *queue, Call *call) {
    g_autoptr(sd_bus_message) message = NULL;
    g_autofree char *path = NULL;
    int r = !isempty(call->unit) ? sd_bus_path_encode(SYSTEMD_PATH "/unit", call->unit, &path) : 0;

    if (r >= 0)
        r = bus_new_call(queue->bus, SYSTEMD_BUS_NAME, path ? path : SYSTEMD_PATH,
                         call->unit ? "org.freedesktop.DBus.Properties" : SYSTEMD_MANAGER, call->method,
                         call->arguments, &message);
    return r < 0 ? r : sd_bus_call_async(queue->bus, &call->slot, message, on_reply, call, queue->patience);
}

/* Returns a job whose call could not be sent, or NULL. */
static Job *send_calls(JobQueue *queue) {
    while (queue->in_flight < CALLS_MAX && !g_queue_is_empty(&queue->turns)) {
        Job *job = g_queue_pop_head(&queue->turns);
        Call *call = g_queue_pop_head(&job->unsent);
        int r = send_call(queue, call);

        g_ptr_array_add(job->sent, call);
        if (r < 0) {
            note_failure(call, g_strerror(-r));
            return job;
        }
        queue->in_flight++;
        if (!g_queue_is_empty(&job->unsent))
            g_queue_push_tail(&queue->turns, job);
    }
    return NULL;
}

static void finish(Job *job) {
    g_autofree char *error = g_steal_pointer(&job->error);
    JobDone done = job->done;
    void *owner = job->owner;

    job_free(job);
    done(owner, error);
}

static void serve_queue(JobQueue *queue) {
    for (Job *failed; (failed = send_calls(queue));)
        finish(failed);
}

static GBytes *read_file(const char *path) {
    char *bytes = NULL;
    size_t size = 0;

    file_read(path, &bytes, &size);
    return g_bytes_new_take(bytes, size);
}

static GVariant *read_files(GVariant *argument) {
    GVariantBuilder contents = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("aay"));
    g_auto(GStrv) paths = g_variant_dup_bytestring_array(argument, NULL);

    FOREACH_STRING (path, paths) {
        g_autoptr(GBytes) bytes = read_file(path);
        g_variant_builder_add_value(&contents, g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, bytes, true));
    }
    return g_variant_builder_end(&contents);
}

static void on_files_read(void *data, GVariant *contents) {
    Job *job = data;

    if (!contents)
        error_set(&job->error, "%s", _(WORKER_FAILED));
    FOREACH (const char, path, contents ? job->paths : NULL) {
        g_autoptr(GVariant) content = g_variant_get_child_value(contents, path_index);
        g_hash_table_insert(job->files, g_strdup(path), g_variant_get_data_as_bytes(content));
    }
    g_ptr_array_set_size(job->paths, 0);
    advance(job);
}

static bool is_waiting(const Job *job) {
    return job->unsent.length + job->sent->len + job->paths->len > 0 || job->writing;
}

static void advance(Job *job) {
    static const WorkType reading = {read_files, on_files_read};
    JobQueue *queue = job->queue;

    while (!job->error && !is_waiting(job) && job->tasks) {
        Task *task = job->tasks->data;
        if (*task->steps)
            (*task->steps++)(job, task->data, &job->error);
        else {
            job->tasks = g_slist_delete_link(job->tasks, job->tasks);
            task_free(task);
        }
    }

    if (job->error || !is_waiting(job))
        finish(job);
    else if (job->paths->len > 0 && !job->reading)
        work_submit(queue->readers, &reading,
                    g_variant_new_bytestring_array((const char *const *)job->paths->pdata, job->paths->len), job,
                    &job->reading);
    serve_queue(queue);
}

JobQueue *job_queue_new(sd_bus *bus, Workers *readers) {
    return g_memdup2(&(JobQueue){bus, readers, DAEMON_PATIENCE}, sizeof(JobQueue));
}

void job_queue_free(JobQueue *queue) {
    g_free(queue);
}

void job_start(JobQueue *queue, Task task, JobDone done, void *owner, Job **slot) {
    *slot = g_new(Job, 1);
    **slot = (Job){queue,
                   NULL,
                   done,
                   owner,
                   slot,
                   .sent = g_ptr_array_new_with_free_func(call_free),
                   .paths = g_ptr_array_new_with_free_func(g_free)};
    job_insert(*slot, task);
    advance(*slot);
}

void job_cancel(Job **slot) {
    if (*slot)
        job_free(*slot);
}

static void keep_error(void *slot, const char *error) {
    replace_string(slot, g_strdup(error));
}

int job_run(sd_bus *bus, Task task, char **error) {
    JobQueue queue = {bus};
    g_autofree char *failure = NULL;
    Job *job = NULL;
    int r = 0;

    job_start(&queue, task, keep_error, &failure, &job);
    while (job && r >= 0)
        if ((r = sd_bus_process(bus, NULL)) == 0 && (r = sd_bus_wait(bus, NEVER)) == -EINTR)
            r = 0;
    job_cancel(&job);
    return failure || r < 0 ? fail(error, -EIO, "%s", failure ? failure : g_strerror(-r)) : 0;
}

static void add_call(Job *job, Call call) {
    call.job = job;
    if (call.arguments)
        g_variant_ref_sink(call.arguments);
    if (g_queue_is_empty(&job->unsent))
        g_queue_push_tail(&job->queue->turns, job);
    g_queue_push_tail(&job->unsent, g_memdup2(&call, sizeof call));
}

void job_insert(Job *job, Task task) {
    job->tasks = g_slist_prepend(job->tasks, g_memdup2(&task, sizeof task));
}

static void add_get(Job *job, const char *unit, const char *interface, const char *property, Call call) {
    g_autofree char *full_interface = g_strconcat(SYSTEMD_BUS_NAME ".", interface, NULL);

    call.unit = g_strdup(unit);
    call.method = "Get";
    call.arguments = g_variant_new("(ss)", full_interface, property);
    add_call(job, call);
}

void job_get(Job *job, const char *unit, const char *interface, const char *property, const char *type,
             GVariant **ret) {
    add_get(job, unit, interface, property, (Call){.type = type, .ret = ret});
}

void job_try_get(Job *job, const char *unit, const char *interface, const char *property, GVariant **ret) {
    add_get(job, unit, interface, property, (Call){.type = "*", .may_fail = true, .ret = ret});
}

void job_call(Job *job, const char *method, GVariant *arguments, const char *tolerated) {
    add_call(job, (Call){.method = method, .tolerated = tolerated, .arguments = arguments});
}

void job_ask(Job *job, const char *method, GVariant *arguments, const char *type, GVariant **ret) {
    add_call(job, (Call){.method = method, .type = type, .arguments = arguments, .ret = ret});
}

void job_find_unit(Job *job, const char *unit, GVariant **ret) {
    add_call(job, (Call){.method = "GetUnit",
                         .tolerated = SYSTEMD_BUS_NAME ".NoSuchUnit",
                         .type = "o",
                         .arguments = g_variant_new("(s)", unit),
                         .ret = ret});
}

GHashTable *job_files_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
}

void job_read_file(Job *job, const char *path, GHashTable *files) {
    /* /run is in memory, but a unit file that is linked into it may lie anywhere. */
    g_autofree char *real = rooted(path);

    if (!job->queue->readers || (path_is_within(path, "/run") && !g_file_test(real, G_FILE_TEST_IS_SYMLINK)))
        g_hash_table_insert(files, g_strdup(path), read_file(path));
    else {
        job->files = files;
        g_ptr_array_add(job->paths, g_strdup(path));
    }
}

static GVariant *write_attribute(GVariant *argument) {
    g_autofree char *directory = texts_unpack(argument, 0), *name = texts_unpack(argument, 1),
                    *text = texts_unpack(argument, 2);

    return g_variant_new_int32(attribute_write(directory, name, text));
}

static void on_written(void *job, GVariant *result) {
    advance(job);
}

void job_write_attribute(Job *job, const char *directory, const char *name, const char *text) {
    static const WorkType writing = {write_attribute, on_written};

    if (job->queue->readers)
        work_submit(job->queue->readers, &writing, texts_pack((char *const *)STRINGS(directory, name, text), 3), job,
                    &job->writing);
    else
        attribute_write(directory, name, text);
}
