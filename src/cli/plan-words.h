#pragma once

#include "config/merge.h"

/* Says in sentences what the changes, which are dictionaries, and the policy's mode mean. The policy is NULL for a
 * release. */
void plan_show_in_words(const GPtrArray *changes, const Policy *policy);
