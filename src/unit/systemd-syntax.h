#pragma once

/* Values in other people's unit files, read by systemd's rules. Our own syntax is more lenient: it would take
 * MemoryMax=1g for a limit, although systemd ignores that line. */

#include "config/keys.h"

/* Appends the setting that systemd makes of the text after the "=", in the form that value_parse() gives. The key must
 * be a unit property, and the text has no blanks at its ends, as from unit_file_read(). On failure nothing is appended:
 *   -EINVAL      systemd ignores the line, so earlier lines stay in force.
 *   -EOPNOTSUPP  systemd may take the line, but we cannot tell which disk it means. */
int systemd_value_parse(KeyId key, const char *text, GPtrArray *settings);
