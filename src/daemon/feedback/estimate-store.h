#pragma once

/* Keeps the disks' estimates from one boot to the next. control/saved-model.h has the format. */

#include "control/estimate.h"
#include "daemon/storage.h"
#include "disk/plan.h"
#include "loop/worker.h"

typedef struct EstimateStore EstimateStore;

/* It reads the files of earlier boots, and so comes before the loop. */
EstimateStore *estimate_store_new(Workers *readers, Storage *storage);
void estimate_store_free(EstimateStore *store);

/* The saved estimate, or else one from the plan's model. */
Estimate estimate_store_find(const EstimateStore *store, const Disk *disk, const DiskPlan *plan);

/* Returns false if it has to be tried again later, because earlier saves are still waiting for their disk. */
bool estimate_store_save(EstimateStore *store, const Disk *disk, const DiskPlan *plan, const Estimate *estimate);

/* Someone may have deleted a file. */
void estimate_store_reread(EstimateStore *store);
