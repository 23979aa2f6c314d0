#include "daemon/api/request.h"

#include "base/change.h"
#include "base/finding.h"
#include "loop/timer.h"

/* After this long the answer says what is still pending. Most callers give up after 25 seconds. */
#define SETTLE_PATIENCE (15 * USEC_PER_SEC)

Request *request_new(RequestKind kind, sd_bus_message *call) {
    Request *request = g_new(Request, 1);

    *request = (Request){.kind = kind,
                         .call = sd_bus_message_ref(call),
                         .began = now_monotonic(),
                         .edit.layer = LAYER_RUNTIME,
                         .refreshed = string_set_new(),
                         .findings = findings_new(),
                         .changes = changes_new()};
    return request;
}

void request_free(Request *request) {
    work_cancel(&request->reading);
    job_cancel(&request->job);
    sd_bus_message_unref(request->call);
    sd_bus_error_free(&request->error);
    g_free(request->subject);
    edit_clear(&request->edit);
    edit_clear(&request->relief);
    g_hash_table_unref(request->refreshed);
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        g_clear_pointer(&request->files[layer], g_variant_unref);
    g_clear_pointer(&request->bindings, bindings_free);
    bound_unit_clear(&request->bound);
    g_clear_pointer(&request->catalog, catalog_free);
    proposal_clear(&request->proposal);
    unit_facts_clear(&request->facts);
    g_clear_pointer(&request->members, g_ptr_array_unref);
    g_ptr_array_unref(request->findings);
    g_ptr_array_unref(request->changes);
    g_free(request);
}

void request_wake(const Request *request) {
    timer_no_later_than(request->wake, AT_ONCE);
}

static bool take_result(Request *request, GVariant *result) {
    if (!result)
        request_fail(request, "Failed", "Cannot read the files: %s", WORKER_FAILED);
    request_wake(request);
    return result != NULL;
}

static GVariant *read_layers(GVariant *first) {
    GVariantBuilder layers = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(uv)"));

    for (Layer layer = g_variant_get_uint32(first); layer <= LAYER_PERSISTENT; layer++) {
        g_autoptr(GVariant) files = config_read_layer(layer);
        g_variant_builder_add(&layers, "(uv)", layer, files);
    }
    return g_variant_builder_end(&layers);
}

static void on_layers_read(void *data, GVariant *layers) {
    Request *request = data;
    if (!take_result(request, layers))
        return;

    for (size_t i = 0; i < g_variant_n_children(layers); i++) {
        GVariant *files;
        uint32_t layer;
        g_variant_get_child(layers, i, "(uv)", &layer, &files);
        g_clear_pointer(&request->files[layer], g_variant_unref);
        request->files[layer] = files;
    }
    proposal_clear(&request->proposal);
}

bool request_gather_files(Request *request, Layer first) {
    static const WorkType reading = {read_layers, on_layers_read};
    uint64_t revision = policy_store_file_revision(request->all->store);

    if (request->files[first] && request->file_revision == revision)
        return true;
    request->file_revision = revision;
    work_submit(request->all->readers, &reading, g_variant_new_uint32(first), request, &request->reading);
    return false;
}

static void on_catalog_read(void *data, GVariant *result) {
    Request *request = data;
    if (!take_result(request, result))
        return;

    request->catalog = catalog_new();
    catalog_fill(request->catalog, result);
}

bool request_gather_catalog(Request *request, const Config *config) {
    static const WorkType reading = {catalog_run, on_catalog_read};
    if (request->catalog)
        return true;

    g_autoptr(GHashTable) services = string_set_new(), typed = string_set_new();
    if (config)
        config_list_services(config, services);
    FOREACH (const Setting, setting, request->edit.section ? request->edit.section->settings : NULL)
        if (setting->key == KEY_UNITS && !setting->unset)
            string_set_add(request->edit.kind == EDIT_SET && !request->force ? typed : services, setting->item);
    if (request->subject && !request_is_for_disk(request) && target_is_service(request->subject))
        string_set_add(request->edit.kind == EDIT_SET && !request->force ? typed : services, request->subject);
    work_submit(request->all->readers, &reading, catalog_order(services, typed), request, &request->reading);
    return false;
}

bool request_gather_paths(Request *request, GHashTable *paths, bool afresh) {
    Paths *known = request->all->paths;
    bool ready = true;

    FOREACH_VALUE (const char, path, paths) {
        if (afresh && string_set_add(request->refreshed, path))
            paths_refresh(known, path);
        ready = ready && !(afresh && paths_are_busy(known, path));
    }
    request->awaits_paths = !paths_want(known, paths) || !ready;
    return !request->awaits_paths;
}

Config *request_parse_files(const Request *request, GPtrArray *findings) {
    g_autoptr(Config) config = config_copy(policy_store_config(request->all->store));

    for (Layer layer = 0; layer < N_LAYERS; layer++)
        if (request->files[layer])
            config_parse_layer(config, layer, request->files[layer], findings);
    return findings_first_error(findings) ? NULL : g_steal_pointer(&config);
}

CheckInput request_check_input(const Request *request) {
    const Subsystems *all = request->all;

    return (CheckInput){all->host, paths_locations(all->paths),
                        request->catalog ? request->catalog : placer_catalog(all->placer)};
}

char *request_describe_caller(const Request *request) {
    return request->uid == 0 ? g_strdup("root") : g_strdup_printf("user %u", request->uid);
}

void request_note_published(Request *request) {
    request->generation = policy_store_policy(request->all->store)->generation;
    request->deadline = now_monotonic() + SETTLE_PATIENCE;
    request_wake(request);
}
