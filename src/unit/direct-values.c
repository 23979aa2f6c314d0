#include "unit/direct-values.h"

#include "base/files.h"
#include "base/log.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "unit/least-weight.h"
#include "unit/record.h"

/* A file that systemd writes, and the property that it writes there. */
typedef struct Attribute {
    const char *file, *neutral, *property;
    bool is_limit;
} Attribute;

static const Attribute attributes[] = {
    {"memory.min", "0", "MemoryMin"},
    {"memory.low", "0", "MemoryLow"},
    {"memory.high", "max", "MemoryHigh", true},
    {"memory.max", "max", "MemoryMax", true},
    {"memory.swap.max", "max", "MemorySwapMax", true},
    {"memory.zswap.max", "max", "MemoryZSwapMax", true},
    {"memory.zswap.writeback", "1", "MemoryZSwapWriteback"},
    {"memory.oom.group", "0", "OOMPolicy"},
    {"cpu.idle", "0", "CPUWeight"},
    {"cpu.weight", "100", "CPUWeight"},
    {"cpu.max", "max 100000", "CPUQuotaPerSecUSec", true},
    {"cpuset.cpus", "", "AllowedCPUs"},
    {"cpuset.mems", "", "AllowedMemoryNodes"},
    {"io.weight", "default 100", "IOWeight"},
    {"io.bfq.weight", "default 100", "IOWeight"},
    {"pids.max", "max", "TasksMax", true},
};

typedef struct Note {
    char *directory, *text;
    const Attribute *attribute;
    GVariant *property; /* NULL without an answer */
} Note;

/* A counted reference. */
struct DirectValues {
    GPtrArray *notes;
};

static const JobStep no_steps[] = {NULL};

/* With many units, reading them all for each of their jobs would take far longer than the jobs. */
static DirectValues *shared;
/* Nearly every service has this limit, and asking about each of them would tell nothing. */
static uint64_t default_tasks_max;

static void note_free(void *data) {
    Note *note = data;

    g_free(note->directory);
    g_free(note->text);
    g_clear_pointer(&note->property, g_variant_unref);
    g_free(note);
}

/* The lines for single disks come after the first, and systemd leaves those of others alone. */
static char *read_value(const char *directory, const Attribute *attribute) {
    char *text = attribute_read(directory, attribute->file);

    if (text)
        text[strcspn(text, "\n")] = '\0';
    return text;
}

static bool is_ours(const UnitRecord *record, const Attribute *attribute) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (record->value[key] && streq(attribute->property, keys[key].property ? keys[key].property : keys[key].name))
            return true;
    return false;
}

static void note_unit(GPtrArray *notes, const char *directory) {
    g_auto(UnitRecord) record = {0};

    unit_record_load(cgroup_unit(directory), &record);
    for (const Attribute *attribute = attributes; attribute < attributes + G_N_ELEMENTS(attributes); attribute++) {
        g_autofree char *text = read_value(directory, attribute);
        if (!text || streq(text, attribute->neutral) || is_ours(&record, attribute) ||
            (streq(attribute->file, "cpu.weight") && least_cpu_weight_is_in(directory + strlen(CGROUP_MOUNT))) ||
            (streq(attribute->file, "pids.max") && cgroup_parse_limit(text) == default_tasks_max))
            continue;
        g_ptr_array_add(notes,
                        g_memdup2(&(Note){g_strdup(directory), g_steal_pointer(&text), attribute}, sizeof(Note)));
    }
}

static void note_units_below(GPtrArray *notes, const char *slice) {
    g_autoptr(GPtrArray) names = cgroup_children(slice);

    FOREACH (const char, name, names) {
        g_autofree char *directory = g_build_filename(slice, name, NULL);
        if (!string_in(strrchr(name, '.'), STRINGS(".slice", ".service", ".scope")) || !cgroup_is_populated(directory))
            continue;
        note_unit(notes, directory);
        if (unit_type_of(name) == UNIT_SLICE)
            note_units_below(notes, directory);
    }
}

static void ask_property(Job *job, const Note *note, GVariant **ret) {
    const char *unit = cgroup_unit(note->directory);

    job_try_get(job, unit, unit_type_name(unit_type_of(unit)), note->attribute->property, ret);
}

typedef struct Noting {
    const Host *host;
    const char *cgroup;
    DirectValues **slot;
    GVariant *default_tasks_max;
} Noting;

static void ask_default(Job *job, void *data, char **error) {
    if (default_tasks_max == 0)
        job_try_get(job, "", "Manager", "DefaultTasksMax", &((Noting *)data)->default_tasks_max);
}

static void take_notes(Job *job, void *data, char **error) {
    Noting *noting = data;
    g_autoptr(GVariant) answer = g_steal_pointer(&noting->default_tasks_max);

    if (answer && g_variant_is_of_type(answer, G_VARIANT_TYPE_UINT64))
        default_tasks_max = g_variant_get_uint64(answer);

    if (!noting->cgroup && shared) {
        *noting->slot = g_rc_box_acquire(shared);
        return;
    }

    DirectValues *values = *noting->slot = g_rc_box_new(DirectValues);
    values->notes = g_ptr_array_new_with_free_func(note_free);
    g_autofree char *directory = g_strconcat(noting->host->cgroup_root, noting->cgroup, NULL);
    (noting->cgroup ? note_unit : note_units_below)(values->notes, directory);
    FOREACH (Note, note, values->notes)
        ask_property(job, note, &note->property);
}

/* systemd may have been given another value before it answered. */
static void renew_notes(Job *job, void *data, char **error) {
    const Noting *noting = data;

    FOREACH (Note, note, *noting->slot != shared ? (*noting->slot)->notes : NULL)
        replace_string(&note->text, read_value(note->directory, note->attribute));
    if (!noting->cgroup && !shared)
        shared = *noting->slot;
}

static void noting_free(void *data) {
    g_clear_pointer(&((Noting *)data)->default_tasks_max, g_variant_unref);
    g_free(data);
}

Task direct_values_note_task(const Host *host, const char *cgroup, DirectValues **slot) {
    static const JobStep steps[] = {ask_default, take_notes, renew_notes, NULL};

    if (host->mode != CGROUP_UNIFIED)
        return (Task){no_steps};
    return (Task){steps, g_memdup2(&(Noting){host, cgroup, slot}, sizeof(Noting)), noting_free};
}

/* The kernel rounds memory down to pages. */
static bool is_the_property(const Note *note, const char *now) {
    if (!note->property || !g_variant_is_of_type(note->property, G_VARIANT_TYPE_UINT64))
        return false;

    uint64_t rounding = g_str_has_prefix(note->attribute->file, "memory.") ? (uint64_t)getpagesize() : 1;
    return cgroup_parse_limit(now + strcspn(now, G_CSET_DIGITS)) / rounding ==
           g_variant_get_uint64(note->property) / rounding;
}

/* Any other change is more likely a runtime's new value than systemd's. */
static bool looks_wiped(const Note *note, const char *now) {
    return now && note->text && !streq(now, note->text) &&
           (streq(now, note->attribute->neutral) || is_the_property(note, now) ||
            (note->attribute->is_limit && cgroup_parse_limit(now) > cgroup_parse_limit(note->text)));
}

static void put_back(const Note *note) {
    g_autofree char *line = g_strconcat(note->text, "\n", NULL);
    int r = attribute_write(note->directory, note->attribute->file, line);

    if (r < 0 && r != -ENOENT && r != -ENODEV)
        log_warning("Cannot write %s back to %s/%s: %s", note->text, note->directory, note->attribute->file,
                    g_strerror(-r));
}

static void values_clear(void *data) {
    if (data == shared)
        shared = NULL;
    g_ptr_array_unref(((DirectValues *)data)->notes);
}

typedef struct Suspect {
    Note *note;
    GVariant *property;
} Suspect;

typedef struct Restoring {
    DirectValues **slot;
    GVariant *answer; /* of no interest */
    GPtrArray *suspects;
} Restoring;

static void suspect_free(void *data) {
    g_clear_pointer(&((Suspect *)data)->property, g_variant_unref);
    g_free(data);
}

/* After a daemon-reload, systemd 257 applies a slice's units only when the next one comes or goes in it. Asking about a
 * slice that does not exist loads one there for a moment, so that this happens while the notes are held. */
static void stir_slices(Job *job, void *data, char **error) {
    Restoring *restoring = data;
    g_autoptr(GHashTable) stirred = string_set_new();

    FOREACH (const Note, note, (*restoring->slot)->notes) {
        g_autofree char *parent = g_path_get_dirname(note->directory), *stem = g_strdup(cgroup_unit(parent));
        bool is_root = !g_str_has_suffix(stem, ".slice");

        stem[is_root ? 0 : strlen(stem) - strlen(".slice")] = '\0';
        g_autofree char *child = g_strconcat(stem, is_root ? "" : "-", "sliced_probe.slice", NULL);
        if (string_set_add(stirred, child))
            job_try_get(job, child, "Unit", "LoadState", &restoring->answer);
    }
}

/* systemd applies a unit's neighbours just after its answer, so one more question waits for that. */
static void await_systemd(Job *job, void *data, char **error) {
    Restoring *restoring = data;

    if ((*restoring->slot)->notes->len > 0)
        job_try_get(job, "", "Manager", "Version", &restoring->answer);
}

static void find_suspects(Job *job, void *data, char **error) {
    const Restoring *restoring = data;

    FOREACH (Note, note, (*restoring->slot)->notes) {
        g_autofree char *now = read_value(note->directory, note->attribute);
        if (!looks_wiped(note, now)) {
            replace_string(&note->text, g_steal_pointer(&now));
            continue;
        }
        Suspect *suspect = g_memdup2(&(Suspect){note}, sizeof(Suspect));
        g_ptr_array_add(restoring->suspects, suspect);
        ask_property(job, note, &suspect->property);
    }
}

/* If the property has changed too, someone has asked systemd for the new value. */
static void restore(Job *job, void *data, char **error) {
    const Restoring *restoring = data;

    FOREACH (Suspect, suspect, restoring->suspects) {
        Note *note = suspect->note;
        g_autofree char *now = read_value(note->directory, note->attribute);
        if (note->property && suspect->property && !g_variant_equal(note->property, suspect->property))
            replace_string(&note->text, NULL);
        else if (looks_wiped(note, now))
            put_back(note);
    }
    g_rc_box_release_full(g_steal_pointer(restoring->slot), values_clear);
}

static void restoring_free(void *data) {
    Restoring *restoring = data;

    g_clear_pointer(&restoring->answer, g_variant_unref);
    g_ptr_array_unref(restoring->suspects);
    g_free(restoring);
}

Task direct_values_restore_task(DirectValues **slot) {
    static const JobStep steps[] = {stir_slices, await_systemd, find_suspects, restore, NULL};

    if (!*slot)
        return (Task){no_steps};
    return (Task){steps,
                  g_memdup2(&(Restoring){slot, NULL, g_ptr_array_new_with_free_func(suspect_free)}, sizeof(Restoring)),
                  restoring_free};
}

void direct_values_release(DirectValues **slot) {
    if (!*slot)
        return;
    FOREACH (const Note, note, (*slot)->notes) {
        g_autofree char *now = read_value(note->directory, note->attribute);
        if (looks_wiped(note, now))
            put_back(note);
    }
    g_rc_box_release_full(g_steal_pointer(slot), values_clear);
}
