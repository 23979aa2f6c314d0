/* The highest vrate at which weights and a light reader's latency hold, mix by mix.
 *
 * A rate just above capacity takes long to build a queue, and would pass a short trial. So each mix first runs without
 * control, which shows its capacity, and the trials start below that. */

#include <math.h>

#include "base/finding.h"
#include "base/log.h"
#include "cli/measure/calibrate.h"
#include "cli/measure/progress.h"

#define LARGE (UINT64_C(128) << 10)
#define STEP_SECONDS 0.5
#define DRAIN_SECONDS 0.75
#define ATTEMPTS 3

static const Mix mixes[] = {
    {N_("Small random reads against each other"), {{false, true, PAGE_BYTES}, {false, true, PAGE_BYTES}}},
    {N_("Small random reads against large writes"), {{false, true, PAGE_BYTES}, {true, false, LARGE}}},
    {N_("Large reads against small random writes"), {{false, false, LARGE}, {true, true, PAGE_BYTES}}},
};

typedef struct Contest {
    Measurement *measurement;
    Calibration *calibration;
    Mix mix;
    Load *jobs[2], *reader;
    double deadline;
} Contest;

static double longest_trial(const Pace *pace) {
    return DRAIN_SECONDS + 2 * pace->trial_window;
}

static bool may_write_for(const Contest *contest, double seconds) {
    Pattern writes = contest->mix.jobs[1];
    double bps = (double)writes.size / request_cost(&contest->calibration->model, writes);
    double bytes = measurement_bytes_written(contest->measurement) + seconds * bps;
    return contest->measurement->area.directory && bytes < 0.9 * contest->calibration->pace->most_written;
}

static Trial judge(const Contest *contest) {
    const Calibration *calibration = contest->calibration;
    double seconds = calibration->pace->trial_window;
    Window jobs[] = {series_tail(contest->jobs[0]->series, seconds), series_tail(contest->jobs[1]->series, seconds)};
    Window reader = series_tail(contest->reader->series, seconds);
    Trial trial = trial_judge(&calibration->model, &contest->mix, jobs, reader, calibration->reader_alone);

    log_debug("%.0f%% used, split %.2f, p90 %.1f ms", trial.used * 100, trial.split, reader.p90 * 1000);
    return trial;
}

static int run_trial(const Contest *contest, double vrate, Trial *ret) {
    int r = measurement_hold_vrate(contest->measurement, &contest->calibration->model, vrate);
    if (r < 0 ||
        (r = measurement_run(contest->measurement, contest->calibration->pace->trial_window + STEP_SECONDS)) < 0)
        return r;

    *ret = judge(contest);
    return 0;
}

static int try_vrate(const Contest *contest, double vrate, Trial *ret) {
    double end = progress_seconds() + longest_trial(contest->calibration->pace);

    /* The last trial has left a queue. */
    int r = measurement_hold_vrate(contest->measurement, &contest->calibration->model, vrate / 3);
    if (r < 0 || (r = measurement_run(contest->measurement, DRAIN_SECONDS)) < 0 ||
        (r = run_trial(contest, vrate, ret)) < 0)
        return r;

    /* Wait before calling it a failure. A real overload only grows, but a brief disturbance soon leaves the window. */
    while (!ret->holds && progress_seconds() < end && (r = measurement_run(contest->measurement, STEP_SECONDS)) >= 0)
        *ret = judge(contest);
    return r;
}

/* A good result always counts. One that would lower the ceiling counts only if the hypervisor did not hold the CPUs
 * back. */
static int try_undisturbed(const Contest *contest, double vrate, Trial *ret) {
    Disturbance *disturbance = contest->measurement->disturbance;
    bool saturating = vrate == UNTHROTTLED;

    for (unsigned attempt = 1;; attempt++) {
        disturbance_take_lost_time(disturbance);
        int r = saturating ? run_trial(contest, vrate, ret) : try_vrate(contest, vrate, ret);
        double lost = disturbance_take_lost_time(disturbance);

        log_debug("%.1f%% of the time was lost", lost * 100);
        if (r < 0 || (saturating ? ret->used >= 1 - NOTABLE_LOST_TIME : ret->holds) || lost < NOTABLE_LOST_TIME)
            return r;
        if (attempt == ATTEMPTS)
            return calibration_spoil_by_lost_time(contest->measurement, lost);
    }
}

static int start(Contest *contest) {
    const Calibration *calibration = contest->calibration;
    Measurement *measurement = contest->measurement;
    Pattern pattern = contest->mix.jobs[0];
    Job first = measurement_modest_hog(measurement, pattern, 1 / request_cost(&calibration->model, pattern),
                                       calibration->reader_alone.p90);

    int r = measurement_hold_vrate(measurement, &calibration->model, UNTHROTTLED);
    if (r >= 0)
        r = measurement_start(measurement, calibration->heavy, first, &contest->jobs[0]);
    if (r >= 0)
        r = measurement_start(measurement, calibration->light, measurement_hog(measurement, contest->mix.jobs[1]),
                              &contest->jobs[1]);
    return r;
}

/* Lowers *vrate to where the mix holds. If it holds nowhere, lowering would only cost throughput. */
static int search(Contest *contest, double *vrate) {
    Calibration *calibration = contest->calibration;
    const char *disk = contest->measurement->area.disk->name;
    double trial_seconds = longest_trial(calibration->pace);
    Trial trial = {0};

    int r = start(contest);
    if (r < 0 || (r = try_undisturbed(contest, UNTHROTTLED, &trial)) < 0)
        return r;

    double candidate = MIN(*vrate, vrate_to_start(trial));
    for (unsigned failures = 1; candidate >= LOWEST_VRATE; failures++) {
        if ((r = try_undisturbed(contest, candidate, &trial)) < 0)
            return r;
        if (trial.holds) {
            progress_end("holds at %.0f%%, split %.2f:1", candidate * 100, trial.split);
            *vrate = candidate;
            return 0;
        }

        double failed = candidate;
        candidate = vrate_after_failure(candidate, trial, failures);
        if (candidate >= LOWEST_VRATE && (progress_seconds() + trial_seconds > contest->deadline ||
                                          (contest->mix.jobs[1].write && !may_write_for(contest, trial_seconds)))) {
            progress_end("fails at %.0f%%; taking %.0f%% untried", failed * 100, candidate * 100);
            findings_add(calibration->findings, REASON_SEARCH_CUT_SHORT, disk,
                         "%s: the search was cut short at %.0f%%. --thorough gives it longer.", _(contest->mix.name),
                         candidate * 100);
            *vrate = candidate;
            return 0;
        }
    }
    progress_end("holds at no rate above %.0f%%", LOWEST_VRATE * 100);
    findings_add(calibration->findings, REASON_MIX_NOT_ISOLATED, disk,
                 "%s: no rate above %.0f%% of the model holds both the weights and the latency, so no solution does.",
                 _(contest->mix.name), LOWEST_VRATE * 100);
    return 0;
}

int calibrate_search(Measurement *measurement, Calibration *calibration) {
    const Pace *pace = calibration->pace;
    double vrate = vrate_to_start((Trial){.used = 1});
    Load *reader;

    progress_begin("A light reader alone");
    int r = measurement_start(measurement, calibration->reader,
                              measurement_reader((double)calibration->model.rrandiops), &reader);
    if (r < 0 || (r = measurement_run(measurement, pace->price_window + STEP_SECONDS)) < 0)
        return r;
    calibration->reader_alone = series_tail(reader->series, pace->price_window);
    if (isinf(calibration->reader_alone.p99))
        return give_up(-EBADMSG, "fio reports no latencies.");
    progress_end("p99 %.1f ms", calibration->reader_alone.p99 * 1000);

    for (size_t i = 0; i < G_N_ELEMENTS(mixes); i++) {
        /* Each later mix keeps the time for its start and two trials. */
        double reserve = (double)(G_N_ELEMENTS(mixes) - 1 - i) * 3 * longest_trial(pace);
        Contest contest = {measurement, calibration, mixes[i], .reader = reader,
                           .deadline = pace->search_ends - reserve};
        bool as_reads = contest.mix.jobs[1].write && !may_write_for(&contest, 1.5 * longest_trial(pace));

        contest.mix.jobs[1].write = contest.mix.jobs[1].write && !as_reads;
        if (as_reads && measurement->area.directory)
            findings_add(calibration->findings, REASON_SEARCH_CUT_SHORT, measurement->area.disk->name,
                         "%s: tried with reads only, to keep within the bytes that may be written.",
                         _(contest.mix.name));
        progress_begin("%s%s", _(contest.mix.name), as_reads ? _(", with reads for writes") : "");
        if ((r = search(&contest, &vrate)) < 0)
            return r;
        measurement_stop(measurement, contest.jobs[0]);
        measurement_stop(measurement, contest.jobs[1]);
        if (i == 0)
            calibration->solutions[SOLUTION_BANDWIDTH].vrate = vrate;
    }
    measurement_stop_all(measurement);
    calibration->solutions[SOLUTION_ISOLATED_BANDWIDTH].vrate = calibration->solutions[SOLUTION_ISOLATION].vrate =
        vrate;
    return 0;
}
