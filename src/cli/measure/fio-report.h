#pragma once

/* fio's standard output: a JSON report every so often, with lines of text before and between them. */

#include "cli/measure/series.h"

/* Takes all that is complete off the front of the output. Reports become samples, and other lines go to the array of
 * notes. Fails on a report that is malformed or tells of an error. */
int fio_output_consume(GString *output, Series *series, GPtrArray *notes, char **error);
