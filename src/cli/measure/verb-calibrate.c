#include <stdio.h>

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/measure/calibrate-save.h"
#include "cli/measure/calibrate-show.h"
#include "cli/measure/paging.h"
#include "cli/measure/progress.h"
#include "cli/show.h"

/* The loan lasts twice the expected time, which is enough for a slow disk and still ends for one that hangs. */
#define LOAN_FACTOR 2

static bool parse_promise(const char *option, const char *text, int (*parse)(const char *, uint64_t *, char **),
                          uint64_t least, uint64_t *ret) {
    g_autofree char *error = NULL, *bound = format_size(least, SIZE_DECIMAL);

    if (!text || (parse(text, ret, &error) >= 0 && *ret >= least))
        return true;
    if (error)
        log_error("--%s: %s", option, error);
    else
        log_error("--%s: less than %s would stop the disk; is a unit missing after %s?", option, bound, text);
    return false;
}

static bool parse_options(const Invocation *invocation, Calibration *calibration, SolutionId *ret_solution) {
    const char *name = invocation->solution ? invocation->solution : solution_names[SOLUTION_ISOLATED_BANDWIDTH];

    for (*ret_solution = 0; *ret_solution < N_SOLUTIONS && !strcaseeq(name, solution_names[*ret_solution]);)
        ++*ret_solution;
    if (*ret_solution == N_SOLUTIONS) {
        log_error("--solution: \"%s\" is none of isolation, isolated-bandwidth, bandwidth and naive.", name);
        return false;
    }
    if (invocation->json && invocation->hwdb) {
        log_error("Choose between --json and --hwdb.");
        return false;
    }
    calibration->pace = invocation->thorough ? &thorough_pace : &quick_pace;
    calibration->with_paging = invocation->memory;
    return parse_promise("iops", invocation->iops, parse_iops, SLOWEST_IOPS, &calibration->promised_iops) &&
           parse_promise("bps", invocation->bps, parse_bandwidth, SLOWEST_BPS, &calibration->promised_bps);
}

/* --hwdb saves nothing, because a drop-in would outrank the database's entry. */
static bool saves(const Invocation *invocation) {
    return !invocation->no_save && !invocation->hwdb;
}

static double longest_seconds(const Calibration *calibration) {
    return calibration->pace->total + (calibration->with_paging ? PAGING_SECONDS : 0);
}

static void announce(const Invocation *invocation, const Measurement *measurement, const Calibration *calibration,
                     const DropIn *drop_in) {
    g_autofree char *time = format_timespan((uint64_t)longest_seconds(calibration) * USEC_PER_SEC);
    g_autofree char *file = format_size(measurement->area.space, SIZE_BINARY);
    g_autofree char *most = format_size((uint64_t)calibration->pace->most_written, SIZE_BINARY);
    g_autofree char *usual = format_size((uint64_t)(calibration->pace->fill.shortest * 2 * 100e6), SIZE_DECIMAL);

    measurement_show_target(measurement);
    print_field(ANNOUNCEMENT, N_("Time:"),
                "up to %s, in which the disk is saturated and other work on it is not protected", time);
    if (measurement->area.directory)
        print_field(ANNOUNCEMENT, N_("Writes:"), "at most %s (about %s at 100 MB/s), to a scratch file of up to %s",
                    most, usual, file);
    else
        print_field(ANNOUNCEMENT, N_("Writes:"), "none; the disk is only read");
    if (saves(invocation))
        print_field(ANNOUNCEMENT, N_("Result:"),
                    drop_in->by_model ? N_("%s, for all disks of this model and firmware%s")
                                      : N_("%s, for this disk alone%s"),
                    drop_in->path,
                    disk_report_has_bfq(measurement->report) ? _("; it replaces the scheduler bfq with none") : "");
}

static void print_intent(const Invocation *invocation, const Measurement *measurement, const Calibration *calibration,
                         const DropIn *drop_in) {
    Dict builder = DICT_INIT;
    dict_put_string(&builder, "Name", measurement->area.disk->name);
    dict_put_string(&builder, "File", saves(invocation) ? drop_in->path : NULL);
    dict_put_number(&builder, "LongestUSec", (uint64_t)longest_seconds(calibration) * USEC_PER_SEC);
    dict_put_number(&builder, "MostBytesWritten",
                    measurement->area.directory ? (uint64_t)calibration->pace->most_written : 0);

    g_autoptr(GVariant) intent = dict_end(&builder);
    json_print(intent);
}

static int measure(Measurement *measurement, Calibration *calibration) {
    int r = measurement_borrow_disk(measurement, LOAN_FACTOR * longest_seconds(calibration));

    progress_begin("Setting up");
    if (r < 0 || (r = measurement_clear_the_way(measurement)) < 0 ||
        (r = measurement_open_slice(measurement, &(ScratchSlicePlan){"light", .weight = 100}, &calibration->light)) <
            0 ||
        (r = measurement_open_slice(measurement, &(ScratchSlicePlan){"heavy", .weight = 200}, &calibration->heavy)) <
            0 ||
        (r = measurement_open_slice(measurement, &(ScratchSlicePlan){"reader", .weight = 500}, &calibration->reader)) <
            0 ||
        (r = calibrate_model(measurement, calibration)) < 0 || (r = calibrate_search(measurement, calibration)) < 0 ||
        (calibration->with_paging && (r = calibrate_paging(measurement, calibration)) < 0))
        return r;
    return calibrate_prices(measurement, calibration);
}

static bool is_in_force(GVariant *report, const DropIn *drop_in) {
    g_autoptr(GPtrArray) settings = dict_list(report, "Settings");
    unsigned found = 0;

    FOREACH (GVariant, setting, settings)
        found += string_in(dict_string(setting, "key"), STRINGS("CostModel", "CostQoS")) &&
                 streq(dict_string(setting, "file"), drop_in->path) && streq(dict_string(setting, "state"), "enforced");
    return found == 2;
}

static int apply(Measurement *measurement, DropIn *drop_in, const char *text) {
    /* The config may have changed meanwhile. */
    int r = drop_in_check(drop_in, measurement);
    if (r < 0 || (r = drop_in_save(drop_in, text)) < 0)
        return r;

    /* Before the loan ends, so that the old model does not return for a moment. */
    r = client_call(measurement->bus, "Reload", NULL, NULL);
    measurement_give_back(measurement);
    if (r < 0 || !is_in_force(measurement->report, drop_in))
        return give_up(-EIO, "%s is saved but not in force; see \"slicectl disks %s\". To undo: %s", drop_in->path,
                       measurement->area.disk->name, drop_in->undo);
    return 0;
}

static void print_result(const Invocation *invocation, const Measurement *measurement, const Calibration *calibration,
                         SolutionId chosen, const DropIn *drop_in, const char *text, bool applied) {
    Dict builder = DICT_INIT;
    dict_put_string(&builder, "Name", measurement->area.disk->name);
    dict_put_calibration(&builder, calibration, chosen);
    dict_put(&builder, "DropIn", g_variant_new_take_string(g_utf8_make_valid(text, -1)));
    dict_put_string(&builder, "File", drop_in->undo ? drop_in->path : NULL);
    dict_put_boolean(&builder, "Applied", applied);
    dict_put_number(&builder, "BytesWritten", (uint64_t)measurement_bytes_written(measurement));
    g_autoptr(GVariant) result = dict_end(&builder);
    g_autoptr(GPtrArray) findings = dict_list(result, "Findings");

    if (invocation->json) {
        json_print(result);
        return;
    }
    if (invocation->hwdb) {
        g_autofree char *entry = hwdb_entry_text(measurement->area.disk, calibration);
        fputs(entry, stdout);
        complain_of(calibration->findings);
    } else {
        fputc('\n', stderr);
        calibration_show(calibration, chosen);
        show_findings(findings);
        if (!drop_in->undo)
            printf("\n%s", text);
    }
    if (applied)
        printf(_("\nSaved as %s, and in force. To undo:\n  %s\n"), drop_in->path, drop_in->undo);
}

int verb_calibrate(const Invocation *invocation) {
    g_autoptr(GPtrArray) findings = findings_new();
    Calibration calibration = {.findings = findings};
    g_auto(Measurement) measurement = measurement_new();
    SolutionId chosen;

    if (!parse_options(invocation, &calibration, &chosen))
        return EXIT_USAGE;
    if (measurement_prepare(&measurement, invocation, calibration.pace->largest_file) < 0)
        return EXIT_FAILURE;
    if (invocation->hwdb && !disk_model_is_telling(measurement.area.disk))
        return give_up(EXIT_FAILURE, "The hardware database knows disks by their model, and that of %s tells nothing.",
                       measurement.area.disk->name);

    g_auto(DropIn) drop_in = drop_in_for(measurement.area.disk, invocation->iops || invocation->bps);
    if (saves(invocation) && drop_in_check(&drop_in, &measurement) < 0)
        return EXIT_FAILURE;
    announce(invocation, &measurement, &calibration, &drop_in);
    if (invocation->memory && paging_announce(&measurement.host) < 0)
        return EXIT_FAILURE;
    if (invocation->dry_run && invocation->json)
        print_intent(invocation, &measurement, &calibration, &drop_in);
    if (invocation->dry_run)
        return EXIT_SUCCESS;
    if (measurement_confirm(&measurement, invocation) < 0)
        return EXIT_FAILURE;
    /* An entry for the hardware database is as good as saved. */
    measurement_watch_for_disturbance(&measurement, invocation->force && !invocation->hwdb);
    if (measure(&measurement, &calibration) < 0)
        return measurement_abandon(&measurement);
    if (measurement.spoiled)
        findings_add(findings, REASON_OTHER_LOAD, measurement.area.disk->name,
                     "%s, which spoils the figures. Nothing was saved.", measurement.spoiled);

    g_autofree char *text = drop_in_text(&drop_in, &measurement, &calibration, chosen, invocation->solution != NULL);
    bool applied = saves(invocation) && !measurement.spoiled && apply(&measurement, &drop_in, text) >= 0;
    if (!applied)
        measurement_give_back(&measurement);
    print_result(invocation, &measurement, &calibration, chosen, &drop_in, text, applied);
    return applied || (!saves(invocation) && !measurement.spoiled) ? EXIT_SUCCESS : EXIT_FAILURE;
}
