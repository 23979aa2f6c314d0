#pragma once

#include "base/dict.h"

/* Prints a report with the names that it has on the bus. Floating-point numbers get two decimals. */
void json_print(GVariant *value);

/* The same with another printf format for those numbers. */
void json_print_with_format(GVariant *value, const char *number_format);

/* An object with one list. */
void json_print_list(const char *name, const GPtrArray *dicts);

/* From now on, errors are kept for the JSON. The name is that of a bus error. */
void json_collect_errors(void);
void json_name_error(const char *name);

/* Adds Error, with name and message. */
void dict_put_failure(Dict *dict, int status);

/* Prints an object with only that, unless a report has been printed. */
void json_print_failure(int status);
