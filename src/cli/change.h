#pragma once

/* What the verbs that change the policy share. Both return an exit status. */

#include "base/bus-util.h"
#include "cli/verbs.h"

/* Calls with the invocation's options, and connects if the bus is NULL. Takes a floating value. The subject is NULL for
 * a method without one. */
int change_call(const Invocation *invocation, sd_bus **bus, const char *method, const char *subject, GVariant *floating,
                GVariant **ret);

/* Tells the user if the change has no effect. */
int change_judge(const Invocation *invocation, const char *method, GVariant *result);
