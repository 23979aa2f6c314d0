#include "disk/inspect.h"

#include <sys/wait.h>

#include "disk/apply.h"
#include "disk/hwdb.h"
#include "disk/queue.h"
#include "loop/worker.h"

#define ORDER_FORMAT "(ms^aytt@*b)"
#define RESULT_FORMAT "(@*@*)"

static GVariant *knobs_pack(const Knobs *knobs) {
    return texts_pack(knobs->values, N_KNOBS);
}

static void knobs_unpack(GVariant *packed, Knobs *knobs) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        replace_string(&knobs->values[knob], texts_unpack(packed, knob));
}

GVariant *inspection_order(const Host *host, const Disk *disk, const DiskPlan *plan) {
    return g_variant_new(ORDER_FORMAT, host->cgroup_root, disk->sysfs, (uint64_t)disk->device, disk->instance,
                         knobs_pack(plan ? &plan->writes : &(Knobs){0}), plan && plan->skip.reason);
}

GVariant *inspection_run(GVariant *order) {
    g_autoptr(GVariant) writes = NULL;
    g_autofree char *cgroup_root = NULL, *error = NULL;
    g_autoptr(Disk) disk = disk_new();
    g_auto(DiskPlan) plan = {0};
    g_auto(Knobs) queue = {0};
    uint64_t device;
    gboolean restores;

    g_variant_get(order, ORDER_FORMAT, &cgroup_root, &disk->sysfs, &device, &disk->instance, &writes, &restores);
    disk->device = device;
    plan.skip.reason = restores ? REASON_RELEASED : REASON_NONE;
    knobs_unpack(writes, &plan.writes);

    disk_write(&(Host){.cgroup_root = cgroup_root}, disk, &plan, &error);
    queue_read(disk->sysfs, &queue);
    return g_variant_new(RESULT_FORMAT, texts_pack(&error, 1), knobs_pack(&queue));
}

char *inspection_unpack(GVariant *result, Knobs *queue) {
    g_autoptr(GVariant) error = NULL, knobs = NULL;

    g_variant_get(result, RESULT_FORMAT, &error, &knobs);
    knobs_unpack(knobs, queue);
    return texts_unpack(error, 0);
}

GVariantBuilder *scan_order_new(void) {
    return g_variant_builder_new(G_VARIANT_TYPE("a(sayamay)"));
}

void scan_order_add(GVariantBuilder *order, const Disk *disk, const Knobs *queue) {
    g_variant_builder_add(order, "(s^ay@*)", disk->name, disk->sysfs, knobs_pack(queue));
}

GVariant *scan_run(GVariant *order) {
    GVariantBuilder changed = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_STRING_ARRAY);

    for (size_t i = 0; i < g_variant_n_children(order); i++) {
        g_autofree char *name = NULL, *sysfs = NULL;
        g_autoptr(GVariant) packed = NULL;
        g_auto(Knobs) before = {0}, now = {0};

        g_variant_get_child(order, i, "(s^ay@*)", &name, &sysfs, &packed);
        knobs_unpack(packed, &before);
        queue_read(sysfs, &now);
        if (!knobs_equal(&before, &now))
            g_variant_builder_add(&changed, "s", name);
    }
    return g_variant_builder_end(&changed);
}

typedef struct Inspection {
    Disk *disk;
    Knobs queue;
    bool answered;
    Work *reading, *search;
} Inspection;

static void on_inspected(void *data, GVariant *result) {
    Inspection *inspection = data;

    if (result)
        g_free(inspection_unpack(result, &inspection->queue));
    inspection->answered = result != NULL;
}

static void on_searched(void *inspection, GVariant *answer) {
    if (answer)
        hwdb_take_answer(((Inspection *)inspection)->disk, answer);
}

/* The loop in await_inspections() only has to wake up. */
static void on_overdue(void *inspection) {
}

static void await_inspections(const Host *host, const GPtrArray *disks, Inspection *inspections) {
    static const WorkType reading = {inspection_run, on_inspected, on_overdue},
                          searching = {hwdb_search, on_searched, on_overdue};
    g_autoptr(sd_event) event = NULL;

    /* The workers of an earlier call. */
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    if (sd_event_new(&event) < 0)
        return;

    g_autoptr(Workers) workers = workers_new(event, WORK_INDEPENDENT);
    FOREACH (Disk, disk, disks) {
        Inspection *each = &inspections[disk_index];
        each->disk = disk;
        work_submit(workers, &reading, inspection_order(host, each->disk, NULL), each, &each->reading);
        if (hwdb_needs_search(each->disk))
            work_submit(workers, &searching, hwdb_query(each->disk), each, &each->search);
    }
    for (Inspection *each = inspections; each < inspections + disks->len; each++)
        while (work_is_awaited(each->reading) || work_is_awaited(each->search))
            if (sd_event_run(event, NEVER) < 0)
                return;
}

static void state_free(void *state) {
    disk_state_clear(state);
    g_free(state);
}

GPtrArray *disks_inspect(const Host *host, const GPtrArray *disks) {
    g_autofree Inspection *inspections = g_new0(Inspection, disks->len);
    GPtrArray *states = g_ptr_array_new_with_free_func(state_free);
    g_auto(CostTable) table = {0};

    await_inspections(host, disks, inspections);

    cost_table_read(host, &table);
    FOREACH (const Disk, disk, disks) {
        Inspection *inspection = &inspections[disk_index];
        DiskState *state = g_new(DiskState, 1);
        disk_observe(disk, &table, inspection->answered ? &inspection->queue : NULL, state);
        knobs_clear(&inspection->queue);
        g_ptr_array_add(states, state);
    }
    return states;
}
