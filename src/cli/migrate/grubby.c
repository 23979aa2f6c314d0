/* Fedora and RHEL, where grubby edits every boot entry in place. A record keeps the edit and the entries' old lines. */

#include "base/files.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/migrate/boot-loader.h"

#define RECORD STATE_DIR "/migration"
#define RECORD_FORMAT 1

typedef struct Entries {
    GPtrArray *kernels, *lines;
} Entries;

static void entries_clear(Entries *entries) {
    g_clear_pointer(&entries->kernels, g_ptr_array_unref);
    g_clear_pointer(&entries->lines, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entries, entries_clear)

static char *unquoted(const char *value) {
    size_t length = strlen(value);
    return length >= 2 && *value == '"' && value[length - 1] == '"' ? g_strndup(value + 1, length - 2)
                                                                    : g_strdup(value);
}

static int list_entries(Entries *ret, char **error) {
    g_autofree char *program = program_find("grubby"), *output = NULL;
    *ret = (Entries){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)};
    int r = program_run(STRINGS(program, "--info=ALL"), 0, &output, error);
    if (r < 0)
        return r;

    g_auto(GStrv) lines = text_split(output, "\n");
    const char *kernel = NULL;
    FOREACH_STRING (line, lines) {
        if (g_str_has_prefix(line, "kernel="))
            kernel = line + strlen("kernel=");
        if (kernel && g_str_has_prefix(line, "args=")) {
            g_ptr_array_add(ret->kernels, unquoted(kernel));
            g_ptr_array_add(ret->lines, unquoted(line + strlen("args=")));
        }
    }
    return ret->lines->len > 0 ? 0 : fail(error, -ENOENT, "grubby lists no boot entry; it may need root");
}

static GKeyFile *load_record(void) {
    GKeyFile *record = g_key_file_new();
    g_autofree char *text = attribute_read(RECORD, NULL);

    if (text)
        g_key_file_load_from_data(record, text, strlen(text), G_KEY_FILE_NONE, NULL);
    return record;
}

static int read_grubby(BootConfig *config, char **error) {
    g_autoptr(GKeyFile) record = load_record();
    g_autofree char *removed = g_key_file_get_string(record, "Record", "Removed", NULL);
    g_autofree char *added = g_key_file_get_string(record, "Record", "Added", NULL);
    g_auto(Entries) entries = {0};

    argument_edit_clear(&config->ours);
    config->ours = argument_edit_parse(removed, added);
    config->edited = !argument_edit_is_empty(&config->ours);
    int r = list_entries(&entries, error);
    g_ptr_array_extend_and_steal(config->lines, g_steal_pointer(&entries.lines));
    return r;
}

static int save_record(GKeyFile *record, const ArgumentEdit *edit, char **error) {
    g_autofree char *removed = text_join(edit->removed, " "), *added = text_join(edit->added, " ");

    g_key_file_set_integer(record, "Record", "Format", RECORD_FORMAT);
    g_key_file_set_string(record, "Record", "Removed", removed);
    g_key_file_set_string(record, "Record", "Added", added);
    g_autofree char *text = g_key_file_to_data(record, NULL, NULL);
    int r = argument_edit_is_empty(edit) ? file_remove(RECORD) : file_replace(RECORD, text);
    return r < 0 ? fail(error, r, "cannot change %s: %s", RECORD, g_strerror(-r)) : 0;
}

static GPtrArray *update_command(const char *program, const char *kernel, const ArgumentEdit *edit) {
    GPtrArray *command = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *removed = text_join(edit->removed, " "), *added = text_join(edit->added, " ");

    g_ptr_array_add(command, g_strdup(program));
    g_ptr_array_add(command, g_strconcat("--update-kernel=", kernel, NULL));
    if (*removed)
        g_ptr_array_add(command, g_strconcat("--remove-args=", removed, NULL));
    if (*added)
        g_ptr_array_add(command, g_strconcat("--args=", added, NULL));
    g_ptr_array_add(command, NULL);
    return command;
}

static int update(const char *kernel, const ArgumentEdit *edit, char **error) {
    g_autofree char *program = program_find("grubby");
    g_autoptr(GPtrArray) command = update_command(program, kernel, edit);
    return argument_edit_is_empty(edit) ? 0 : program_run((const char *const *)command->pdata, 0, NULL, error);
}

/* Of the edit's arguments, the entry gets those that it had, and loses the others. */
static ArgumentEdit edit_back_to(const char *old_line, const ArgumentEdit *edit) {
    g_autoptr(GPtrArray) old = arguments_split(old_line);
    ArgumentEdit back = argument_edit_new();
    const GPtrArray *lists[] = {edit->removed, edit->added};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        FOREACH (const char, argument, lists[i])
            g_ptr_array_add(strings_contain(old, argument) ? back.added : back.removed, g_strdup(argument));
    return back;
}

static int restore(GKeyFile *record, const char *recorded, const char *kernel, const ArgumentEdit *edit, char **error) {
    g_autofree char *old_line = g_key_file_get_string(record, "Before", recorded, NULL);
    g_auto(ArgumentEdit) back = edit_back_to(old_line, edit);
    return old_line ? update(kernel, &back, error) : 0;
}

/* Each recorded kernel gets its own line back. Kernels that were installed since get that of the first. */
static int undo(const ArgumentEdit *edit, char **error) {
    g_autoptr(GKeyFile) record = load_record();
    g_auto(GStrv) recorded = g_key_file_get_keys(record, "Before", NULL, NULL);
    g_auto(Entries) entries = {0};

    if (!recorded || !recorded[0])
        return fail(error, -EBADMSG, "%s lists no boot entry", RECORD);
    int r = restore(record, recorded[0], "ALL", edit, error);
    if (r < 0 || (r = list_entries(&entries, error)) < 0)
        return r;
    FOREACH (const char, kernel, entries.kernels)
        if ((r = restore(record, kernel, kernel, edit, error)) < 0)
            return r;

    g_auto(ArgumentEdit) none = argument_edit_new();
    return save_record(record, &none, error);
}

static bool has_namesake(const GPtrArray *arguments, const char *argument) {
    size_t length = strcspn(argument, "=");

    FOREACH (const char, other, arguments)
        if (strcspn(other, "=") == length && strncmp(other, argument, length) == 0)
            return true;
    return false;
}

/* grubby keeps one argument of each name, so it would drop another, now or in the undo. */
static int check_bystanders(const Entries *entries, const ArgumentEdit *edit, char **error) {
    FOREACH (const char, line, entries->lines) {
        g_autoptr(GPtrArray) arguments = arguments_split(line);
        FOREACH (const char, argument, arguments)
            if (!strings_contain(edit->removed, argument) && !strings_contain(edit->added, argument) &&
                (has_namesake(edit->removed, argument) || has_namesake(edit->added, argument)))
                return fail(
                    error, -EEXIST,
                    "grubby would drop %s, which shares its name with an argument to change; edit the entries by hand",
                    argument);
    }
    return 0;
}

/* The record comes first, so that a crash between two entries can be undone or finished. */
static int apply(const ArgumentEdit *edit, char **error) {
    g_autoptr(GKeyFile) record = g_key_file_new();
    g_auto(Entries) before = {0}, after = {0};

    int r = list_entries(&before, error);
    FOREACH (const char, kernel, before.kernels)
        g_key_file_set_string(record, "Before", kernel, before.lines->pdata[kernel_index]);
    if (r < 0 || (r = check_bystanders(&before, edit, error)) < 0 || (r = save_record(record, edit, error)) < 0)
        return r;

    if ((r = update("ALL", edit, error)) >= 0)
        r = list_entries(&after, error);
    FOREACH (const char, line, after.lines)
        if (r >= 0 && !argument_edit_is_applied(edit, line))
            r = fail(error, -EBADMSG, "grubby did not change the entry of %s",
                     (char *)after.kernels->pdata[line_index]);
    if (r < 0)
        undo(edit, NULL);
    return r;
}

/* Undoes the old edit first, so that the new record holds the original lines. */
static int write_grubby(const BootConfig *config, const ArgumentEdit *edit, char **error) {
    int r = config->edited ? undo(&config->ours, error) : 0;
    if (r < 0 || argument_edit_is_empty(edit))
        return r;

    r = apply(edit, error);
    if (r < 0 && config->edited)
        apply(&config->ours, NULL);
    return r;
}

static void describe_update(const ArgumentEdit *edit, GPtrArray *steps) {
    g_autoptr(GPtrArray) command = update_command("grubby", "ALL", edit);
    GString *text = g_string_new(NULL);

    FOREACH (const char, word, command) {
        g_autofree char *quoted = strpbrk(word, " \"") ? g_shell_quote(word) : g_strdup(word);
        g_string_append_printf(text, "%s%s", word_index > 0 ? " " : "", quoted);
    }
    g_ptr_array_add(steps, g_string_free(text, false));
}

static void describe_grubby(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    ArgumentEdit reversed = argument_edit_reversed(&config->ours);

    if (!argument_edit_is_empty(&reversed))
        describe_update(&reversed, steps);
    if (!argument_edit_is_empty(edit))
        describe_update(edit, steps);
}

const BootLoader grubby_loader = {"grubby", N_("GRUB, through grubby"), read_grubby, write_grubby, describe_grubby};
