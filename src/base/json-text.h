#pragma once

#include "base/basics.h"

#define TWO_DECIMALS "%.2f"

typedef enum JsonLayout {
    JSON_ONE_LINE,
    JSON_PRETTY,
} JsonLayout;

/* With the names that a report has on the bus. The printf format is for floating-point numbers. */
char *json_format(GVariant *value, const char *number_format, JsonLayout layout);
