#include "cli/options.h"

#include <getopt.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/measure/calibrate.h"
#include "cli/top/ranking.h"

#define AT(field) offsetof(Invocation, field)

/* What getopt_long() returns for a word that is no option. */
#define NOT_AN_OPTION 1

const Option options[] = {
    {"json", AT(json), NULL, N_("Print JSON")},
    {"brief", AT(brief), NULL, N_("Print one line")},
    {"full", AT(full), NULL, N_("Leave nothing out, and show the tables")},
    {"follow", AT(follow), NULL, N_("Go on with each incident that begins or ends"), 'f'},
    {"test", AT(test), NULL, N_("Run the commands with a test message")},
    {"report", AT(report), NULL, N_("Run the commands with the last day's report")},
    {"runtime", AT(runtime), NULL, N_("Change only until the next boot")},
    {"for", AT(duration), "TIME", N_("Only for this long, such as 6h")},
    {"temporary", AT(temporary), NULL, N_("End only what was set with --for")},
    {"dry-run", AT(dry_run), NULL, N_("Show what would change")},
    {"force", AT(force), NULL, N_("Go on in spite of a risk to the host")},
    {"property", AT(properties), "KEY=VALUE", N_("Give the command a cap or any other key"), 'p', .repeats = true},
    {"all", AT(all), NULL, N_("Also list empty devices"), 'a'},
    {"batch", AT(batch), NULL, N_("Print plain text, once unless told otherwise"), 'b'},
    {"delay", AT(delay), "TIME", N_("Between updates; the default is 1s"), 'd'},
    {"iterations", AT(iterations), "COUNT", N_("End after so many updates; 0 for never"), 'n'},
    {"sort", AT(sort), "ORDER", N_("time, iops, bytes, memory, pressure or name"), .choices = order_names},
    {"since", AT(since), "TIME", N_("From this time on, such as 03:00, yesterday or -2h"), 'S'},
    {"until", AT(until), "TIME", N_("Up to this time"), 'U'},
    {"id", AT(id), "NUMBER", N_("Draw this incident")},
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
    {"host", AT(host), "HOST", N_("Run on [USER@]HOST[:PORT], through ssh"), 'H', true},
    {"yes", AT(yes), NULL, N_("Answer prompts with yes"), 'y', true},
    {"no-ask-password", AT(no_ask_password), NULL, N_("Fail where polkit would ask for a password"), .common = true},
    {"help", AT(help), NULL, N_("Show help; with a verb, for that verb"), 'h', true},
    {"version", AT(version), NULL, N_("Show the version"), .common = true},
    {0},
};

/* Returns the short options. The "-" keeps the words in order even with $POSIXLY_CORRECT, and the ":" reports a missing
 * value apart from an unknown option. */
static char *describe_for_getopt(struct option *long_options) {
    GString *letters = g_string_new("-:");

    for (size_t i = 0; options[i].name; i++) {
        long_options[i] = (struct option){options[i].name, options[i].value ? required_argument : no_argument};
        if (options[i].letter)
            g_string_append_printf(letters, "%c%s", options[i].letter, options[i].value ? ":" : "");
    }
    return g_string_free(letters, false);
}

static const Option *find_by_letter(int letter) {
    for (const Option *option = options; option->name; option++)
        if (option->letter == letter)
            return option;
    return NULL;
}

/* getopt_long() also takes abbreviations. They are refused, because a new option would break scripts that use one. */
static const Option *find_by_word(const char *word) {
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));

    for (const Option *option = options; option->name; option++)
        if (streq(option->name, name))
            return option;
    return NULL;
}

static void add_value(GPtrArray **values, const char *value) {
    if (!*values)
        *values = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*values, g_strdup(value));
}

static bool take_option(int code, const char *word, Invocation *invocation) {
    const Option *option =
        g_str_has_prefix(word, "--") ? find_by_word(word) : find_by_letter(code == ':' ? optopt : code);

    if (!option)
        log_error("Unknown option %s; see \"slicectl --help\".", word);
    else if (code == ':')
        log_error("Missing argument for %s; see \"slicectl --help\".", word);
    else if (code == '?')
        log_error("--%s takes no value; see \"slicectl --help\".", option->name);
    else if (option->repeats)
        add_value(G_STRUCT_MEMBER_P(invocation, option->offset), optarg);
    else if (option->value)
        replace_string(G_STRUCT_MEMBER_P(invocation, option->offset), g_strdup(optarg));
    else
        G_STRUCT_MEMBER(gboolean, invocation, option->offset) = true;
    return option && code != ':' && code != '?';
}

bool options_parse(char **argv, Invocation *invocation, char ***ret_words) {
    struct option long_options[G_N_ELEMENTS(options)] = {0};
    g_autofree char *letters = describe_for_getopt(long_options);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    int argc = (int)g_strv_length(argv);
    const char *verb = NULL;

    while (optind < argc) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, letters, long_options, NULL);
        if (code < 0)
            break;
        if (code != NOT_AN_OPTION) {
            if (!take_option(code, word, invocation))
                return false;
            continue;
        }
        g_strv_builder_add(builder, word);
        /* The rest belongs to the command. */
        if (streq(verb, "run"))
            break;
        verb = verb ? verb : word;
    }
    /* What follows "--". */
    for (int i = optind; i < argc; i++)
        g_strv_builder_add(builder, argv[i]);

    g_auto(GStrv) words = g_strv_builder_end(builder);
    *ret_words = words[0] ? g_steal_pointer(&words) : NULL;
    return true;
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
        if (option->repeats)
            g_clear_pointer(&G_STRUCT_MEMBER(GPtrArray *, invocation, option->offset), g_ptr_array_unref);
        else if (option->value)
            g_free(G_STRUCT_MEMBER(char *, invocation, option->offset));
}
