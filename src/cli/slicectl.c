#include <limits.h>
#include <locale.h>
#include <stdio.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/verbs.h"

#define MANY UINT_MAX
#define CHANGE_OPTIONS "json runtime dry-run"

typedef struct Verb {
    const char *name;
    const char *synopsis;
    unsigned fewest, most; /* arguments */
    const char *options;
    int (*run)(const Invocation *invocation);
    const char *summary;
} Verb;

static const Verb verbs[] = {
    {"status", "", 0, 0, "json", verb_status, "Show whether the host is protected (the default)"},
    {"slices", "[SLICE...]", 0, MANY, "json", verb_slices, "Show each setting: wanted, actual, source"},
    {"disks", "[DISK...]", 0, MANY, "json all", verb_disks, "Show the disks and their cost models"},
    {"pressure", "[SLICE...]", 0, MANY, "json", verb_pressure, "Show CPU, memory and I/O pressure"},
    {"set", "SLICE KEY=VALUE...", 2, MANY, CHANGE_OPTIONS " for force", verb_set, "Set a slice's keys"},
    {"reset", "SLICE [KEY...]", 1, MANY, CHANGE_OPTIONS, verb_reset, "Take back what set and assign did"},
    {"set-disk", "DISK KEY=VALUE...", 2, MANY, CHANGE_OPTIONS " for", verb_set_disk, "Set a disk's keys"},
    {"reset-disk", "DISK [KEY...]", 1, MANY, CHANGE_OPTIONS, verb_reset_disk, "Take back what set-disk did"},
    {"assign", "UNIT... SLICE", 2, MANY, CHANGE_OPTIONS " for", verb_assign, "Place services, from their next start"},
    {"reload", "", 0, 0, "json dry-run", verb_reload, "Apply the config files; ends a release"},
    {"release", "", 0, 0, "json dry-run", verb_release, "Put everything back as it was found"},
    {"check", "[FILE...]", 0, MANY, "json", verb_check, "Validate the config and print the merged policy"},
    {"plan", "", 0, 0, "json", verb_plan, "Show what enabling or reloading would change"},
    {"doctor", "", 0, 0, "json", verb_doctor, "Find why settings do nothing, or I/O is slow"},
    {"explain", "UNIT|PID [PATH]", 1, 2, "json", verb_explain, "Show a unit's share, caps and protection"},
    {"probe", "DIR", 1, 1, "json min", verb_probe, "Time small direct writes, and name their limit"},
    {"migrate", "", 0, 0, "json dry-run force undo io-memory-only", verb_migrate,
     "Move the next boot from cgroup v1 to v2"},
    {"calibrate", "DIR|DISK", 1, 1, "json dry-run force thorough memory solution iops bps hwdb no-save", verb_calibrate,
     "Measure a disk; save and apply its model and QoS"},
    {"verify", "DIR", 1, 1, "json force memory compare", verb_verify, "Measure what the policy in force delivers"},
};

static void print_help(void) {
    puts("Usage: slicectl [OPTION...] [VERB [ARGUMENT...]]\n\nLook at and change sliced's resource control.\n\nVerbs:");
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        printf("  %s %-*s %s\n", verbs[i].name, 28 - (int)strlen(verbs[i].name), verbs[i].synopsis, verbs[i].summary);
    puts("\nOptions:\n"
         "  --json        Print JSON\n"
         "  --runtime     Change only until the next boot\n"
         "  --for=TIME    Change only for this long, such as 6h\n"
         "  --dry-run     Show what would change\n"
         "  --force       Allow a limit that could hurt the host, or measure a busy disk\n"
         "  -a, --all     Also list empty devices\n"
         "  -y, --yes     Answer prompts with yes\n"
         "  -h, --help    Show this help\n"
         "  --version     Show the version\n"
         "\nOptions for measuring:\n"
         "  --solution=NAME  isolation, isolated-bandwidth (the default), bandwidth or naive\n"
         "  --iops=COUNT     What a volume promises once its burst credits are spent\n"
         "  --bps=RATE       The same in bytes a second, such as 125M\n"
         "  --thorough       Calibrate for up to 25 minutes\n"
         "  --no-save        Print the result, and apply nothing\n"
         "  --hwdb           Print an entry for systemd's hardware database\n"
         "  --memory         Add a paging service and a contained memory leak\n"
         "  --compare        Verify without control too\n"
         "  --min=RATE       The least that probe accepts; the default is 1M\n"
         "\nOptions for migrate:\n"
         "  --io-memory-only  Move only these two controllers, and stay hybrid\n"
         "  --undo            Restore the kernel command line\n"
         "\nExamples:\n"
         "  slicectl explain postgresql@15-main /var/lib/postgresql\n"
         "  slicectl calibrate /srv && slicectl verify /srv\n"
         "  slicectl assign postgresql@.service workload\n"
         "  slicectl set workload IOWeight=800\n"
         "  slicectl set backup IOWriteBandwidthMax='/srv 50M' --for=6h\n"
         "\nSee slicectl(1) and sliced.conf(5).");
}

static const Verb *find_verb(const char *name) {
    const char *nearest = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (streq(name, verbs[i].name))
            return &verbs[i];
        if (text_distance(name, verbs[i].name) < (nearest ? text_distance(name, nearest) : 3))
            nearest = verbs[i].name;
    }
    if (nearest)
        log_error("Unknown verb \"%s\"; did you mean %s?", name, nearest);
    else
        log_error("Unknown verb \"%s\"; see \"slicectl --help\".", name);
    return NULL;
}

static bool is_given(const GOptionEntry *option) {
    return option->arg == G_OPTION_ARG_NONE ? *(gboolean *)option->arg_data : *(char **)option->arg_data != NULL;
}

/* An option that is ignored in silence, --dry-run above all, would do harm. */
static bool usage_is_right(const Verb *verb, const Invocation *invocation, const GOptionEntry *options) {
    for (; options->long_name; options++)
        if (is_given(options) && !text_has_word(verb->options, options->long_name)) {
            log_error("\"slicectl %s\" does not take --%s.", verb->name, options->long_name);
            return false;
        }
    if (invocation->count < verb->fewest || invocation->count > verb->most) {
        log_error("Usage: slicectl %s %s", verb->name, verb->synopsis);
        return false;
    }
    return true;
}

static int dispatch(char **words, Invocation *invocation, const GOptionEntry *options) {
    static char *const none[] = {NULL};
    const Verb *verb = words ? find_verb(words[0]) : &verbs[0];

    invocation->arguments = words ? words + 1 : (char **)none;
    invocation->count = g_strv_length(invocation->arguments);
    return verb && usage_is_right(verb, invocation, options) ? verb->run(invocation) : EXIT_USAGE;
}

static void invocation_clear(Invocation *invocation) {
    g_free(invocation->duration);
    g_free(invocation->solution);
    g_free(invocation->iops);
    g_free(invocation->bps);
    g_free(invocation->minimum);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Invocation, invocation_clear)

int main(int argc, char **argv) {
    g_auto(Invocation) invocation = {0};
    gboolean help = false, version = false;
    g_auto(GStrv) words = NULL;
    /* As file names, GLib leaves the bytes alone, whatever the locale. */
    const GOptionEntry verb_options[] = {
        {"json", .arg_data = &invocation.json},
        {"runtime", .arg_data = &invocation.runtime},
        {"for", .arg = G_OPTION_ARG_FILENAME, .arg_data = &invocation.duration},
        {"dry-run", .arg_data = &invocation.dry_run},
        {"force", .arg_data = &invocation.force},
        {"all", 'a', .arg_data = &invocation.all},
        {"solution", .arg = G_OPTION_ARG_FILENAME, .arg_data = &invocation.solution},
        {"iops", .arg = G_OPTION_ARG_FILENAME, .arg_data = &invocation.iops},
        {"bps", .arg = G_OPTION_ARG_FILENAME, .arg_data = &invocation.bps},
        {"thorough", .arg_data = &invocation.thorough},
        {"no-save", .arg_data = &invocation.no_save},
        {"hwdb", .arg_data = &invocation.hwdb},
        {"memory", .arg_data = &invocation.memory},
        {"compare", .arg_data = &invocation.compare},
        {"min", .arg = G_OPTION_ARG_FILENAME, .arg_data = &invocation.minimum},
        {"io-memory-only", .arg_data = &invocation.io_memory_only},
        {"undo", .arg_data = &invocation.undo},
        {0},
    };
    const GOptionEntry common_options[] = {
        {"yes", 'y', .arg_data = &invocation.yes},
        {"help", 'h', .arg_data = &help},
        {"version", .arg_data = &version},
        {G_OPTION_REMAINING, .arg = G_OPTION_ARG_FILENAME_ARRAY, .arg_data = &words},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS;

    setlocale(LC_CTYPE, "");
    log_open();
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, verb_options, NULL);
    g_option_context_add_main_entries(context, common_options, NULL);
    if (!g_option_context_parse(context, &argc, &argv, &error)) {
        log_error("%s; see \"slicectl --help\".", error->message);
        return EXIT_USAGE;
    }

    g_autofree char *catalogs = rooted(LOCALE_DIR);
    bindtextdomain("sliced", catalogs);
    textdomain("sliced");
    if (!invocation.json && !log_is_journal())
        setlocale(LC_MESSAGES, "");
    if (help)
        print_help();
    else if (version)
        puts("slicectl " PROJECT_VERSION);
    else
        status = dispatch(words, &invocation, verb_options);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("Cannot write the output.");
        return EXIT_FAILURE;
    }
    return status;
}
