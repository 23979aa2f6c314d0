#include "disk/apply.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "disk/record.h"
#include "disk/status.h"
#include "disk/udev.h"

static GHashTable *read_lines(const Host *host, Knob knob) {
    GHashTable *table = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free);
    g_autofree char *text = attribute_read(host->cgroup_root, knob_names[knob]);
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines) {
        dev_t device;
        const char *rest = parse_device_number(line, &device);
        if (rest)
            g_hash_table_insert(table, g_memdup2(&(uint64_t){device}, sizeof(uint64_t)), g_strdup(rest));
    }
    return table;
}

void cost_table_read(const Host *host, CostTable *ret) {
    *ret = host->iocost ? (CostTable){read_lines(host, KNOB_MODEL), read_lines(host, KNOB_QOS)} : (CostTable){0};
}

void cost_table_clear(CostTable *table) {
    g_clear_pointer(&table->models, g_hash_table_unref);
    g_clear_pointer(&table->qos, g_hash_table_unref);
}

/* The kernel's line as it can be written back. In automatic mode its numbers change by themselves, which is no drift.
 * Keys that a later kernel adds are left out. */
static char *writable_line(const char *line, Knob knob) {
    static const char *const known[] = {
        "enable=", "ctrl=", "rbps=", "rseqiops=", "rrandiops=", "wbps=", "wseqiops=",  "wrandiops=",
        "rpct=",   "rlat=", "wpct=", "wlat=",     "min=",       "max=",  "flushiops=", NULL};
    if (!text_has_word(line, "ctrl=user"))
        return knob == KNOB_MODEL ? knob_format_model(NULL) : knob_format_qos(text_has_word(line, "enable=1"), NULL);

    g_auto(GStrv) words = text_split(line, " ");
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    FOREACH_STRING (prefix, known)
        FOREACH_STRING (word, words)
            if (g_str_has_prefix(word, prefix))
                g_ptr_array_add(kept, (char *)word);
    return text_join(kept, " ");
}

static char *read_wbt(const char *queue) {
    g_autofree char *rotational = attribute_read(queue, "rotational"),
                    *usec = attribute_read(queue, knob_names[KNOB_WBT]);
    return g_strdup(streq(usec, streq(rotational, "1") ? "75000" : "2000") ? WBT_DEFAULT : usec);
}

static void observe_queue(const Disk *disk, DiskState *state) {
    g_autofree char *queue = g_build_filename(disk->sysfs, "queue", NULL);
    char **values = state->current.values;

    g_autofree char *schedulers = attribute_read(queue, knob_names[KNOB_SCHEDULER]);
    const char *chosen = schedulers ? strchr(schedulers, '[') : NULL;
    values[KNOB_SCHEDULER] = chosen ? g_strndup(chosen + 1, strcspn(chosen + 1, "]")) : NULL;
    values[KNOB_NO_MERGES] = attribute_read(queue, knob_names[KNOB_NO_MERGES]);

    values[KNOB_WBT] = read_wbt(queue);
}

void disk_observe_without_queue(const Disk *disk, const CostTable *table, DiskState *ret) {
    uint64_t device = disk->device;

    *ret = (DiskState){0};
    if (table->models) {
        const char *model = g_hash_table_lookup(table->models, &device);
        ret->knows_flushes = model && strstr(model, "flushiops=");
        ret->foreign_model = model && strstr(model, "model=") && !text_has_word(model, "model=linear");
        ret->current.values[KNOB_MODEL] = writable_line(model, KNOB_MODEL);
        ret->current.values[KNOB_QOS] = writable_line(g_hash_table_lookup(table->qos, &device), KNOB_QOS);
    }
    disk_record_load(disk, &ret->before);
    ret->wbt_unrecorded = disk_record_predates_wbt(disk);
}

void disk_observe(const Disk *disk, const CostTable *table, DiskState *ret) {
    disk_observe_without_queue(disk, table, ret);
    observe_queue(disk, ret);
}

GVariant *disk_predict(const Disk *disk, const CostTable *table, const Policy *policy, const Host *host,
                       GPtrArray *changes) {
    g_auto(DiskState) state = {0};
    g_auto(DiskPlan) plan = {0};
    g_auto(Knobs) untuned = {0};

    /* Only the daemon knows where a self-tuned ceiling should be, so wherever it is counts as right. */
    disk_observe(disk, table, &state);
    ceiling_record_load(disk, &untuned);
    for (Knob knob = KNOB_MODEL; knob <= KNOB_QOS && !knobs_empty(&untuned); knob++)
        state.tuned.values[knob] = g_strdup(state.current.values[knob]);

    disk_plan(disk, &state, policy, host, &plan);
    if (changes)
        disk_plan_list_changes(disk, &state, &plan, changes);
    return disk_report(disk, &state, &plan, &(DiskOutcome){.predicted = true});
}

int disk_prepare(const Disk *disk, DiskState *state, const DiskPlan *plan, char **error) {
    for (Knob knob = 0; knob < N_KNOBS; knob++) {
        char **before = &state->before.values[knob];

        /* Also when the value is already right: if it drifts later, the drift is not what was found. */
        if ((plan->wanted.values[knob] || plan->writes.values[knob]) && !*before)
            *before = g_strdup(state->current.values[knob]);
        else if (!plan->wanted.values[knob] && !plan->writes.values[knob])
            replace_string(before, NULL);
    }

    /* A ceiling's record lasts until the ceiling has left the kernel. */
    bool leaving = knobs_empty(&plan->untuned) && (plan->writes.values[KNOB_MODEL] || plan->writes.values[KNOB_QOS]);
    int r = leaving ? 0 : ceiling_record_save(disk, &plan->untuned, error);
    return r < 0 ? r : disk_record_save(disk, &state->before, error);
}

int disk_prepare_loan(const Disk *disk, DiskState *state, char **error) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (!state->before.values[knob])
            state->before.values[knob] = g_strdup(state->current.values[knob]);
    return disk_record_save(disk, &state->before, error);
}

static int write_knob(const Host *host, const Disk *disk, Knob knob, const char *value, char **error) {
    bool cost = knob == KNOB_MODEL || knob == KNOB_QOS;
    g_autofree char *queue = g_build_filename(disk->sysfs, "queue", NULL);
    g_autofree char *line = cost ? g_strdup_printf("%u:%u %s\n", major(disk->device), minor(disk->device), value)
                                 : g_strconcat(value, "\n", NULL);

    /* Its number may already belong to another disk. */
    if (disk_instance(disk->sysfs) != disk->instance)
        return fail(error, -ENODEV, "the disk has gone");

    if (knob == KNOB_WBT && streq(value, WBT_DEFAULT)) {
        g_autofree char *current = read_wbt(queue);
        if (streq(current, WBT_DEFAULT))
            return 0;
        /* The kernel ignores the latency that it already holds, even while IOCost has switched it off. */
        attribute_write(queue, knob_names[knob], WBT_OFF "\n");
    }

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
