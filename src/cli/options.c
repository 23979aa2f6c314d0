#include "cli/options.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/measure/calibrate.h"
#include "cli/top/ranking.h"

#define AT(field) offsetof(Invocation, field)

const Option options[] = {
    {"json", AT(json), NULL, N_("Print JSON")},
    {"runtime", AT(runtime), NULL, N_("Change only until the next boot")},
    {"for", AT(duration), "TIME", N_("Change only for this long, such as 6h")},
    {"temporary", AT(temporary), NULL, N_("End only what was set with --for")},
    {"dry-run", AT(dry_run), NULL, N_("Show what would change")},
    {"force", AT(force), NULL, N_("Go on in spite of a risk to the host")},
    {"all", AT(all), NULL, N_("Also list empty devices"), 'a'},
    {"batch", AT(batch), NULL, N_("Print plain text, once unless told otherwise"), 'b'},
    {"delay", AT(delay), "TIME", N_("Between updates; the default is 1s"), 'd'},
    {"iterations", AT(iterations), "COUNT", N_("End after so many updates; 0 for never"), 'n'},
    {"sort", AT(sort), "ORDER", N_("time, iops, bytes, memory, pressure or name"), .choices = order_names},
    {"output", AT(output), "FILE", N_("Replace this file in one step"), 'o'},
    {"solution", AT(solution), "NAME", N_("isolation, isolated-bandwidth, bandwidth or naive"),
     .choices = solution_names},
    {"iops", AT(iops), "COUNT", N_("What a volume promises without burst credits")},
    {"bps", AT(bps), "RATE", N_("The same in bytes a second, such as 125M")},
    {"allow-thin", AT(allow_thin), NULL, N_("Measure on a thin pool that has room")},
    {"thorough", AT(thorough), NULL, N_("Calibrate for up to 25 minutes")},
    {"no-save", AT(no_save), NULL, N_("Print the result, and apply nothing")},
    {"hwdb", AT(hwdb), NULL, N_("Print an entry for systemd's hardware database")},
    {"memory", AT(memory), NULL, N_("Add a paging service and a contained memory leak")},
    {"compare", AT(compare), NULL, N_("Verify without control too")},
    {"min", AT(minimum), "RATE", N_("The least that passes; the default is 1M")},
    {"io-memory-only", AT(io_memory_only), NULL, N_("Move only these two controllers, and stay hybrid")},
    {"undo", AT(undo), NULL, N_("Restore the kernel command line")},
    {"yes", AT(yes), NULL, N_("Answer prompts with yes"), 'y', true},
    {"no-ask-password", AT(no_ask_password), NULL, N_("Fail where polkit would ask for a password"), .common = true},
    {"help", AT(help), NULL, N_("Show help; with a verb, for that verb"), 'h', true},
    {"version", AT(version), NULL, N_("Show the version"), .common = true},
    {0},
};

static bool letter_takes_value(char letter) {
    for (const Option *option = options; option->name; option++)
        if (option->letter == letter && option->value)
            return true;
    return false;
}

/* GLib does not take "-bn1" for "-bn 1". */
static char **detach_values(char **argv) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool ended = false;

    FOREACH_STRING (word, argv) {
        size_t length = 1;
        bool letters = !ended && word[0] == '-' && g_ascii_isalpha(word[1]);
        while (letters && word[length] && !letter_takes_value(word[length]))
            length++;

        bool attached = letters && word[length] && word[length + 1];
        g_autofree char *head = attached ? g_strndup(word, length + 1) : g_strdup(word);
        g_strv_builder_add(words, head);
        if (attached)
            g_strv_builder_add(words, word + length + 1);
        ended = ended || streq(word, "--");
    }
    return g_strv_builder_end(words);
}

bool options_parse(char **argv, Invocation *invocation, char ***ret_words) {
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    GOptionEntry entries[G_N_ELEMENTS(options) + 1] = {
        {G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = ret_words}};
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = detach_values(argv);

    /* As file names, GLib leaves the bytes alone, whatever the locale. */
    for (size_t i = 0; options[i].name; i++)
        entries[i + 1] = (GOptionEntry){options[i].name, options[i].letter,
                                        .arg = options[i].value ? G_OPTION_ARG_FILENAME : G_OPTION_ARG_NONE,
                                        .arg_data = G_STRUCT_MEMBER_P(invocation, options[i].offset)};
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    if (g_option_context_parse_strv(context, &words, &error))
        return true;
    log_error("%s; see \"slicectl --help\".", error->message);
    return false;
}

bool option_is_given(const Option *option, const Invocation *invocation) {
    return option->value ? G_STRUCT_MEMBER(char *, invocation, option->offset) != NULL
                         : G_STRUCT_MEMBER(gboolean, invocation, option->offset);
}

bool option_applies(const Option *option, const Verb *verb) {
    return option->common || text_has_word(verb->options, option->name);
}

void invocation_clear(Invocation *invocation) {
    for (const Option *option = options; option->name; option++)
        if (option->value)
            g_free(G_STRUCT_MEMBER(char *, invocation, option->offset));
}
