#pragma once

/* What has to change on a kernel command line for io and memory to be on cgroup v2. */

#include "host/host.h"

#define UNIFIED_ARGUMENT "systemd.unified_cgroup_hierarchy=1"

typedef enum MigrationGoal {
    GOAL_UNIFIED,
    GOAL_IO_MEMORY_ONLY,
} MigrationGoal;

/* Whole arguments, spelt as they stand on the line. */
typedef struct ArgumentEdit {
    GPtrArray *removed, *added;
} ArgumentEdit;

ArgumentEdit argument_edit_new(void);

/* From two lists that are parted by blanks. */
ArgumentEdit argument_edit_parse(const char *removed, const char *added);
void argument_edit_clear(ArgumentEdit *edit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ArgumentEdit, argument_edit_clear)

static inline bool argument_edit_is_empty(const ArgumentEdit *edit) {
    return edit->removed->len == 0 && edit->added->len == 0;
}

/* It shares the lists, so it is not to be cleared. */
static inline ArgumentEdit argument_edit_reversed(const ArgumentEdit *edit) {
    return (ArgumentEdit){edit->added, edit->removed};
}

/* Makes the edit also do a later one. */
void argument_edit_append(ArgumentEdit *edit, const ArgumentEdit *later);

/* Additions go first, where a "--" cannot turn them into arguments of init. */
char *argument_edit_apply(const ArgumentEdit *edit, const char *line);

bool argument_edit_is_applied(const ArgumentEdit *edit, const char *line);

/* Splits as the kernel does: at white space outside double quotes. */
GPtrArray *arguments_split(const char *line);

/* Whether two lines ask for the same cgroups. */
bool arguments_agree(const char *a, const char *b);

/* Whether the line asks systemd for cgroup v1. */
bool arguments_ask_for_v1(const char *line);

/* Whether the running host already is what a migration would make it. */
bool migration_goal_is_met(const Host *host, MigrationGoal goal);

/* The host without what it owes to arguments that the next line lacks. The copy is not to be cleared. */
Host host_at_next_boot(const Host *host, const char *running, const char *next);

/* The lines are those of all boot entries. The edit is empty if they need none. */
ArgumentEdit migration_plan(const Host *host, MigrationGoal goal, const GPtrArray *lines);
