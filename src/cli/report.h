#pragma once

/* What "slicectl report" says, and "slicectl notify --report" sends. */

#include "cli/incidents.h"

/* The dictionary that slicectl(1) describes. A public one names no process. It tells the user of a failure. */
GVariant *report_make(sd_bus **bus, Period period, bool is_public);

/* Unless it is to be in full, it fits one screen. */
char *report_format(GVariant *report, unsigned width, bool in_full);

/* One sentence. */
char *report_headline(GVariant *report);
