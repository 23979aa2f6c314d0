#pragma once

/* Keeps the generator's Slice= drop-ins in line with Units=. It reads the services' unit files in a worker, and asks
 * systemd for a daemon-reload when the generator has to run. That has side effects, so only a change of Units=, a
 * reload of our own or a release leads to one. */

#include "config/merge.h"
#include "daemon/storage.h"
#include "host/host.h"
#include "unit/catalog.h"
#include "unit/job.h"

typedef struct Placer Placer;

typedef struct PlacerCallbacks {
    void (*catalog_read)(void *data);
    void (*systemd_reloaded)(void *data);
    /* A step has ended, and placer_resume() may be able to take the next. */
    void (*progressed)(void *data);
} PlacerCallbacks;

Placer *placer_new(const Host *host, Workers *readers, Storage *storage, JobQueue *jobs, PlacerCallbacks callbacks,
                   void *data);
void placer_free(Placer *placer);

void placer_set_policy(Placer *placer, const Policy *policy, bool released, bool afresh);
/* After a daemon-reload, which can bring new unit files and aliases. */
void placer_reread(Placer *placer);

/* Takes the next step, if there is one. A daemon-reload waits until the slices are as they should be. */
void placer_resume(Placer *placer, bool slices_are_ready);

/* While it is busy, systemd's answers about the services' slices may be out of date. */
bool placer_is_busy(const Placer *placer);

/* Whether the catalog is out of date. */
bool placer_is_reading(const Placer *placer);

/* Both are borrowed. The catalog lasts as long as the placer, but its content changes. */
const Catalog *placer_catalog(const Placer *placer);
GHashTable *placer_assignments(const Placer *placer);
