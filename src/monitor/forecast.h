#pragma once

/* Tells from the history of growth when a slow leak will have used up the memory. */

#include "monitor/growth.h"

typedef struct Forecast {
    const Holder *leak; /* NULL if no deadline is sound */
    double since, rate; /* in bytes a second */
    double seconds_left;
} Forecast;

/* A unit that has been warned of, if any, stays so on weaker evidence. */
Forecast growth_forecast(const Growth *growth, const char *warned_of);
