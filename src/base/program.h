#pragma once

/* The host's own programs. They are looked for in the system's directories, under the movable root, and never on $PATH.
 */

#include "base/basics.h"

/* A path to run, or NULL. */
char *program_find(const char *name);

/* Runs a command, and kills it after that many seconds unless they are 0. The error holds what it has
 * printed. ret_output may be NULL. */
int program_run(const char *const *command, unsigned seconds, char **ret_output, char **error);
