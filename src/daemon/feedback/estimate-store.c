#include "daemon/feedback/estimate-store.h"

#include "base/log.h"
#include "control/saved-model.h"

#define MOST_SAVES_UNDER_WAY 8

struct EstimateStore {
    Workers *readers;
    Storage *storage;
    GHashTable *saved;
    Work *reading;
    unsigned saves_under_way;
};

EstimateStore *estimate_store_new(Workers *readers, Storage *storage) {
    g_autoptr(GVariant) files = g_variant_ref_sink(saved_models_read(NULL));
    return g_memdup2(&(EstimateStore){readers, storage, saved_models_new(files)}, sizeof(EstimateStore));
}

void estimate_store_free(EstimateStore *store) {
    work_cancel(&store->reading);
    g_hash_table_unref(store->saved);
    g_free(store);
}

Estimate estimate_store_find(const EstimateStore *store, const Disk *disk, const DiskPlan *plan) {
    Estimate estimate = estimate_new(&plan->model, plan->model_fits);
    CostModel capacity;

    if (saved_models_find(store->saved, disk, &plan->tuning_base, &capacity))
        estimate_restore(&estimate, &capacity);
    return estimate;
}

static void on_saved(void *store, const char *error) {
    ((EstimateStore *)store)->saves_under_way--;
    if (error)
        log_warning("What was learned of a disk is not kept. %s", error);
}

bool estimate_store_save(EstimateStore *store, const Disk *disk, const DiskPlan *plan, const Estimate *estimate) {
    CostModel capacity = estimate->model;
    g_autofree char *text = cost_model_format(&capacity), *path = saved_model_file(disk);

    if (store->saves_under_way >= MOST_SAVES_UNDER_WAY)
        return false;

    log_event(LOG_INFO, MESSAGE_DISK_TUNED, disk->name, "%s: its capacity is now taken to be %s.", disk->name, text);
    if (path) {
        store->saves_under_way++;
        storage_write(store->storage, path, saved_models_put(store->saved, path, &plan->tuning_base, &capacity),
                      on_saved, store);
    }
    return true;
}

static void on_read(void *data, GVariant *files) {
    EstimateStore *store = data;

    /* Until a save has ended, the table is newer than the files. */
    if (!files || store->saves_under_way > 0)
        return;
    g_hash_table_unref(store->saved);
    store->saved = saved_models_new(files);
}

void estimate_store_reread(EstimateStore *store) {
    static const WorkType reading = {saved_models_read, on_read};

    if (!store->reading && g_hash_table_size(store->saved) > 0)
        work_submit(store->readers, &reading, g_variant_new("()"), store, &store->reading);
}
