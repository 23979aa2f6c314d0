#pragma once

/* What a call changes in the stored config, which need not show in the kernel. */

#include "config/section.h"
#include "config/store.h"

/* Adds a row for each key of the section's subject that is stored differently, unless the list has one for it. Without
 * a section it compares the Units= of all slices. Returns whether anything differs. */
bool config_list_differences(const Config *before, const Config *after, const Section *section, const char *subject,
                             GPtrArray *changes);
