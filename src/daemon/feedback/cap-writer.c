#include "daemon/feedback/cap-writer.h"

#include <sys/sysmacros.h>

#include "base/log.h"
#include "loop/worker.h"
#include "unit/moving-cap.h"

#define RETRY_INTERVAL USEC_PER_SEC

struct CapWriter {
    const Host *host;
    Workers *workers;
    GHashTable *devices; /* those that may have a cap, by number */
    sd_event_source *retry;
};

typedef struct CappedDevice {
    dev_t number;
    CapWriter *writer;
    char *wanted, *submitted, *written; /* lists of caps */
    Work *work;
    bool has_failed;
} CappedDevice;

static void device_free(void *data) {
    CappedDevice *device = data;

    work_cancel(&device->work);
    g_free(device->wanted);
    g_free(device->submitted);
    g_free(device->written);
    g_free(device);
}

static GVariant *write_caps(GVariant *order) {
    const char *root, *list;
    guint64 device;

    g_variant_get(order, "(^&ayt^&ay)", &root, &device, &list);
    return g_variant_new_int32(moving_caps_set(&(Host){.cgroup_root = root}, device, list));
}

static void submit(CappedDevice *device);

static void on_written(void *data, GVariant *result) {
    CappedDevice *device = data;
    CapWriter *writer = device->writer;
    int r = result ? g_variant_get_int32(result) : -ECHILD;

    if (r < 0 && !device->has_failed)
        log_warning("Cannot change the caps on the device %u:%u: %s", major(device->number), minor(device->number),
                    result ? g_strerror(-r) : WORKER_FAILED);
    device->has_failed = r < 0;
    replace_string(&device->written, g_steal_pointer(&device->submitted));

    if (r < 0)
        timer_no_later_than(writer->retry, now_monotonic() + RETRY_INTERVAL);
    else if (!streq(device->wanted, device->written))
        submit(device);
    else if (!*device->wanted) {
        moving_caps_forget(device->number);
        g_hash_table_remove(writer->devices, &device->number);
        workers_keep_one(writer->workers, g_hash_table_size(writer->devices) > 0);
    }
}

static void submit(CappedDevice *device) {
    static const WorkType writing = {write_caps, on_written};
    const CapWriter *writer = device->writer;

    if (device->work)
        return;
    device->submitted = g_strdup(device->wanted);
    workers_keep_one(writer->workers, true);
    work_submit(writer->workers, &writing,
                g_variant_new("(^ayt^ay)", writer->host->cgroup_root, (guint64)device->number, device->wanted), device,
                &device->work);
}

static int on_retry(sd_event_source *source, uint64_t usec, void *data) {
    FOREACH_VALUE (CappedDevice, device, ((CapWriter *)data)->devices)
        submit(device);
    return 0;
}

static void want(CapWriter *writer, dev_t number, const char *list) {
    CappedDevice *device = g_hash_table_lookup(writer->devices, &number);

    if (!device) {
        device = g_memdup2(&(CappedDevice){number, writer}, sizeof *device);
        g_hash_table_insert(writer->devices, &device->number, device);
    }
    replace_string(&device->wanted, g_strdup(list));
    submit(device);
}

void cap_writer_set(CapWriter *writer, dev_t device, const Caps *caps) {
    g_autoptr(GString) list = g_string_new(NULL);
    g_autoptr(GPtrArray) cgroups = caps ? sorted_keys(caps->users) : NULL;

    FOREACH (const char, cgroup, cgroups) {
        const CapUser *user = g_hash_table_lookup(caps->users, cgroup);

        for (Direction d = READS; d < N_DIRECTIONS; d++)
            if (user->streams[d].cap > 0)
                moving_caps_append(list, cgroup, d, user->streams[d].cap);
    }
    if (list->len > 0 || g_hash_table_contains(writer->devices, &device))
        want(writer, device, list->str);
}

bool cap_writer_is_behind(const CapWriter *writer, dev_t device) {
    const CappedDevice *capped = g_hash_table_lookup(writer->devices, &device);

    return capped && capped->work && !streq(capped->wanted, capped->written);
}

CapWriter *cap_writer_new(sd_event *event, const Host *host) {
    CapWriter *writer = g_new(CapWriter, 1);
    g_autoptr(GArray) left = moving_caps_list_devices();

    *writer = (CapWriter){host, workers_new(event, WORK_INDEPENDENT),
                          g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, device_free),
                          timer_new(event, CLOCK_MONOTONIC, on_retry, writer)};
    for (size_t i = 0; host->cgroup_root && i < left->len; i++)
        want(writer, g_array_index(left, dev_t, i), "");
    return writer;
}

void cap_writer_free(CapWriter *writer) {
    g_hash_table_unref(writer->devices);
    workers_free(writer->workers);
    sd_event_source_disable_unref(writer->retry);
    g_free(writer);
}
