#pragma once

/* The state of the service as a whole, for the bus, systemd and the journal. */

#include "daemon/courier.h"
#include "daemon/disks.h"
#include "daemon/feedback/incident-store.h"
#include "daemon/policy-store.h"
#include "daemon/targets.h"
#include "daemon/units.h"
#include "loop/inotify.h"

typedef struct ManagerStatus {
    const Host *host;
    const char *state, *mode; /* active, degraded or released */
    GPtrArray *reasons;       /* the tokens of the errors */
    GPtrArray *findings;
} ManagerStatus;

/* The properties of the manager's bus object. */
GVariant *manager_status_to_dict(const ManagerStatus *status);

typedef struct Status Status;
typedef void (*StatusPublished)(void *data, const ManagerStatus *status);

Status *status_new(sd_event *event, const Host *host, Inotify *inotify, PolicyStore *store, const Units *units,
                   const Targets *targets, const Disks *disks, const IncidentStore *incidents, const Courier *courier,
                   StatusPublished published, void *data);
void status_free(Status *status);

/* Some finding may have changed. The next call of status_set_settled() or status_flush() acts on that. */
void status_mark(Status *status);

/* Publishes what has changed. Until the daemon has settled, it does so less often, and logs nothing: a finding that
 * holds only between two steps is not worth a line. */
void status_set_settled(Status *status, bool settled);

/* Publishes now, so that a caller who gets an answer next reads what goes with it. */
void status_flush(Status *status);
