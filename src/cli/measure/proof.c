#include "cli/measure/proof.h"

#include <math.h>
#include <stdlib.h>

#include "cli/measure/fill.h"
#include "cli/measure/paging.h"
#include "cli/measure/progress.h"
#include "cli/measure/scratch.h"
#include "config/names.h"

#define SETTLE_SECONDS 1.5
#define WINDOW_SECONDS 5.0
#define LONE_SECONDS 3.0
#define LARGEST_CAP (10.0 * MIB)
/* It bounds the dirty pages, so that write-back starts at once and ends soon. As a hard limit it would get the
 * writer killed now and then, when all of its pages wait behind the cap. */
#define WRITER_MEMORY (48 * MIB)
#define SERVICE_RATE 1000
#define LEAK_SECONDS 15

static const FillPlan fill_plan = {.shortest = 5, .longest = 25, .window = 2, .most_bytes = PROOF_LARGEST_FILE};

typedef struct Rooms {
    Room *workload, *system;
} Rooms;

double proof_seconds(const Proof *proof) {
    double leak = proof->with_leak ? 30 : 0;
    return 60 + leak + (proof->compare ? 20 + leak : 0);
}

static int run_alone(Rig *rig, const Room *room, Job job, double seconds, Window *ret) {
    Load *load;
    int r = rig_start(rig, room, job, &load);
    if (r < 0 || (r = rig_run(rig, 1 + seconds)) < 0)
        return r;

    *ret = series_tail(load->series, seconds);
    bool again = job.depth > 1 && rig_add_threads(rig, load);
    rig_stop(rig, load);
    if (again)
        return run_alone(rig, room, rig_hog(rig, job.pattern), seconds, ret);
    return ret->iops > 0 ? 0 : give_up(-EIO, "fio reports no I/O.");
}

static int measure_lone_job(Rig *rig, const Room *room, const char *step, double *ret) {
    Window window;

    progress_begin("%s", step);
    int r = run_alone(rig, room, rig_hog(rig, SMALL_RANDOM_READS), LONE_SECONDS, &window);
    if (r >= 0)
        progress_end("%.0f IOPS", *ret = window.iops);
    return r;
}

static int run_beside_hog(Rig *rig, const Room *room, Job job, Window *ret) {
    Load *load;
    int r = rig_start(rig, room, job, &load);
    if (r < 0 || (r = rig_run(rig, SETTLE_SECONDS + WINDOW_SECONDS)) < 0)
        return r;

    *ret = series_tail(load->series, WINDOW_SECONDS);
    return 0;
}

static int measure_contention(Rig *rig, const Rooms *rooms, const Proof *proof, const char *manner, Contention *ret) {
    Job rival = rig_modest_hog(rig, SMALL_RANDOM_READS, proof->lone_iops, proof->alone.p90);
    Window window;
    Load *hog;

    progress_begin("The reader beside a hog%s", manner);
    int r = rig_start(rig, rooms->system, rig_hog(rig, SMALL_RANDOM_READS), &hog);
    if (r < 0 || (r = run_beside_hog(rig, rooms->workload, rig_reader(proof->lone_iops), &window)) < 0)
        return r;
    rig_stop(rig, rig->loads->pdata[rig->loads->len - 1]);
    progress_end("p99 %.1f ms", (ret->reader_p99 = MIN(window.p99, WINDOW_SECONDS)) * 1000);

    progress_begin("Two saturating jobs%s", manner);
    if ((r = run_beside_hog(rig, rooms->workload, rival, &window)) < 0)
        return r;
    double hog_iops = series_tail(hog->series, WINDOW_SECONDS).iops;
    ret->split = window.iops / MAX(hog_iops, 1 / WINDOW_SECONDS);
    progress_end("%.0f and %.0f IOPS", window.iops, hog_iops);
    rig_stop_all(rig);
    return 0;
}

/* It makes its own file, since write-back is charged to the cgroup that first dirtied a file. */
G_GNUC_NORETURN static void write_for_ever(const char *directory) {
    int fd = scratch_file_open(directory);
    uint32_t *block = g_malloc(MIB);

    for (size_t i = 0; i < MIB / sizeof *block; i++)
        block[i] = g_random_int();
    for (uint64_t offset = 0; fd >= 0; offset = (offset + MIB) % SMALLEST_EXTENT)
        if (pwrite(fd, block, MIB, (off_t)offset) < 0)
            _exit(give_up(EXIT_FAILURE, "Cannot write in %s: %s", directory, g_strerror(errno)));
    _exit(EXIT_FAILURE);
}

/* Moves the counters on. A cap that fails must not cost more than the bytes that were announced. */
static int watch_writes(Rig *rig, double seconds, Traffic *counters) {
    Traffic start = *counters;
    int r = 0;

    while (r >= 0 && counters->seconds < start.seconds + seconds &&
           counters->writes.bytes < start.writes.bytes + (double)GIB / 2) {
        r = rig_run(rig, 0.1);
        *counters = disk_traffic(rig->site.disk);
    }
    return r;
}

static int measure_cap(Rig *rig, Proof *proof) {
    RoomPlan plan = {"writer", "system.slice", .memory_high = WRITER_MEMORY, .capped_disk = rig->site.disk->node,
                     .write_bps_max = (uint64_t)proof->cap_bps};
    Room *room;

    progress_begin("Buffered writes under a cap of %.1f MB/s", proof->cap_bps / 1e6);
    int r = rig_open_room(rig, &plan, &room);
    if (r < 0 || (r = room_fork(room, -1, -1)) < 0)
        return r;
    if ((room->worker = r) == 0)
        write_for_ever(rig->site.directory);

    Traffic before = disk_traffic(rig->site.disk);
    if ((r = watch_writes(rig, 2 * SETTLE_SECONDS, &before)) < 0)
        return r;
    Traffic after = before;
    if ((r = watch_writes(rig, WINDOW_SECONDS, &after)) < 0)
        return r;
    if ((r = room_check_worker(room)) < 0)
        return r;

    process_end(&room->worker);
    proof->capped_bps = (after.writes.bytes - before.writes.bytes) / (after.seconds - before.seconds);
    progress_end("%.1f MB/s at the disk", proof->capped_bps / 1e6);
    return 0;
}

static int measure_leak(Rig *rig, const PagingPlan *plan, const char *manner, double *ret) {
    Paging paging;
    Load *service;

    progress_begin("A service beside a leak%s", manner);
    int r = paging_open(rig, plan, &paging);
    if (r < 0)
        return r;

    uint64_t working_set = MIN(paging.memory * 45 / 100 / MIB * MIB, rig->site.extent);
    Job job = {SMALL_RANDOM_READS, 1, .span = working_set, .rate = SERVICE_RATE, .buffered = true, .warm = true};
    site_drop_cache(&rig->site);
    if ((r = rig_start(rig, paging.service, job, &service)) < 0 || (r = rig_run(rig, 1)) < 0 ||
        (r = paging_start_leak(&paging)) < 0 || (r = rig_run(rig, LEAK_SECONDS + WINDOW_SECONDS)) < 0 ||
        (r = room_check_worker(paging.leak)) < 0)
        return r;

    *ret = MIN(series_tail(service->series, LEAK_SECONDS).iops / SERVICE_RATE, 1);
    progress_end("%.0f%% of its requests served", *ret * 100);
    process_end(&paging.leak->worker);
    rig_stop_all(rig);
    return 0;
}

static int measure_controlled(Rig *rig, const Rooms *rooms, Proof *proof) {
    Fill fill;

    progress_begin("Writing the scratch file");
    int r = fill_site(rig, rooms->workload, &fill_plan, &fill);
    if (r < 0)
        return r;
    rig_stop_all(rig);
    site_trim(&rig->site);
    progress_end("%.1f MB/s", fill.bps / 1e6);
    proof->cap_bps = MIN(LARGEST_CAP, fill.bps / 3);

    if ((r = measure_lone_job(rig, rooms->system, _("A lone job"), &proof->lone_iops)) < 0)
        return r;
    progress_begin("A light reader alone");
    if ((r = run_alone(rig, rooms->workload, rig_reader(proof->lone_iops), WINDOW_SECONDS, &proof->alone)) < 0)
        return r;
    if (isinf(proof->alone.p99))
        return give_up(-EBADMSG, "fio reports no latencies.");
    progress_end("p99 %.1f ms", proof->alone.p99 * 1000);

    if ((r = measure_contention(rig, rooms, proof, "", &proof->controlled)) < 0 || (r = measure_cap(rig, proof)) < 0)
        return r;
    PagingPlan plan = {"policy", proof->workload_weight, proof->system_weight, proof->protected_share};
    return proof->with_leak ? measure_leak(rig, &plan, "", &proof->served) : 0;
}

static int measure_uncontrolled(Rig *rig, const Rooms *rooms, Proof *proof) {
    Room *outside;
    int r = 0;

    if (!streq(dict_string(rig->report, "WeightControl"), "none") &&
        ((r = rig_borrow_disk(rig, 2 * proof_seconds(proof))) < 0 || (r = rig_turn_control_off(rig)) < 0))
        return r;
    /* Clear of the slices' caps. */
    if ((r = rig_open_room(rig, &(RoomPlan){"raw"}, &outside)) < 0 ||
        (r = measure_lone_job(rig, outside, _("A lone job without control"), &proof->raw_iops)) < 0 ||
        !proof->compare ||
        (r = measure_contention(rig, rooms, proof, _(" without control"), &proof->uncontrolled)) < 0 ||
        !proof->with_leak)
        return r;
    return measure_leak(rig, &(PagingPlan){"plain"}, _(" without control"), &proof->served_uncontrolled);
}

int proof_measure(Rig *rig, Proof *proof) {
    Rooms rooms;

    progress_begin("Setting up");
    int r = rig_open_room(rig, &(RoomPlan){"favoured", WORKLOAD_SLICE}, &rooms.workload);
    if (r < 0 || (r = rig_open_room(rig, &(RoomPlan){"other", "system.slice"}, &rooms.system)) < 0 ||
        (r = measure_controlled(rig, &rooms, proof)) < 0)
        return r;
    return measure_uncontrolled(rig, &rooms, proof);
}
