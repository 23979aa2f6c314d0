#pragma once

#include "base/dict.h"

/* Prints a report with the names that it has on the bus. */
void json_print(GVariant *value);

/* An object with one list. */
void json_print_list(const char *name, const GPtrArray *dicts);
