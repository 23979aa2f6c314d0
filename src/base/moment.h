#pragma once

/* Points in time, as microseconds of CLOCK_REALTIME. */

#include "base/basics.h"

/* As journalctl takes them: "2026-12-29 03:00", "03:00", "yesterday", "-2h", "2h ago" or "@1798513200". */
int moment_parse(const char *text, uint64_t now, uint64_t *ret, char **error);

/* In local time. */
char *moment_format(uint64_t usec, const char *format);

/* As briefly as will do beside another moment: "03:00", "Monday 03:00" or a date. */
char *moment_describe(uint64_t usec, uint64_t beside);
