#include "daemon/storage.h"

#include "base/files.h"
#include "loop/worker.h"

struct Storage {
    Workers *worker;
    GQueue writes;
};

typedef struct Write {
    char *path;
    StorageDone done;
    void *data;
} Write;

static void write_free(void *write) {
    g_free(((Write *)write)->path);
    g_free(write);
}

Storage *storage_new(sd_event *event) {
    return g_memdup2(&(Storage){workers_new(event, WORK_IN_ORDER)}, sizeof(Storage));
}

void storage_free(Storage *storage) {
    workers_free(storage->worker);
    g_queue_clear_full(&storage->writes, write_free);
    g_free(storage);
}

static GVariant *write_file(GVariant *argument) {
    const char *path, *text;

    g_variant_get(argument, "(^&ay^&ay)", &path, &text);
    return g_variant_new_int32(file_update(path, text));
}

static void on_written(void *data, GVariant *result) {
    Write *write = g_queue_pop_head(&((Storage *)data)->writes);
    g_autofree char *error = NULL;

    if (!result || g_variant_get_int32(result) < 0)
        error_set(&error, "Cannot write %s: %s", write->path,
                  result ? g_strerror(-g_variant_get_int32(result)) : WORKER_FAILED);
    write->done(write->data, error);
    write_free(write);
}

void storage_write(Storage *storage, const char *path, const char *text, StorageDone done, void *data) {
    static const WorkType writing = {write_file, on_written};

    g_queue_push_tail(&storage->writes, g_memdup2(&(Write){g_strdup(path), done, data}, sizeof(Write)));
    work_submit(storage->worker, &writing, g_variant_new("(^ay^ay)", path, text), storage, NULL);
}
