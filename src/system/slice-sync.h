#pragma once

/* Gathers a slice's facts and carries out its plan. */

#include "policy/slice-report.h"
#include "system/bus.h"

/* Changes nothing. On failure the facts hold only what the kernel shows, and must not be acted on. */
int slice_observe(sd_bus *bus, const SliceInput *input, SliceFacts *ret, char **error);

int slice_apply(sd_bus *bus, const SliceInput *input, const SliceFacts *facts, const SlicePlan *plan, char **error);

/* Refreshes what is in force, after the plan was applied. */
void slice_read_back(sd_bus *bus, const SliceInput *input, SliceFacts *facts);

/* A dry run: appends what would change, and returns the settings' report. */
int slice_predict(sd_bus *bus, const SliceInput *input, GPtrArray *changes, GPtrArray **ret_settings, char **error);
