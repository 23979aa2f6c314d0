#include "cli/migrate/kernel-arguments.h"

#include "base/quantity.h"
#include "base/text.h"

#define PSI_ARGUMENT "psi=1"
#define MEMORY_ARGUMENT "cgroup_enable=memory"
#define UNIFIED "systemd.unified_cgroup_hierarchy"
#define LEGACY "systemd.legacy_systemd_cgroup_controller"
#define FORCE_LEGACY "SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE"
#define WHITE_SPACE " \t\r\n"

GPtrArray *arguments_split(const char *line) {
    GPtrArray *arguments = g_ptr_array_new_with_free_func(g_free);

    while (line && *(line += strspn(line, WHITE_SPACE))) {
        const char *start = line;
        for (bool quoted = false; *line && (quoted || !strchr(WHITE_SPACE, *line)); line++)
            quoted ^= *line == '"';
        g_ptr_array_add(arguments, g_strndup(start, (size_t)(line - start)));
    }
    return arguments;
}

/* An argument as the kernel and systemd understand it: without quotes, and with "-" and "_" alike in its name. */
typedef struct Argument {
    char *name;
    const char *value; /* NULL without "=" */
} Argument;

static void argument_clear(Argument *argument) {
    g_free(argument->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Argument, argument_clear)

static Argument argument_parse(const char *text) {
    g_auto(GStrv) pieces = text_split(text, "\"");
    char *name = g_strjoinv("", pieces), *equals = strchr(name, '=');

    if (equals)
        *equals = '\0';
    return (Argument){g_strdelimit(name, "-", '_'), equals ? equals + 1 : NULL};
}

static bool switches_off(const Argument *argument, const char *name) {
    bool on = true;
    return streq(argument->name, name) && argument->value && parse_boolean(argument->value, &on, NULL) >= 0 && !on;
}

ArgumentEdit argument_edit_parse(const char *removed, const char *added) {
    return (ArgumentEdit){arguments_split(removed), arguments_split(added)};
}

ArgumentEdit argument_edit_new(void) {
    return argument_edit_parse(NULL, NULL);
}

void argument_edit_clear(ArgumentEdit *edit) {
    g_clear_pointer(&edit->removed, g_ptr_array_unref);
    g_clear_pointer(&edit->added, g_ptr_array_unref);
}

static void add_once(GPtrArray *list, const char *argument) {
    if (!strings_contain(list, argument))
        g_ptr_array_add(list, g_strdup(argument));
}

static void cancel_or_add(const GPtrArray *arguments, GPtrArray *opposite, GPtrArray *same) {
    FOREACH (const char, argument, arguments) {
        unsigned index;
        if (g_ptr_array_find_with_equal_func(opposite, argument, g_str_equal, &index))
            g_ptr_array_remove_index(opposite, index);
        else
            add_once(same, argument);
    }
}

void argument_edit_append(ArgumentEdit *edit, const ArgumentEdit *later) {
    cancel_or_add(later->removed, edit->added, edit->removed);
    cancel_or_add(later->added, edit->removed, edit->added);
}

char *argument_edit_apply(const ArgumentEdit *edit, const char *line) {
    g_autoptr(GPtrArray) arguments = arguments_split(line), result = g_ptr_array_new();

    FOREACH (char, argument, edit->added)
        if (!strings_contain(arguments, argument))
            g_ptr_array_add(result, argument);
    FOREACH (char, argument, arguments)
        if (!strings_contain(edit->removed, argument))
            g_ptr_array_add(result, argument);
    return text_join(result, " ");
}

bool argument_edit_is_applied(const ArgumentEdit *edit, const char *line) {
    g_autoptr(GPtrArray) arguments = arguments_split(line);
    g_autofree char *tidy = text_join(arguments, " "), *edited = argument_edit_apply(edit, line);
    return streq(tidy, edited);
}

static char *cgroup_arguments(const char *line) {
    g_autoptr(GPtrArray) arguments = arguments_split(line), chosen = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const char, text, arguments) {
        g_auto(Argument) argument = argument_parse(text);
        g_autofree char *plain = g_strjoin("=", argument.name, argument.value, NULL);
        if (string_in(argument.name, STRINGS(UNIFIED, LEGACY, FORCE_LEGACY, "psi")) ||
            g_str_has_prefix(argument.name, "cgroup_"))
            add_once(chosen, plain);
    }
    g_ptr_array_sort(chosen, compare_strings);
    return text_join(chosen, " ");
}

bool arguments_agree(const char *a, const char *b) {
    g_autofree char *first = cgroup_arguments(a), *second = cgroup_arguments(b);
    return streq(first, second);
}

bool arguments_ask_for_v1(const char *line) {
    g_autoptr(GPtrArray) arguments = arguments_split(line);
    bool v1 = false;

    FOREACH (const char, text, arguments) {
        g_auto(Argument) argument = argument_parse(text);
        if (streq(argument.name, UNIFIED))
            v1 = switches_off(&argument, UNIFIED);
    }
    return v1;
}

bool migration_goal_is_met(const Host *host, MigrationGoal goal) {
    return host_attributes_writeback(host) && host->pressure &&
           (host->mode == CGROUP_UNIFIED || goal == GOAL_IO_MEMORY_ONLY);
}

static bool lapses(const char *argument, const char *running, const char *next) {
    g_autoptr(GPtrArray) now = arguments_split(running), then = arguments_split(next);
    return strings_contain(now, argument) && !strings_contain(then, argument);
}

Host host_at_next_boot(const Host *host, const char *running, const char *next) {
    Host then = *host;

    if (lapses(UNIFIED_ARGUMENT, running, next))
        then.mode = CGROUP_HYBRID;
    if (lapses(PSI_ARGUMENT, running, next))
        then.pressure = false;
    if (lapses(MEMORY_ARGUMENT, running, next))
        then.homes[CONTROLLER_MEMORY] = HOME_NONE;
    return then;
}

static void stop_disabling(ArgumentEdit *edit, const char *text, const char *list) {
    g_auto(GStrv) names = text_split(list, ",");
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    FOREACH_STRING (name, names)
        if (!string_in(name, STRINGS("memory", "io", "blkio", "pressure")))
            g_ptr_array_add(kept, (char *)name);
    if (kept->len == g_strv_length(names))
        return;

    g_autofree char *rest = text_join(kept, ","), *replacement = g_strconcat("cgroup_disable=", rest, NULL);
    add_once(edit->removed, text);
    if (kept->len > 0)
        add_once(edit->added, replacement);
}

static void add_unless_everywhere(ArgumentEdit *edit, const GPtrArray *lines, const char *argument) {
    FOREACH (const char, line, lines) {
        g_autoptr(GPtrArray) arguments = arguments_split(line);
        if (!strings_contain(arguments, argument))
            add_once(edit->added, argument);
    }
}

/* In one argument, since grubby keeps only one of each name. */
static void keep_off_v1(ArgumentEdit *edit, const GPtrArray *lines, const GPtrArray *arguments) {
    g_autoptr(GPtrArray) names = arguments_split("blkio memory"), old = g_ptr_array_new();

    FOREACH (char, text, arguments) {
        g_auto(Argument) argument = argument_parse(text);
        if (!streq(argument.name, "cgroup_no_v1"))
            continue;
        g_auto(GStrv) listed = text_split(argument.value, ",");
        FOREACH_STRING (name, listed)
            add_once(names, name);
        g_ptr_array_add(old, text);
    }

    g_autofree char *list = text_join(names, ","), *merged = g_strconcat("cgroup_no_v1=", list, NULL);
    FOREACH (const char, text, old)
        if (!streq(text, merged))
            add_once(edit->removed, text);
    add_unless_everywhere(edit, lines, merged);
}

static bool contradicts(const Argument *argument, MigrationGoal goal) {
    /* A legacy host has no v2 mount at all. */
    if (switches_off(argument, "psi") || (streq(argument->name, LEGACY) && !switches_off(argument, LEGACY)))
        return true;
    return goal == GOAL_UNIFIED && (switches_off(argument, UNIFIED) || streq(argument->name, FORCE_LEGACY));
}

ArgumentEdit migration_plan(const Host *host, MigrationGoal goal, const GPtrArray *lines) {
    g_autofree char *all = text_join(lines, " ");
    g_autoptr(GPtrArray) arguments = arguments_split(all);
    ArgumentEdit edit = argument_edit_new();
    bool asks_for_v1 = false;

    FOREACH (const char, text, arguments) {
        g_auto(Argument) argument = argument_parse(text);
        asks_for_v1 = asks_for_v1 || switches_off(&argument, UNIFIED);
        if (contradicts(&argument, goal))
            add_once(edit.removed, text);
        else if (streq(argument.name, "cgroup_disable"))
            stop_disabling(&edit, text, argument.value);
    }

    if (host->mode != CGROUP_UNIFIED || asks_for_v1) {
        if (goal == GOAL_UNIFIED)
            add_unless_everywhere(&edit, lines, UNIFIED_ARGUMENT);
        else
            keep_off_v1(&edit, lines, arguments);
    }
    if (!host->pressure)
        add_unless_everywhere(&edit, lines, PSI_ARGUMENT);
    /* For kernels that start with the controller off, or whose firmware says so. Others ignore it. */
    if (host->homes[CONTROLLER_MEMORY] == HOME_NONE)
        add_unless_everywhere(&edit, lines, MEMORY_ARGUMENT);
    return edit;
}
