#pragma once

/* From the arguments of SetSlicePolicy and its kin to a Request. Typed values are spelt in config syntax and go through
 * the same parser as strings. */

#include "daemon/api/request.h"

/* The request's section must be there already. */
int request_read_settings(Request *request, GVariant *dict, GVariant *options_dict, sd_bus_error *error);
int request_read_keys(Request *request, GVariant *names, GVariant *options, sd_bus_error *error);
int request_read_services(Request *request, GVariant *names, GVariant *options, sd_bus_error *error);

/* The next argument of a call, as settings that belong to no target. */
int read_lone_settings(sd_bus_message *call, GPtrArray **ret, sd_bus_error *error);

int refuse_too_many_values(sd_bus_error *error);
