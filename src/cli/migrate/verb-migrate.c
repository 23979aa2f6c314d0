#include <stdio.h>

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/json.h"
#include "cli/migrate/boot-loader.h"
#include "cli/migrate/survey.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "host/detect.h"
#include "host/undo.h"

typedef struct Migration {
    const Invocation *invocation;
    const BootLoader *loader;
    BootConfig config;
    ArgumentEdit step;  /* from the lines as they are now */
    ArgumentEdit total; /* from the lines as they were before any migration */
    bool needed;
    bool goal_unmet; /* by the running kernel */
    GPtrArray *steps, *findings;
} Migration;

static void migration_clear(Migration *m) {
    boot_config_clear(&m->config);
    argument_edit_clear(&m->step);
    argument_edit_clear(&m->total);
    g_ptr_array_unref(m->steps);
    g_ptr_array_unref(m->findings);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Migration, migration_clear)

static void plan_undo(Migration *m) {
    ArgumentEdit reversed = argument_edit_reversed(&m->config.ours);

    m->step = argument_edit_new();
    argument_edit_append(&m->step, &reversed);
    m->needed = m->config.edited;
}

static void survey(const Host *host, MigrationGoal goal, GPtrArray *findings) {
    if (goal == GOAL_UNIFIED)
        survey_for_unified(host, findings);
    else
        survey_lapsing_limits(host, findings);
    survey_boot_files(findings);
}

static void plan_forward(Migration *m) {
    MigrationGoal goal = m->invocation->io_memory_only ? GOAL_IO_MEMORY_ONLY : GOAL_UNIFIED;
    g_auto(Host) host = {0};
    host_probe(&host);

    /* An earlier edit for the other goal is undone first, unless it has made the host hybrid and has been booted. */
    bool afresh = (file_exists(REBOOT_FLAG) || goal == GOAL_IO_MEMORY_ONLY) &&
                  !argument_edit_is_empty(&m->config.ours) &&
                  strings_contain(m->config.ours.added, UNIFIED_ARGUMENT) != (goal == GOAL_UNIFIED);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    ArgumentEdit reversed = argument_edit_reversed(&m->config.ours);
    FOREACH (const char, line, m->config.lines)
        g_ptr_array_add(lines, afresh ? argument_edit_apply(&reversed, line) : g_strdup(line));

    g_autofree char *running = running_command_line();
    Host next = host_at_next_boot(&host, running, lines->pdata[0]);
    g_auto(ArgumentEdit) edit = migration_plan(&next, goal, lines);
    m->step = argument_edit_new();
    if (afresh)
        argument_edit_append(&m->step, &reversed);
    argument_edit_append(&m->step, &edit);

    /* If no reboot is pending, an earlier run may have died before it updated the loader, so write again. */
    m->goal_unmet = !migration_goal_is_met(&host, goal);
    m->needed = !argument_edit_is_empty(&m->step) || (m->goal_unmet && m->loader->write && !file_exists(REBOOT_FLAG));
    if (m->needed && (host.mode != CGROUP_UNIFIED || arguments_ask_for_v1(lines->pdata[0])))
        survey(&host, goal, m->findings);
}

static int plan(Migration *m) {
    g_autofree char *error = NULL;
    int r = m->loader->read(&m->config, &error);
    if (r < 0) {
        log_error("Cannot read the kernel command line from %s: %s", _(m->loader->title), error);
        return r;
    }

    if (m->invocation->undo)
        plan_undo(m);
    else
        plan_forward(m);
    argument_edit_append(&m->total, &m->config.ours);
    argument_edit_append(&m->total, &m->step);
    if (m->needed)
        m->loader->describe(&m->config, &m->total, m->steps);
    return 0;
}

static GVariant *report(const Migration *m, bool applied) {
    g_autoptr(GPtrArray) arguments = arguments_split(m->config.lines->pdata[0]);
    g_autofree char *before = text_join(arguments, " "), *after = argument_edit_apply(&m->step, before);
    Dict root = DICT_INIT;

    dict_put_string(&root, "Loader", m->loader->name);
    dict_put_boolean(&root, "Automatic", m->loader->write != NULL);
    dict_put_string(&root, "Before", before);
    dict_put_string(&root, "After", after);
    dict_put_strings(&root, "Removed", m->step.removed);
    dict_put_strings(&root, "Added", m->step.added);
    dict_put_strings(&root, "Steps", m->steps);
    dict_put_findings(&root, "Findings", m->findings);
    dict_put_boolean(&root, "Applied", applied);
    dict_put_boolean(&root, "RebootPending", file_exists(REBOOT_FLAG));
    return dict_end(&root);
}

static void show_list(GVariant *plan, const char *key, const char *prefix) {
    g_autoptr(GPtrArray) items = dict_strings(plan, key);
    FOREACH (const char, item, items)
        printf("%s%s\n", prefix, item);
}

static void show_plan(const Migration *m) {
    g_autoptr(GVariant) plan = report(m, false);
    g_autoptr(GPtrArray) findings = dict_list(plan, "Findings");

    if (!m->invocation->undo && findings->len == 0) {
        paragraph();
        puts(_("Nothing was found that would break."));
    }
    show_findings(findings);
    paragraph();
    const Fields fields = {stdout, .indent = 2, .width = 7};
    printf(_("The kernel command line, from %s:\n"), _(m->loader->title));
    /* TRANSLATORS: This label and "then:" have 6 columns. */
    print_field(fields, N_("now:"), "%s", dict_string(plan, "Before"));
    print_field(fields, N_("then:"), "%s", dict_string(plan, "After"));
    show_list(plan, "Removed", "  - ");
    show_list(plan, "Added", "  + ");
    paragraph();
    puts(m->loader->write ? _("Steps:")
                          : _("slicectl does not edit this loader's config. As root, do this and reboot:"));
    show_list(plan, "Steps", "  ");
    fflush(stdout);
}

static bool may_write(const Migration *m) {
    const Invocation *invocation = m->invocation;

    if (findings_first_error(m->findings) && !invocation->force)
        log_error("Nothing was changed. Mend the errors above, or add --force.");
    else if (geteuid() != 0)
        log_error("Changing the kernel command line needs root.");
    else if (!invocation->yes && (!isatty(STDIN_FILENO) || invocation->json))
        log_error("Nothing was changed. Add --yes to confirm.");
    else
        return invocation->yes || user_agrees();
    return false;
}

static bool write_config(const Migration *m) {
    g_autofree char *error = NULL, *running = running_command_line();
    g_autofree char *next = argument_edit_apply(&m->step, m->config.lines->pdata[0]);

    if (m->loader->write(&m->config, &m->total, &error) < 0) {
        log_error("The kernel command line was not changed: %s", error);
        return false;
    }
    if (reboot_flag_set(!arguments_agree(running, next), &error) < 0)
        log_warning("%s", error);
    return true;
}

static void show_outcome(const Migration *m, bool applied) {
    bool pending = file_exists(REBOOT_FLAG);

    if (m->needed && !applied)
        return;
    paragraph();
    if (applied)
        printf(_("Done. %s%s\n"),
               pending ? _("It takes effect when you reboot.") : _("The running kernel has these arguments already."),
               m->invocation->undo ? "" : _(" To take it back: slicectl migrate --undo"));
    else if (m->goal_unmet && !pending)
        puts(_("The config has the arguments already. If a reboot does not help, \"slicectl doctor\" tells what is "
               "missing."));
    else
        printf("%s%s\n", m->invocation->undo ? _("There is nothing to undo.") : _("There is nothing to change."),
               pending ? _(" A reboot is pending.") : "");
}

int verb_migrate(const Invocation *invocation) {
    g_auto(Migration) m = {invocation,
                           boot_loader_detect(),
                           boot_config_new(),
                           .total = argument_edit_new(),
                           .steps = g_ptr_array_new_with_free_func(g_free),
                           .findings = findings_new()};
    /* Only root can take it, and only root can write. */
    auto_close int lock = invocation->dry_run ? -1 : file_lock(RUNTIME_DIR "/migrate.lock", 0);

    if (invocation->undo && invocation->io_memory_only) {
        log_error("Choose between --undo and --io-memory-only.");
        return EXIT_USAGE;
    }
    if (!m.loader || lock == -EBUSY) {
        log_error("%s", m.loader ? _("Another migration is under way.")
                                 : _("A container has its host's cgroups. Migrate the host."));
        return EXIT_FAILURE;
    }
    if (invocation->undo && !m.loader->write) {
        log_error("slicectl does not edit this loader's config, so it cannot undo. Reverse your own edit, and reboot.");
        return EXIT_FAILURE;
    }
    if (plan(&m) < 0)
        return EXIT_FAILURE;

    if (m.needed && !invocation->json)
        show_plan(&m);
    bool applied = m.needed && !invocation->dry_run && m.loader->write && may_write(&m) && write_config(&m);
    if (invocation->json) {
        g_autoptr(GVariant) result = report(&m, applied);
        json_print(result);
    } else
        show_outcome(&m, applied);

    if (invocation->dry_run)
        return findings_first_error(m.findings) && !invocation->force ? EXIT_FAILURE : EXIT_SUCCESS;
    return applied || !m.needed ? EXIT_SUCCESS : EXIT_FAILURE;
}
