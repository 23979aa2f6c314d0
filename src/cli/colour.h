#pragma once

#include "base/basics.h"

static inline bool colour_is_wanted(void) {
    return isatty(STDOUT_FILENO) && isempty(g_getenv("NO_COLOR")) && !streq(g_getenv("TERM"), "dumb");
}
