#include <stdio.h>

#include "cli/options.h"

static void print_options(const Verb *verb) {
    printf("\n%s\n", _("Options:"));
    for (const Option *option = options; option->name; option++) {
        g_autofree char *letter = option->letter ? g_strdup_printf("-%c,", option->letter) : g_strdup("");
        g_autofree char *name = g_strconcat(option->name, option->value ? "=" : NULL, option->value, NULL);
        if (verb ? option_applies(option, verb) : option->common)
            printf("  %-3s --%-17s %s\n", letter, name, _(option->help));
    }
}

static void print_example(const Verb *verb) {
    printf("  slicectl %s%s%s\n", verb->name, *verb->example ? " " : "", verb->example);
}

static void print_overview(void) {
    printf("%s\n\n%s\n", _("Usage: slicectl [OPTION...] [VERB [ARGUMENT...]]"),
           _("Look at and change sliced's resource control."));
    for (const Verb *verb = verbs; verb->summary; verb++) {
        if (verb->heading)
            printf("\n%s\n", _(verb->heading));
        printf("  %s %-*s %s\n", verb->name, 27 - (int)strlen(verb->name), verb->synopsis, _(verb->summary));
    }
    printf("\n%s\n", _("A TARGET is a slice, NAME.service, NAME@.service, NAME.scope, container:NAME\nor vm:NAME."));
    print_options(NULL);

    printf("\n%s\n", _("Examples:"));
    FOREACH_STRING (name, STRINGS("report", "protect", "run", "set", "explain"))
        print_example(verb_find(name));
    printf("\n%s\n", _("\"slicectl VERB --help\" lists a verb's own options."));
}

void print_help(const Verb *verb) {
    if (verb && verb->summary) {
        printf(_("Usage: slicectl %s [OPTION...] %s\n"), verb->name, verb->synopsis);
        printf("\n%s\n", _(verb->summary));
        print_options(verb);
        printf("\n%s\n", _("Example:"));
        print_example(verb);
        putchar('\n');
    } else
        print_overview();
    puts(_("See slicectl(1) and sliced.conf(5)."));
}
