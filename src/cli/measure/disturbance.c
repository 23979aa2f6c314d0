#include "cli/measure/disturbance.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/files.h"
#include "cli/measure/test-area.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"

#define WINDOW_SECONDS 3
/* The share of the disk's requests or bytes that others may have. The ceiling has the same margin under the
 * capacity. */
#define TOLERATED_SHARE 0.05

#define NAP (5 * USEC_PER_MSEC)
/* No timer is exact. */
#define TOLERATED_DELAY (2 * USEC_PER_MSEC)

typedef struct Reading {
    Traffic disk;
    double requests, bytes; /* of others */
} Reading;

struct Disturbance {
    const Host *host;
    const Disk *disk;
    char *own_prefix;
    Reading last;

    GThread *sleeper;
    atomic_bool ending;
    atomic_uint_fast64_t lost_usec;
    uint64_t lost_since;
};

static Reading take_reading(const Disturbance *d) {
    g_autoptr(GPtrArray) names = cgroup_children(d->host->cgroup_root);
    Reading reading = {disk_traffic(d->disk)};

    FOREACH (const char, name, names) {
        g_autofree char *directory = g_build_filename(d->host->cgroup_root, name, NULL);
        g_autofree char *text = g_str_has_prefix(name, d->own_prefix) ? NULL : attribute_read(directory, "io.stat");
        CgroupIo io = cgroup_io_parse(text, d->disk->device);
        reading.requests += io.requests[READS] + io.requests[WRITES];
        reading.bytes += io.bytes[READS] + io.bytes[WRITES];
    }
    return reading;
}

/* Many hypervisors report no stolen time. But nothing in the guest delays a real-time thread, so it wakes late only
 * when its CPU was not running. */
static void *sleep_and_count(void *data) {
    Disturbance *d = data;

    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) < 0)
        return NULL;
    while (!d->ending) {
        uint64_t due = now_monotonic() + NAP + TOLERATED_DELAY;
        g_usleep(NAP);
        uint64_t now = now_monotonic();
        d->lost_usec += now - MIN(now, due);
    }
    return NULL;
}

Disturbance *disturbance_watch(const Host *host, const Disk *disk, const char *own_prefix) {
    Disturbance *d = g_new(Disturbance, 1);

    *d = (Disturbance){host, disk, g_strdup(own_prefix), .lost_since = now_monotonic()};
    d->last = take_reading(d);
    d->sleeper = g_thread_new("sleeper", sleep_and_count, d);
    return d;
}

void disturbance_free(Disturbance *d) {
    d->ending = true;
    g_thread_join(d->sleeper);
    g_free(d->own_prefix);
    g_free(d);
}

char *disturbance_check(Disturbance *d) {
    if (now_seconds() < d->last.disk.seconds + WINDOW_SECONDS)
        return NULL;

    Reading before = d->last, now = d->last = take_reading(d);
    Traffic all = traffic_between(before.disk, now.disk);
    double iops = (now.requests - before.requests) / all.seconds, bps = (now.bytes - before.bytes) / all.seconds;

    if (iops <= MAX(QUIET_IOPS, TOLERATED_SHARE * traffic_requests(all) / all.seconds) &&
        bps <= MAX(QUIET_BPS, TOLERATED_SHARE * traffic_bytes(all) / all.seconds))
        return NULL;
    return g_strdup_printf(_("Others have used %s meanwhile (%.0f IOPS, %.1f MB/s)"), d->disk->name, iops, bps / 1e6);
}

double disturbance_take_lost_time(Disturbance *d) {
    uint64_t now = now_monotonic(), span = MAX(now - d->lost_since, 1);

    d->lost_since = now;
    return (double)atomic_exchange(&d->lost_usec, 0) / (double)span;
}
