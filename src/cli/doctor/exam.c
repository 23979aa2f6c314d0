#include "cli/doctor/exam.h"

#include "system/cgroup-tree.h"

typedef struct Reading {
    double value;
    uint64_t time;
} Reading;

void exam_begin(Exam *exam) {
    *exam = (Exam){.host = &exam->inventory.host,
                   .diagnoses = dict_list_new(),
                   .causes = dict_list_new(),
                   .explained = g_ptr_array_new(),
                   .baselines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   .texts = g_ptr_array_new_with_free_func(g_free)};
    inventory_take(&exam->inventory);
    exam->cgroups = cgroup_list(exam->host->unit_root);

    if (sd_bus_open_system(&exam->bus) >= 0 && bus_name_has_owner(exam->bus, SLICED_BUS_NAME) &&
        client_snapshot(exam->bus, &exam->daemon) < 0)
        snapshot_clear(&exam->daemon);
}

void exam_clear(Exam *exam) {
    inventory_clear(&exam->inventory);
    snapshot_clear(&exam->daemon);
    sd_bus_flush_close_unref(exam->bus);
    g_ptr_array_unref(exam->cgroups);
    g_ptr_array_unref(exam->diagnoses);
    g_ptr_array_unref(exam->causes);
    g_ptr_array_unref(exam->explained);
    g_clear_pointer(&exam->tally, tally_free);
    g_hash_table_unref(exam->baselines);
    g_ptr_array_unref(exam->texts);
}

static GVariant *describe(const Diagnosis *diagnosis) {
    Dict entry = DICT_INIT;

    dict_put_string(&entry, "severity", severity_name(diagnosis->severity));
    dict_put_string(&entry, "reason", diagnosis->reason);
    dict_put_string(&entry, "subject", diagnosis->subject);
    dict_put_string(&entry, "message", diagnosis->message);
    dict_put_string(&entry, "evidence", diagnosis->evidence);
    dict_put_string(&entry, "fix", diagnosis->fix);
    return dict_end(&entry);
}

void diagnose(Exam *exam, const Diagnosis *diagnosis) {
    g_ptr_array_add(exam->diagnoses, describe(diagnosis));
}

void diagnose_cause(Exam *exam, const Diagnosis *diagnosis) {
    g_ptr_array_add(exam->causes, describe(diagnosis));
}

bool exam_has_cause(const Exam *exam, const char *subject) {
    FOREACH (GVariant, cause, exam->causes)
        if (streq(dict_string(cause, "subject"), subject))
            return true;
    return false;
}

const char *exam_advise_raising(Exam *exam, const char *unit, const char *key) {
    KeyId id;
    bool ours = key_find(SECTION_SLICE, key, &id, NULL) >= 0 &&
                settings_find(policy_slice_settings(exam->inventory.policy, unit), id);

    return say(exam, "if that is not meant, raise it: %s %s %s=VALUE", ours ? "slicectl set" : "systemctl set-property",
               shell_word(exam, unit), key);
}

const char *keep(Exam *exam, char *text) {
    if (text)
        g_ptr_array_add(exam->texts, text);
    return text;
}

const char *say(Exam *exam, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);
    return keep(exam, text);
}

const char *shell_word(Exam *exam, const char *name) {
    bool plain = !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@:/._-")];
    return plain ? name : keep(exam, g_shell_quote(name));
}

double exam_rate(Exam *exam, const char *subject, const char *counter, double value) {
    g_autofree char *name = g_strjoin("\n", subject, counter, NULL);
    const Reading *first = g_hash_table_lookup(exam->baselines, name), now = {value, now_monotonic()};

    if (first)
        return (value - first->value) * USEC_PER_SEC / (double)MAX(now.time - first->time, 1);
    g_hash_table_insert(exam->baselines, g_steal_pointer(&name), g_memdup2(&now, sizeof now));
    return 0;
}

bool exam_unit_runs(const Exam *exam, const char *unit) {
    FOREACH (const char, cgroup, exam->cgroups) {
        g_autofree char *directory = g_strconcat(exam->host->unit_root, cgroup, NULL);
        if (streq(cgroup_unit(cgroup), unit) && cgroup_is_populated(directory))
            return true;
    }
    return false;
}
