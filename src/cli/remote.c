#include "cli/remote.h"

#include "base/log.h"
#include "base/text.h"
#include "cli/options.h"

static void append_word(GString *command, const char *prefix, const char *text) {
    g_autofree char *whole = g_strconcat(prefix, text, NULL), *word = text_shell_word(whole);

    g_string_append_printf(command, " %s", word);
}

static char *spell_command(const Verb *verb, const Invocation *invocation) {
    GString *command = g_string_new("slicectl");

    for (const Option *option = options; option->name; option++) {
        if (!option_is_given(option, invocation) || streq(option->name, "host"))
            continue;

        g_autofree char *name = g_strconcat("--", option->name, option->value ? "=" : "", NULL);
        if (option->repeats)
            FOREACH (const char, value, G_STRUCT_MEMBER(GPtrArray *, invocation, option->offset))
                append_word(command, name, value);
        else
            append_word(command, name, option->value ? G_STRUCT_MEMBER(char *, invocation, option->offset) : "");
    }
    append_word(command, "", "--");
    append_word(command, "", verb->name);
    FOREACH_STRING (argument, invocation->arguments)
        append_word(command, "", argument);
    return g_string_free(command, false);
}

/* In a loop over hosts, standard input holds the rest of their list, which ssh would swallow. */
static const char *choose_input(const Verb *verb, const Invocation *invocation) {
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && !invocation->json)
        return "-t";
    return streq(verb->name, "run") || string_in("-", (const char *const *)invocation->arguments) ? "-T" : "-nT";
}

int run_remotely(const Verb *verb, const Invocation *invocation) {
    const char *host = invocation->host, *colon = strchr(host, ':');

    if (!*host || *host == '-' || strchr(host, ' ') || !text_is_printable(host)) {
        log_error("--host: \"%s\" is no [USER@]HOST[:PORT].", host);
        return EXIT_USAGE;
    }

    bool has_port = colon && (colon == strrchr(host, ':') || strchr(host, '[')) && !strstr(host, "://");
    g_autofree char *destination = g_strconcat(has_port ? "ssh://" : "", host, NULL),
                    *command = spell_command(verb, invocation);
    execlp("ssh", "ssh", "-x", "-oLogLevel=ERROR", choose_input(verb, invocation), "--", destination, command, NULL);
    log_error("Cannot run %s: %s", "ssh", g_strerror(errno));
    return EXIT_FAILURE;
}
