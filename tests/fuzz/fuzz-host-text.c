/* What other programs and the kernel write: unit files, command lines, io.stat and fio's output. */

#include "base/text.h"
#include "cli/measure/fio-report.h"
#include "cli/migrate/kernel-arguments.h"
#include "config/syntax.h"
#include "disk/stats.h"
#include "fuzz.h"

static void migrate(const char *line) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();

    g_ptr_array_add(lines, (char *)line);
    for (MigrationGoal goal = GOAL_UNIFIED; goal <= GOAL_IO_MEMORY_ONLY; goal++) {
        g_auto(ArgumentEdit) edit = migration_plan(&(Host){.mode = CGROUP_HYBRID}, goal, lines);
        g_autofree char *edited = argument_edit_apply(&edit, line);
        g_assert_true(argument_edit_is_applied(&edit, edited));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size), *printable = text_printable(text), *error = NULL;
    g_autoptr(GString) output = g_string_new(text);
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) series = series_new();

    g_assert_true(text_is_printable(printable));
    g_ptr_array_unref(syntax_read((const char *)data, size, SYNTAX_UNIT_FILE));
    cgroup_io_parse(text, 2048);
    fio_output_consume(output, series, notes, &error);
    migrate(text);
    return 0;
}
