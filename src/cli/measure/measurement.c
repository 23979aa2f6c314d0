#include "cli/measure/measurement.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "base/quantity.h"
#include "cli/client.h"
#include "cli/measure/progress.h"
#include "cli/show.h"
#include "host/detect.h"

#define SILENCE_PATIENCE 40.0
#define RETURN_PATIENCE (10 * USEC_PER_SEC)
#define POLL_MSEC 100
#define THREADS_MAX 8
#define CPU_BOUND 0.85
#define DEPTH_STEP 4
#define DEPTH_FACTOR_MAX 16

static volatile sig_atomic_t interrupted;

static void on_signal(int number) {
    interrupted = true;
}

Measurement measurement_new(void) {
    return (Measurement){.area = TEST_AREA_INIT,
                         .loan = -1,
                         .scratch_slices = g_ptr_array_new_with_free_func((GDestroyNotify)scratch_slice_close),
                         .loads = g_ptr_array_new_with_free_func((GDestroyNotify)load_free),
                         .threads = 1,
                         .depth_factors = {1, 1}};
}

void measurement_clear(Measurement *measurement) {
    g_clear_pointer(&measurement->disturbance, disturbance_free);
    g_free(measurement->spoiled);
    g_ptr_array_unref(measurement->loads);
    g_ptr_array_unref(measurement->scratch_slices);
    close_fd(&measurement->loan);
    test_area_close(&measurement->area);
    g_clear_pointer(&measurement->report, g_variant_unref);
    sd_bus_flush_close_unref(measurement->bus);
    host_clear(&measurement->host);
    g_free(measurement->fio);
}

static GVariant *ask_about_disk(const Measurement *measurement) {
    g_auto(Snapshot) snapshot = {0};
    if (client_snapshot(measurement->bus, &snapshot) < 0)
        return NULL;

    GVariant *report = reports_find(snapshot.disks, measurement->area.disk->name);
    if (!report)
        progress_complain("sliced does not know the disk %s.", measurement->area.disk->name);
    return report ? g_variant_ref(report) : NULL;
}

int measurement_prepare(Measurement *measurement, const Invocation *invocation, uint64_t largest_file) {
    if (geteuid() != 0)
        return give_up(-EPERM, "Measuring a disk needs root.");
    host_probe(&measurement->host);
    if (measurement->host.mode != CGROUP_UNIFIED || !measurement->host.iocost)
        return give_up(-EOPNOTSUPP, "Measuring needs the unified cgroup hierarchy and a kernel with IOCost.");

    int r = test_area_open(invocation->arguments[0], largest_file, &measurement->area);
    if (r >= 0 && !invocation->allow_thin)
        r = test_area_check_thick(&measurement->area);
    if (r < 0 || (r = client_connect(&measurement->bus)) < 0)
        return r;
    if (!(measurement->report = ask_about_disk(measurement)) || !(measurement->fio = fio_find()))
        return -ENOENT;
    if (streq(dict_string(measurement->report, "Reason"), "lent"))
        return give_up(-EBUSY, "%s is already being measured.", measurement->area.disk->name);
    return 0;
}

void measurement_show_target(const Measurement *measurement) {
    const Disk *disk = measurement->area.disk;
    const char *chain = measurement->area.location->chain;
    g_autofree char *size = format_size(disk->size, SIZE_BINARY);

    /* TRANSLATORS: This label, "Through:", "Time:", "Writes:", "Result:" and "Memory:" have 8 columns. */
    print_field(ANNOUNCEMENT, N_("Disk:"), "%s (%s%s%s, %s)", disk->node, disk_model(disk),
                *disk_model(disk) ? ", " : "", disk->class, size);
    if (!streq(chain, disk->name))
        print_field(ANNOUNCEMENT, N_("Through:"), "%s%s", chain,
                    measurement->area.location->layers->len > 0 ? _("; attribution through the stack is unverified")
                                                                : "");
}

int measurement_confirm(Measurement *measurement, const Invocation *invocation) {
    if (!invocation->yes && isatty(STDIN_FILENO) && !user_agrees())
        return -ECANCELED;

    int r = invocation->force ? 0 : test_area_check_quiet(&measurement->area);
    if (r < 0)
        return r;

    /* A second signal kills slicectl, which is safe too. */
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* The jobs would go on while slicectl was suspended. */
    signal(SIGTSTP, SIG_IGN);
    fputc('\n', stderr);
    return 0;
}

static bool is_returning(const Measurement *measurement) {
    return string_in(dict_string(measurement->report, "Reason"), STRINGS("lent", "applying"));
}

void measurement_give_back(Measurement *measurement) {
    uint64_t deadline = now_monotonic() + RETURN_PATIENCE;

    measurement_stop_all(measurement);
    g_ptr_array_set_size(measurement->scratch_slices, 0);
    close_fd(&measurement->area.fd);
    close_fd(&measurement->loan);
    do {
        g_usleep(POLL_MSEC * USEC_PER_MSEC);
        g_clear_pointer(&measurement->report, g_variant_unref);
        measurement->report = ask_about_disk(measurement);
    } while (is_returning(measurement) && now_monotonic() < deadline);
}

int measurement_abandon(Measurement *measurement) {
    measurement_give_back(measurement);
    return give_up(EXIT_FAILURE,
                   measurement->report && !is_returning(measurement)
                       ? N_("Nothing was saved, and %s has its settings again.")
                       : N_("Nothing was saved. sliced has yet to give %s its settings again."),
                   measurement->area.disk->name);
}

void measurement_watch_for_disturbance(Measurement *measurement, bool go_on_if_spoiled) {
    g_autofree char *prefix = scratch_slice_name("");

    measurement->disturbance = disturbance_watch(&measurement->host, measurement->area.disk, prefix);
    measurement->outlasts_spoiling = go_on_if_spoiled;
}

int measurement_spoil(Measurement *measurement, char *cause) {
    replace_string(&measurement->spoiled, cause);
    return measurement->outlasts_spoiling
               ? 0
               : give_up(-EBUSY, "%s, which spoils the figures. Try again at a quieter time.", cause);
}

int measurement_open_slice(Measurement *measurement, const ScratchSlicePlan *plan, ScratchSlice **ret) {
    int r = scratch_slice_open(measurement->bus, measurement->host.cgroup_root, plan, ret);
    if (r >= 0)
        g_ptr_array_add(measurement->scratch_slices, *ret);
    return r;
}

int measurement_start(Measurement *measurement, const ScratchSlice *scratch, Job job, Load **ret) {
    int r = load_start(measurement->fio, &measurement->area, scratch, &job, ret);
    if (r >= 0)
        g_ptr_array_add(measurement->loads, *ret);
    return r;
}

static double written_by(const Load *load) {
    return load->job.pattern.write ? series_last(load->series).bytes : 0;
}

void measurement_stop(Measurement *measurement, Load *load) {
    measurement->written += written_by(load);
    g_ptr_array_remove(measurement->loads, load);
}

void measurement_stop_all(Measurement *measurement) {
    while (measurement->loads->len > 0)
        measurement_stop(measurement, measurement->loads->pdata[measurement->loads->len - 1]);
}

double measurement_bytes_written(const Measurement *measurement) {
    double bytes = measurement->written;
    FOREACH (const Load, load, measurement->loads)
        bytes += written_by(load);
    return bytes;
}

static int poll_once(Measurement *measurement) {
    g_autofree struct pollfd *fds = g_new(struct pollfd, measurement->loads->len + 1);

    fds[0] = (struct pollfd){.fd = measurement->loan};
    FOREACH (const Load, load, measurement->loads)
        fds[load_index + 1] = (struct pollfd){.fd = load->fd, .events = POLLIN};
    int ready = poll(fds, measurement->loads->len + 1, POLL_MSEC);

    if (interrupted)
        return give_up(-EINTR, "Interrupted.");
    if (ready > 0 && fds[0].revents)
        return measurement_check_loan(measurement);
    FOREACH (Load, load, measurement->loads) {
        int r = ready > 0 && fds[load_index + 1].revents ? load_read(load) : 0;
        if (r < 0)
            return r;
        if (progress_seconds() > load->heard + SILENCE_PATIENCE)
            return give_up(-ETIMEDOUT, "fio has reported no I/O for %.0f s.", SILENCE_PATIENCE);
    }

    char *cause = measurement->disturbance ? disturbance_check(measurement->disturbance) : NULL;
    return cause ? measurement_spoil(measurement, cause) : 0;
}

static bool all_under_way(const Measurement *measurement) {
    FOREACH (const Load, load, measurement->loads)
        if (series_last(load->series).requests <= 0)
            return false;
    return true;
}

static void show_rates(const Measurement *measurement) {
    Window sum = {0};

    FOREACH (const Load, load, measurement->loads) {
        Window window = series_tail(load->series, 1);
        sum.iops += window.iops;
        sum.bps += window.bps;
    }
    if (measurement->loads->len > 0)
        progress_show("%.0f IOPS, %.1f MB/s", sum.iops, sum.bps / 1e6);
}

int measurement_run(Measurement *measurement, double seconds) {
    int r = 0;

    while (r >= 0 && !all_under_way(measurement))
        r = poll_once(measurement);
    for (double end = progress_seconds() + seconds; r >= 0 && progress_seconds() < end; r = poll_once(measurement))
        show_rates(measurement);
    return r;
}

static bool is_small(Pattern pattern) {
    return pattern.size <= 4 * (uint64_t)PAGE_BYTES;
}

Job measurement_hog(const Measurement *measurement, Pattern pattern) {
    bool small = is_small(pattern);
    unsigned depth = small ? 64 : pattern.size < MIB / 2 ? 16 : 4;

    return (Job){.pattern = pattern,
                 .depth = depth * measurement->depth_factors[small],
                 .threads = small ? measurement->threads : 1};
}

bool measurement_deepen_hogs(Measurement *measurement, Pattern pattern) {
    unsigned *factor = &measurement->depth_factors[is_small(pattern)];

    if (*factor >= DEPTH_FACTOR_MAX)
        return false;
    *factor *= DEPTH_STEP;
    return true;
}

void measurement_shorten_hogs(Measurement *measurement, Pattern pattern) {
    measurement->depth_factors[is_small(pattern)] /= DEPTH_STEP;
}

bool measurement_add_threads(Measurement *measurement, const Load *hog) {
    unsigned threads = MIN(g_get_num_processors(), THREADS_MAX);
    if (hog->job.pattern.size != PAGE_BYTES || measurement->threads >= threads ||
        series_last(hog->series).cpu_share < CPU_BOUND)
        return false;

    measurement->threads = threads;
    return true;
}

Job measurement_modest_hog(const Measurement *measurement, Pattern pattern, double iops, double latency) {
    Job job = measurement_hog(measurement, pattern);
    double needed = 2 * iops * (latency + 1 / iops) / job.threads;

    job.depth = (unsigned)CLAMP(ceil(needed), job.depth / 4.0, job.depth);
    return job;
}

/* It takes at most a fifth of the disk. It pauses rather than keeps a rate, so it has no backlog to catch up on. */
Job measurement_reader(double disk_iops) {
    return (Job){.pattern = SMALL_RANDOM_READS, .depth = 1, .timed = true, .pause = CLAMP(5 / disk_iops, 0.001, 0.02)};
}
