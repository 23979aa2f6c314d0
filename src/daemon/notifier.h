#pragma once

/* Turns the incidents into notices for the courier, as control/notices.h decides. */

#include "daemon/courier.h"
#include "daemon/feedback/incident-store.h"
#include "daemon/storage.h"
#include "policy/binding.h"

typedef struct Notifier Notifier;

/* It reads which episodes had not ended before the last stop, and so comes before the loop. */
Notifier *notifier_new(sd_event *event, Storage *storage, const IncidentStore *incidents, const Bindings *bindings,
                       Courier *courier);
void notifier_free(Notifier *notifier);

/* An incident has begun or ended. */
void notifier_note(Notifier *notifier, GVariant *incident);
