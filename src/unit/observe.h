#pragma once

/* Gathers a unit's facts from the kernel, our record, systemd and the unit's files. It changes nothing. */

#include "base/bus-util.h"
#include "config/keys.h"
#include "disk/location.h"
#include "unit/facts.h"
#include "unit/job.h"

/* The input and the facts have to outlast the task. If it fails, the facts hold only what the kernel shows, and must
 * not be acted on. */
Task unit_observe_task(const UnitInput *input, UnitFacts *ret);

/* Others' files name disks by path. This looks those paths up in the input's locations, which the caller has first
 * filled with what unit_list_paths() asks for. */
void unit_facts_locate(const UnitInput *input, UnitFacts *facts);

/* What systemd holds for the ManagedOOM keys. The second stores the answers in the facts, and frees them. */
typedef struct OomValues {
    GVariant *values[N_PROPERTY_KEYS];
} OomValues;

void oom_values_get(Job *job, const UnitInput *input, const UnitFacts *facts, OomValues *ret);
void oom_values_take(OomValues *answers, UnitFacts *facts);
void oom_values_clear(OomValues *answers);

/* A dry run on these facts. It appends what would change, under the given title, and returns an array of SettingStatus.
 */
GPtrArray *unit_predict(const UnitInput *input, UnitFacts *facts, const char *title, GPtrArray *changes);

/* For programs without a loop: observes, and resolves the paths that matter. The locations are those of the input. */
int unit_observe_now(sd_bus *bus, const UnitInput *input, Locations *locations, UnitFacts *ret, char **error);
