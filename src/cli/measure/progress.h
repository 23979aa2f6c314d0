#pragma once

/* A line on standard error for each step. On a terminal, the step under way shows its latest figure. */

#include "base/basics.h"

void progress_begin(const char *format, ...) G_GNUC_PRINTF(1, 2);
void progress_show(const char *format, ...) G_GNUC_PRINTF(1, 2);
void progress_end(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Since the first step. */
double progress_seconds(void);

/* Tells the user why the run ends. */
void progress_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define give_up(code, ...) (progress_complain(__VA_ARGS__), (code))
