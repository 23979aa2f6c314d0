#include "unit/members.h"

#include "config/names.h"
#include "config/status.h"
#include "config/syntax.h"
#include "unit/placement.h"
#include "unit/systemd.h"
#include "unit/unit-files.h"

/* A property stays NULL unless the answers so far make it matter. */
typedef struct Member {
    char *service;
    const Assignment *assignment;
    GVariant *instances, *load_state, *slice, *cgroup, *sub_state;
    LoadedFiles files;
} Member;

typedef struct Query {
    MembersInput input;
    GPtrArray *members;
    GHashTable *files;
    GPtrArray **ret;
} Query;

static void member_free(void *data) {
    Member *member = data;
    GVariant **properties[] = {&member->instances, &member->load_state, &member->slice, &member->cgroup,
                               &member->sub_state};

    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_clear_pointer(properties[i], g_variant_unref);
    loaded_files_clear(&member->files);
    g_free(member->service);
    g_free(member);
}

static void query_free(void *data) {
    Query *query = data;

    g_ptr_array_unref(query->members);
    g_hash_table_unref(query->files);
    g_hash_table_unref(query->input.assignments);
    g_free(query);
}

static Member *add_member(GPtrArray *members, const char *service, const Assignment *assignment) {
    Member *member = g_memdup2(&(Member){g_strdup(service), assignment}, sizeof(Member));

    g_ptr_array_add(members, member);
    return member;
}

static const char *text_of(GVariant *property) {
    return g_variant_get_string(property, NULL);
}

static void list_instances(Job *job, void *data, char **error) {
    Query *query = data;
    g_autoptr(GPtrArray) services = sorted_keys(query->input.assignments);

    FOREACH (const char, service, services) {
        const Assignment *assignment = g_hash_table_lookup(query->input.assignments, service);
        if (!streq(assignment->slice, query->input.slice))
            continue;

        Member *member = add_member(query->members, service, assignment);
        if (!service_is_template(service))
            continue;
        g_autofree char *pattern = g_strdup_printf("%.*s*.service", (int)strcspn(service, "@") + 1, service);
        job_ask(job, "ListUnitsByPatterns", g_variant_new_parsed("(@as [], [%s])", pattern), "a(ssssssouso)",
                &member->instances);
    }
}

static GPtrArray *instance_names(const Member *member) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; member->instances && i < g_variant_n_children(member->instances); i++) {
        g_autoptr(GVariant) unit = g_variant_get_child_value(member->instances, i);
        char *name;
        g_variant_get_child(unit, 0, "s", &name);
        g_ptr_array_add(names, name);
    }
    g_ptr_array_sort(names, compare_strings);
    return names;
}

/* A template's instances take its place. */
static void get_load_states(Job *job, void *data, char **error) {
    Query *query = data;
    g_autoptr(GPtrArray) assigned = query->members;

    query->members = g_ptr_array_new_with_free_func(member_free);
    FOREACH (const Member, member, assigned) {
        g_autoptr(GPtrArray) instances = instance_names(member);
        if (instances->len == 0)
            add_member(query->members, member->service, member->assignment);
        FOREACH (const char, instance, instances)
            if (!g_hash_table_contains(query->input.assignments, instance))
                add_member(query->members, instance, member->assignment);
    }
    FOREACH (Member, member, query->members)
        if (!service_is_template(member->service))
            job_get(job, member->service, "Unit", "LoadState", "s", &member->load_state);
}

static bool is_loaded(const Member *member) {
    return member->load_state && !string_in(text_of(member->load_state), STRINGS("not-found", "masked"));
}

static void get_places(Job *job, void *data, char **error) {
    FOREACH (Member, member, ((Query *)data)->members)
        if (is_loaded(member)) {
            job_get(job, member->service, "Service", "Slice", "s", &member->slice);
            job_get(job, member->service, "Service", "ControlGroup", "s", &member->cgroup);
        }
}

static bool is_placed(const Member *member) {
    return streq(text_of(member->slice), member->assignment->slice);
}

static void get_causes(Job *job, void *data, char **error) {
    FOREACH (Member, member, ((Query *)data)->members) {
        if (!is_loaded(member))
            continue;
        if (!is_placed(member))
            systemd_get_files(job, member->service, &member->files);
        else if (!*text_of(member->cgroup))
            job_get(job, member->service, "Unit", "SubState", "s", &member->sub_state);
    }
}

static void read_files(Job *job, void *data, char **error) {
    Query *query = data;

    FOREACH (const Member, member, query->members) {
        g_autoptr(GPtrArray) paths = member->files.fragment ? loaded_files_list(&member->files) : NULL;
        FOREACH (const char, path, paths)
            job_read_file(job, path, query->files);
    }
}

/* The last file but ours that chooses a slice. */
static char *find_override(const Query *query, const Member *member) {
    g_autoptr(GPtrArray) paths = loaded_files_list(&member->files);
    const char *found = NULL;

    FOREACH (const char, path, paths) {
        g_autoptr(GPtrArray) lines = unit_file_parse(g_hash_table_lookup(query->files, path), "Service");
        if (lines_find(lines, "Slice") &&
            !(path_is_within(path, GENERATOR_DIR) && streq(path_name(path), DROP_IN_NAME)))
            found = path;
    }
    return g_strdup(found);
}

static bool runs_in(const char *cgroup, const char *slice) {
    g_autofree char *parent = g_path_get_dirname(cgroup);
    const char *name = streq(parent, "/") ? ROOT_SLICE : path_name(parent);

    return streq(name, slice) || (*name == '_' && streq(name + 1, slice));
}

static Verdict judge_placed(const Member *member) {
    if (*text_of(member->cgroup))
        return runs_in(text_of(member->cgroup), member->assignment->slice) ? VERDICT_ENFORCED
                                                                           : verdict_of(REASON_RESTART_NEEDED);
    return verdict_of(streq(text_of(member->sub_state), "exited") ? REASON_NO_PROCESSES : REASON_NOT_RUNNING);
}

static Verdict judge(const Query *query, const Member *member, const SettingStatus *status) {
    if (status->overridden_by)
        return verdict_new(REASON_SET_IN_SYSTEMD, "its slice is set by %s", status->overridden_by);
    if (service_is_template(member->service))
        return verdict_new(REASON_NOT_RUNNING, "it has no instance yet");
    if (is_placed(member))
        return judge_placed(member);
    if (query->input.restraint)
        return verdict_of(query->input.restraint);
    return verdict_of(query->input.catalog->enablement ? REASON_DAEMON_RELOAD_NEEDED : REASON_NOT_ENABLED);
}

static void add_status(const Query *query, const Member *member, GPtrArray *statuses) {
    const ServiceFile *file = catalog_find(query->input.catalog, member->service);
    bool template = service_is_template(member->service), installed = template ? file->path != NULL : is_loaded(member);

    /* The defaults name services that only some hosts have. */
    if (!installed && member->assignment->source->origin.layer == LAYER_DEFAULT)
        return;

    SettingStatus *status = statuses_add(statuses, member->assignment->source);
    status->unit = g_strdup(member->service);
    status->cgroup = member->cgroup ? g_strdup(text_of(member->cgroup)) : NULL;
    if (template && file->slice && !streq(file->slice, member->assignment->slice))
        status->overridden_by = g_strdup(file->path);
    else if (member->files.fragment)
        status->overridden_by = find_override(query, member);

    g_autofree char *obstacle = placement_describe_obstacle(query->input.catalog, member->assignment->slice);
    if (obstacle)
        status->verdict = verdict_new(REASON_SLICE_MASKED, "%s", obstacle);
    else
        status->verdict = installed ? judge(query, member, status) : verdict_of(REASON_UNIT_NOT_FOUND);
}

static void conclude(Job *job, void *data, char **error) {
    Query *query = data;

    g_clear_pointer(query->ret, g_ptr_array_unref);
    *query->ret = statuses_new();
    FOREACH (const Member, member, query->members)
        add_status(query, member, *query->ret);
}

Task members_task(const MembersInput *input, GPtrArray **ret) {
    static const JobStep steps[] = {list_instances, get_load_states, get_places, get_causes,
                                    read_files,     conclude,        NULL};
    Query query = {*input, g_ptr_array_new_with_free_func(member_free), job_files_new(), ret};

    g_hash_table_ref(input->assignments);
    return (Task){steps, g_memdup2(&query, sizeof query), query_free};
}
