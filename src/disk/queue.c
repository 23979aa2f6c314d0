#include "disk/queue.h"

#include <sys/sysmacros.h>

#include "disk/udev.h"

/* The kernel's own request size is at least this, unless the hardware allows less. */
#define LEAST_DEFAULT_REQUEST_KIB 1280

static char *read_wbt(const char *queue) {
    g_autofree char *rotational = attribute_read(queue, "rotational"),
                    *usec = attribute_read(queue, knob_names[KNOB_WBT]);
    return g_strdup(streq(usec, streq(rotational, "1") ? WBT_ROTATIONAL : "2000") ? WBT_DEFAULT : usec);
}

void queue_read(const char *sysfs, Knobs *ret) {
    g_autofree char *queue = g_build_filename(sysfs, "queue", NULL);
    g_autofree char *schedulers = attribute_read(queue, knob_names[KNOB_SCHEDULER]);
    const char *chosen = schedulers ? strchr(schedulers, '[') : NULL;

    *ret = (Knobs){{
        [KNOB_SCHEDULER] = chosen ? g_strndup(chosen + 1, strcspn(chosen + 1, "]")) : NULL,
        [KNOB_NO_MERGES] = attribute_read(queue, knob_names[KNOB_NO_MERGES]),
        [KNOB_WBT] = read_wbt(queue),
        [KNOB_REQUEST_SIZE] = attribute_read(queue, knob_names[KNOB_REQUEST_SIZE]),
        [KNOB_IO_STATS] = attribute_read(queue, knob_names[KNOB_IO_STATS]),
    }};
}

/* Newer kernels take any size that is written for the user's choice, and hand it on to stacked devices, until 0 is
 * written. Returns whether that has brought this size. It is not tried for one that someone must have chosen, because
 * larger requests would pass meanwhile. */
static bool reset_request_size(const char *queue, const char *value) {
    const char *name = knob_names[KNOB_REQUEST_SIZE];
    uint64_t kib = g_ascii_strtoull(value, NULL, 10);
    uint64_t hardware = attribute_number(queue, "max_hw_sectors_kb", UNLIMITED);

    return kib >= MIN(LEAST_DEFAULT_REQUEST_KIB, hardware) && attribute_write(queue, name, "0\n") >= 0 &&
           attribute_number(queue, name, 0) == kib;
}

static int write_knob(const Host *host, const Disk *disk, Knob knob, const char *value, char **error) {
    bool cost = knob == KNOB_MODEL || knob == KNOB_QOS;
    g_autofree char *queue = g_build_filename(disk->sysfs, "queue", NULL);
    g_autofree char *line = cost ? g_strdup_printf("%u:%u %s\n", major(disk->device), minor(disk->device), value)
                                 : g_strconcat(value, "\n", NULL);

    /* Its number may already belong to another disk. */
    if (disk_instance(disk->sysfs) != disk->instance)
        return fail(error, -ENODEV, "the disk has gone");

    if (knob == KNOB_WBT && !streq(value, WBT_OFF)) {
        g_autofree char *current = read_wbt(queue);
        if (streq(current, value))
            return 0;
        /* The kernel ignores the latency that it already holds, even while IOCost has switched it off. */
        attribute_write(queue, knob_names[knob], WBT_OFF "\n");
    }

    if (knob == KNOB_REQUEST_SIZE && reset_request_size(queue, value))
        return 0;

    int r = attribute_write(cost ? host->cgroup_root : queue, knob_names[knob], line);
    if (r == -EINVAL && knob == KNOB_SCHEDULER)
        return fail(error, r, "the kernel has no scheduler \"%s\" for this disk", value);
    return r < 0 ? fail(error, r, "cannot write %s: %s", knob_names[knob], g_strerror(-r)) : 0;
}

int disk_write(const Host *host, const Disk *disk, const DiskPlan *plan, char **error) {
    int result = 0;

    for (size_t i = 0; i < N_KNOBS; i++) {
        Knob knob = plan->skip.reason ? N_KNOBS - 1 - i : i;
        if (!plan->writes.values[knob])
            continue;

        int r = write_knob(host, disk, knob, plan->writes.values[knob], result < 0 ? NULL : error);
        result = result < 0 ? result : r;
        /* With the kernel's own model, IOCost can halve a disk. */
        if (r < 0 && knob == KNOB_MODEL)
            break;
    }
    return result;
}
