#pragma once

/* The status of each target that is no slice. It sums up those of the units that the target stands for. */

#include "daemon/units.h"

typedef struct Targets Targets;

/* The status is NULL for a target that the policy no longer names. */
typedef void (*TargetReported)(void *data, const char *name, const UnitStatus *status, bool findings_changed);

Targets *targets_new(sd_event *event, const Units *units, TargetReported reported, void *data);
void targets_free(Targets *targets);

void targets_set_policy(Targets *targets, const Policy *policy, bool released, bool afresh);

/* One of its units has changed. It is reported a little later, together with others. */
void targets_mark(Targets *targets, const char *name);

/* Reports now, so that a caller who gets an answer next reads what goes with it. */
void targets_flush(Targets *targets);

/* NULL if the policy has no such target. */
const UnitStatus *targets_status(const Targets *targets, const char *name);

void targets_list_findings(const Targets *targets, GPtrArray *findings);
