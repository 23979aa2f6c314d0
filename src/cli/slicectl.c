#include <locale.h>
#include <stdio.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/options.h"
#include "cli/remote.h"

static void complain_of_verb(const char *name) {
    const char *nearest = NULL;

    for (const Verb *verb = verbs; verb->summary; verb++)
        if (text_distance(name, verb->name) < (nearest ? text_distance(name, nearest) : 3))
            nearest = verb->name;
    if (nearest)
        log_error("Unknown verb \"%s\"; did you mean %s?", name, nearest);
    else
        log_error("Unknown verb \"%s\"; see \"slicectl --help\".", name);
}

/* An option that is ignored in silence, --dry-run above all, would do harm. */
static bool usage_is_right(const Verb *verb, const Invocation *invocation) {
    for (const Option *option = options; option->name; option++)
        if (option_is_given(option, invocation) && !option_applies(option, verb)) {
            log_error("\"slicectl %s\" does not take --%s.", verb->name, option->name);
            return false;
        }
    if (invocation->count < verb->fewest || invocation->count > verb->most) {
        log_error("Usage: slicectl %s %s", verb->name, verb->synopsis);
        return false;
    }
    return true;
}

static int dispatch(char **words, Invocation *invocation) {
    static char *const none[] = {NULL};
    const Verb *verb = words ? verb_find(words[0]) : &verbs[0];

    if (invocation->help) {
        print_help(words ? verb : NULL);
        return EXIT_SUCCESS;
    }
    if (invocation->version) {
        puts("slicectl " PROJECT_VERSION);
        return EXIT_SUCCESS;
    }
    if (!verb) {
        complain_of_verb(words[0]);
        return EXIT_USAGE;
    }

    invocation->arguments = words ? words + 1 : (char **)none;
    invocation->count = g_strv_length(invocation->arguments);
    client_allow_prompts(!invocation->no_ask_password && isatty(STDIN_FILENO));
    if (!usage_is_right(verb, invocation))
        return EXIT_USAGE;
    return invocation->host ? run_remotely(verb, invocation) : verb->run(invocation);
}

/* Never LC_NUMERIC: numbers go to the kernel, to fio and into files. */
static void set_language(void) {
    g_autofree char *catalogs = rooted(LOCALE_DIR);

    setlocale(LC_CTYPE, "");
    /* Messages are kept as UTF-8, which another terminal could not show. */
    if (!log_is_journal() && g_get_charset(NULL))
        setlocale(LC_MESSAGES, "");
    bindtextdomain("sliced", catalogs);
    textdomain("sliced");
}

/* Before the options are parsed, since that can fail too. */
static bool asks_for_json(char **argv) {
    const char *verb = NULL;

    /* The options of a command are its own. */
    FOREACH_STRING (word, argv + 1) {
        if (streq(word, "--") || streq(verb, "run"))
            break;
        if (streq(word, "--json"))
            return true;
        if (!verb && *word != '-' && !string_in(word_at[-1], STRINGS("-H", "--host")))
            verb = word;
    }
    return false;
}

int main(int argc, char **argv) {
    g_auto(Invocation) invocation = {0};
    g_auto(GStrv) words = NULL;

    log_open();
    set_language();
    bool json = asks_for_json(argv);
    if (json) {
        setlocale(LC_MESSAGES, "C");
        json_collect_errors();
    }

    int status = options_parse(argv, &invocation, &words) ? dispatch(words, &invocation) : EXIT_USAGE;
    if (json && status != EXIT_SUCCESS)
        json_print_failure(status);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("Cannot write the output.");
        return EXIT_FAILURE;
    }
    return status;
}
