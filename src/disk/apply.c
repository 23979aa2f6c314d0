#include "disk/apply.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "disk/record.h"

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

static void observe_cost(const Disk *disk, const CostTable *table, DiskState *state) {
    uint64_t device = disk->device;
    if (!table->models)
        return;

    const char *model = g_hash_table_lookup(table->models, &device);
    state->knows_flushes = model && strstr(model, "flushiops=");
    state->foreign_model = model && strstr(model, "model=") && !text_has_word(model, "model=linear");
    state->current.values[KNOB_MODEL] = writable_line(model, KNOB_MODEL);
    state->current.values[KNOB_QOS] = writable_line(g_hash_table_lookup(table->qos, &device), KNOB_QOS);
}

void disk_observe(const Disk *disk, const CostTable *table, const Knobs *queue, DiskState *ret) {
    *ret = (DiskState){.queue_known = queue != NULL};
    if (queue)
        knobs_copy(&ret->current, queue);
    observe_cost(disk, table, ret);
    ret->wbt_unrecorded = disk_record_load(disk, &ret->before) == RECORD_WITHOUT_WBT;
}

bool cost_table_differs(const CostTable *table, const Disk *disk, const DiskState *state) {
    g_auto(DiskState) now = {0};

    observe_cost(disk, table, &now);
    return now.foreign_model != state->foreign_model ||
           !streq(now.current.values[KNOB_MODEL], state->current.values[KNOB_MODEL]) ||
           !streq(now.current.values[KNOB_QOS], state->current.values[KNOB_QOS]);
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
    g_auto(Knobs) lifting = {0};
    ceiling_record_load(disk, &lifting);
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (plan->untuned.values[knob] || !plan->writes.values[knob])
            replace_string(&lifting.values[knob], g_strdup(plan->untuned.values[knob]));
        else if (lifting.values[knob])
            replace_string(&lifting.values[knob], g_strdup(plan->writes.values[knob]));

    int r = ceiling_record_save(disk, &lifting, error);
    return r < 0 ? r : disk_record_save(disk, &state->before, error);
}

int disk_prepare_loan(const Disk *disk, DiskState *state, char **error) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (!state->before.values[knob])
            state->before.values[knob] = g_strdup(state->current.values[knob]);
    return disk_record_save(disk, &state->before, error);
}
