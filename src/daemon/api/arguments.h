#pragma once

/* From the arguments of SetSlicePolicy and its kin to a Change. Typed values are spelt in config syntax and go through
 * the same parser as strings. */

#include "daemon/api/request.h"

/* The change's section must be there already. */
int change_read_settings(Change *change, GVariant *dict, GVariant *options_dict, sd_bus_error *error);
int change_read_keys(Change *change, GVariant *names, GVariant *options, sd_bus_error *error);
int change_read_services(Change *change, GVariant *names, GVariant *options, sd_bus_error *error);

int refuse_too_many_values(sd_bus_error *error);
