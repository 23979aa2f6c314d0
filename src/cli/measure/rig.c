#include "cli/measure/rig.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#include "base/quantity.h"
#include "cli/client.h"
#include "cli/measure/progress.h"
#include "cli/show.h"
#include "system/host-probe.h"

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

Rig rig_new(void) {
    return (Rig){.site = SITE_INIT,
                 .loan = -1,
                 .rooms = g_ptr_array_new_with_free_func((GDestroyNotify)room_close),
                 .loads = g_ptr_array_new_with_free_func((GDestroyNotify)load_free),
                 .threads = 1,
                 .depth_factors = {1, 1}};
}

void rig_clear(Rig *rig) {
    g_clear_pointer(&rig->disturbance, disturbance_free);
    g_free(rig->spoiled);
    g_ptr_array_unref(rig->loads);
    g_ptr_array_unref(rig->rooms);
    close_fd(&rig->loan);
    site_close(&rig->site);
    g_clear_pointer(&rig->report, g_variant_unref);
    sd_bus_flush_close_unref(rig->bus);
    host_clear(&rig->host);
    g_free(rig->fio);
}

static GVariant *ask_about_disk(const Rig *rig) {
    g_auto(Snapshot) snapshot = {0};
    if (client_snapshot(rig->bus, &snapshot) < 0)
        return NULL;

    GVariant *report = reports_find(snapshot.disks, rig->site.disk->name);
    if (!report)
        progress_complain("sliced does not know the disk %s.", rig->site.disk->name);
    return report ? g_variant_ref(report) : NULL;
}

int rig_prepare(Rig *rig, const Invocation *invocation, uint64_t largest_file) {
    if (geteuid() != 0)
        return give_up(-EPERM, "Measuring a disk needs root.");
    host_probe(&rig->host);
    if (rig->host.mode != CGROUP_UNIFIED || !rig->host.iocost)
        return give_up(-EOPNOTSUPP, "Measuring needs the unified cgroup hierarchy and a kernel with IOCost.");

    int r = site_open(invocation->arguments[0], largest_file, &rig->site);
    if (r >= 0 && !invocation->allow_thin)
        r = site_check_thick(&rig->site);
    if (r < 0 || (r = client_connect(&rig->bus)) < 0)
        return r;
    if (!(rig->report = ask_about_disk(rig)) || !(rig->fio = fio_find()))
        return -ENOENT;
    if (streq(dict_string(rig->report, "Reason"), "lent"))
        return give_up(-EBUSY, "%s is already being measured.", rig->site.disk->name);
    return 0;
}

void rig_show_site(const Rig *rig) {
    const Disk *disk = rig->site.disk;
    const char *chain = dict_string(rig->site.location, "chain");
    g_autofree char *size = format_size(disk->size, SIZE_BINARY);

    /* TRANSLATORS: This label, "Through:", "Time:", "Writes:", "Result:" and "Memory:" have 8 columns. */
    print_field(ANNOUNCEMENT, N_("Disk:"), "%s (%s%s%s, %s)", disk->node, disk_model(disk),
                *disk_model(disk) ? ", " : "", disk->class, size);
    if (!streq(chain, disk->name))
        print_field(ANNOUNCEMENT, N_("Through:"), "%s%s", chain,
                    dict_boolean(rig->site.location, "stacked") ? _("; attribution through the stack is unverified")
                                                                : "");
}

int rig_confirm(Rig *rig, const Invocation *invocation) {
    if (!invocation->yes && isatty(STDIN_FILENO) && !user_agrees())
        return -ECANCELED;

    int r = invocation->force ? 0 : site_check_quiet(&rig->site);
    if (r < 0)
        return r;

    /* The second one kills, which is safe too. */
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* The jobs would go on without us. */
    signal(SIGTSTP, SIG_IGN);
    fputc('\n', stderr);
    return 0;
}

static bool is_returning(const Rig *rig) {
    return string_in(dict_string(rig->report, "Reason"), STRINGS("lent", "applying"));
}

void rig_give_back(Rig *rig) {
    uint64_t deadline = now_monotonic() + RETURN_PATIENCE;

    rig_stop_all(rig);
    g_ptr_array_set_size(rig->rooms, 0);
    close_fd(&rig->site.fd);
    close_fd(&rig->loan);
    do {
        g_usleep(POLL_MSEC * USEC_PER_MSEC);
        g_clear_pointer(&rig->report, g_variant_unref);
        rig->report = ask_about_disk(rig);
    } while (is_returning(rig) && now_monotonic() < deadline);
}

int rig_abandon(Rig *rig) {
    rig_give_back(rig);
    return give_up(EXIT_FAILURE,
                   rig->report && !is_returning(rig)
                       ? N_("Nothing was saved, and %s has its settings again.")
                       : N_("Nothing was saved. sliced has yet to give %s its settings again."),
                   rig->site.disk->name);
}

void rig_watch_for_disturbance(Rig *rig, bool go_on_if_spoiled) {
    g_autofree char *prefix = room_name("");

    rig->disturbance = disturbance_watch(&rig->host, rig->site.disk, prefix);
    rig->outlasts_spoiling = go_on_if_spoiled;
}

int rig_spoil(Rig *rig, char *cause) {
    replace_string(&rig->spoiled, cause);
    return rig->outlasts_spoiling
               ? 0
               : give_up(-EBUSY, "%s, which spoils the figures. Try again at a quieter time.", cause);
}

int rig_open_room(Rig *rig, const RoomPlan *plan, Room **ret) {
    int r = room_open(rig->bus, rig->host.cgroup_root, plan, ret);
    if (r >= 0)
        g_ptr_array_add(rig->rooms, *ret);
    return r;
}

int rig_start(Rig *rig, const Room *room, Job job, Load **ret) {
    int r = load_start(rig->fio, &rig->site, room, &job, ret);
    if (r >= 0)
        g_ptr_array_add(rig->loads, *ret);
    return r;
}

static double written_by(const Load *load) {
    return load->job.pattern.write ? series_last(load->series).bytes : 0;
}

void rig_stop(Rig *rig, Load *load) {
    rig->written += written_by(load);
    g_ptr_array_remove(rig->loads, load);
}

void rig_stop_all(Rig *rig) {
    while (rig->loads->len > 0)
        rig_stop(rig, rig->loads->pdata[rig->loads->len - 1]);
}

double rig_bytes_written(const Rig *rig) {
    double bytes = rig->written;
    FOREACH (const Load, load, rig->loads)
        bytes += written_by(load);
    return bytes;
}

static int poll_once(Rig *rig) {
    g_autofree struct pollfd *fds = g_new(struct pollfd, rig->loads->len + 1);

    fds[0] = (struct pollfd){.fd = rig->loan};
    FOREACH (const Load, load, rig->loads)
        fds[load_index + 1] = (struct pollfd){.fd = load->fd, .events = POLLIN};
    int ready = poll(fds, rig->loads->len + 1, POLL_MSEC);

    if (interrupted)
        return give_up(-EINTR, "Interrupted.");
    if (ready > 0 && fds[0].revents)
        return rig_check_loan(rig);
    FOREACH (Load, load, rig->loads) {
        int r = ready > 0 && fds[load_index + 1].revents ? load_read(load) : 0;
        if (r < 0)
            return r;
        if (progress_seconds() > load->heard + SILENCE_PATIENCE)
            return give_up(-ETIMEDOUT, "fio has reported no I/O for %.0f s.", SILENCE_PATIENCE);
    }

    char *cause = rig->disturbance ? disturbance_check(rig->disturbance) : NULL;
    return cause ? rig_spoil(rig, cause) : 0;
}

static bool all_under_way(const Rig *rig) {
    FOREACH (const Load, load, rig->loads)
        if (series_last(load->series).requests <= 0)
            return false;
    return true;
}

static void show_rates(const Rig *rig) {
    Window sum = {0};

    FOREACH (const Load, load, rig->loads) {
        Window window = series_tail(load->series, 1);
        sum.iops += window.iops;
        sum.bps += window.bps;
    }
    if (rig->loads->len > 0)
        progress_show("%.0f IOPS, %.1f MB/s", sum.iops, sum.bps / 1e6);
}

int rig_run(Rig *rig, double seconds) {
    int r = 0;

    while (r >= 0 && !all_under_way(rig))
        r = poll_once(rig);
    for (double end = progress_seconds() + seconds; r >= 0 && progress_seconds() < end; r = poll_once(rig))
        show_rates(rig);
    return r;
}

static bool is_small(Pattern pattern) {
    return pattern.size <= 4 * (uint64_t)PAGE_BYTES;
}

Job rig_hog(const Rig *rig, Pattern pattern) {
    bool small = is_small(pattern);
    unsigned depth = small ? 64 : pattern.size < MIB / 2 ? 16 : 4;

    return (Job){.pattern = pattern, .depth = depth * rig->depth_factors[small], .threads = small ? rig->threads : 1};
}

bool rig_deepen_hogs(Rig *rig, Pattern pattern) {
    unsigned *factor = &rig->depth_factors[is_small(pattern)];

    if (*factor >= DEPTH_FACTOR_MAX)
        return false;
    *factor *= DEPTH_STEP;
    return true;
}

void rig_shorten_hogs(Rig *rig, Pattern pattern) {
    rig->depth_factors[is_small(pattern)] /= DEPTH_STEP;
}

bool rig_add_threads(Rig *rig, const Load *hog) {
    unsigned threads = MIN(g_get_num_processors(), THREADS_MAX);
    if (hog->job.pattern.size != PAGE_BYTES || rig->threads >= threads ||
        series_last(hog->series).cpu_share < CPU_BOUND)
        return false;

    rig->threads = threads;
    return true;
}

Job rig_modest_hog(const Rig *rig, Pattern pattern, double iops, double latency) {
    Job job = rig_hog(rig, pattern);
    double needed = 2 * iops * (latency + 1 / iops) / job.threads;

    job.depth = (unsigned)CLAMP(ceil(needed), job.depth / 4.0, job.depth);
    return job;
}

/* It takes at most a fifth of the disk. It pauses rather than keeps a rate, so it has no backlog to catch up on. */
Job rig_reader(double disk_iops) {
    return (Job){.pattern = SMALL_RANDOM_READS, .depth = 1, .timed = true, .pause = CLAMP(5 / disk_iops, 0.001, 0.02)};
}
