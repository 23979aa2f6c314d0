#include "cli/measure/fio.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "cli/measure/fio-report.h"
#include "cli/measure/progress.h"

char *fio_find(void) {
    char *path = g_find_program_in_path("fio");
    if (!path)
        progress_complain("Measuring needs fio, which is not installed.");
    return path;
}

G_GNUC_PRINTF(2, 3) static void add(GPtrArray *argv, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(argv, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void add_pattern(GPtrArray *argv, const Job *job, uint64_t span) {
    unsigned threads = MAX(job->threads, 1);

    add(argv, "--rw=%s%s", job->pattern.random ? "rand" : "", job->pattern.write ? "write" : "read");
    add(argv, "--bs=%" PRIu64, job->pattern.size);
    add(argv, "--iodepth=%u", job->depth);
    add(argv, "--numjobs=%u", threads);
    if (!job->pattern.random) {
        span = span / threads / job->pattern.size * job->pattern.size;
        add(argv, "--offset_increment=%" PRIu64, span);
    }
    add(argv, "--size=%" PRIu64, span);
    /* Jobs with one seed would follow each other across the disk and never seek. */
    add(argv, "--randrepeat=0");
    add(argv, "--norandommap");
}

static GPtrArray *build_command(const char *fio, const TestArea *area, const Job *job) {
    GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);

    add(argv, "%s", fio);
    if (!job->pattern.write)
        add(argv, "--readonly");
    FOREACH_STRING (option,
                    STRINGS("--output-format=json+", "--status-interval=250ms", "--eta=never", "--name=slicectl",
                            /* One process, so that one signal ends it all. */
                            "--thread", "--group_reporting", "--time_based", "--runtime=1h", "--disk_util=0",
                            "--allow_file_create=0", "--fallocate=none", "--invalidate=0", "--overwrite=1",
                            "--clat_percentiles=0"))
        add(argv, "%s", option);
    add(argv, "--filename=/proc/self/fd/%d", KEPT_FD);
    add_pattern(argv, job, job->span > 0 ? job->span : area->extent);

    add(argv, "--direct=%d", !job->buffered);
    add(argv, "--ioengine=%s", job->buffered ? "psync" : "libaio");
    /* IOCost holds a request back while it is submitted, which the usual completion latency leaves out. */
    add(argv, "%s", job->timed ? "--lat_percentiles=1" : "--gtod_reduce=1");
    if (job->pause > 0)
        add(argv, "--thinktime=%.0f", job->pause * 1e6);
    if (job->rate > 0)
        add(argv, "--rate_iops=%u", job->rate);
    if (job->warm)
        add(argv, "--pre_read=1");
    g_ptr_array_add(argv, NULL);
    return argv;
}

int load_start(const char *fio, const TestArea *area, const ScratchSlice *scratch, const Job *job, Load **ret) {
    g_autoptr(GPtrArray) argv = build_command(fio, area, job);
    int ends[2];

    if (job->pattern.write && !area->directory)
        return give_up(-EPERM, "Refusing to write to %s.", area->disk->node);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return give_up(negative_errno(), "Cannot start fio: %s", g_strerror(errno));

    pid_t pid = scratch_slice_fork(scratch, ends[1], area->fd);
    if (pid == 0) {
        /* We parse fio's numbers, so they must not follow the locale. */
        setenv("LC_ALL", "C", true);
        execv(fio, (char **)argv->pdata);
        _exit(give_up(EXIT_FAILURE, "Cannot run %s: %s", fio, g_strerror(errno)));
    }
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return pid;
    }

    *ret = g_new(Load, 1);
    **ret = (Load){*job, pid, ends[0], g_string_new(NULL), series_new(), progress_seconds()};
    return 0;
}

void load_free(Load *load) {
    process_end(&load->pid);
    close_fd(&load->fd);
    g_string_free(load->output, true);
    g_array_unref(load->series);
    g_free(load);
}

static void show_notes(const GPtrArray *notes) {
    static GHashTable *shown;

    /* Every run would repeat them. */
    if (!shown)
        shown = string_set_new();
    FOREACH (const char, note, notes)
        if (g_hash_table_add(shown, g_strdup(note)))
            progress_complain("%s%s", g_str_has_prefix(note, "fio:") ? "" : "fio: ", note);
}

int load_read(Load *load) {
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *error = NULL;
    char chunk[1 << 16];

    ssize_t size = read(load->fd, chunk, sizeof chunk);
    if (size < 0)
        return errno == EINTR ? 0 : give_up(negative_errno(), "Cannot read from fio: %s", g_strerror(errno));

    /* At the end, an unfinished line may be the explanation. */
    g_string_append_len(load->output, size > 0 ? chunk : "\n", MAX(size, 1));
    double requests = series_last(load->series).requests;
    int r = fio_output_consume(load->output, load->series, notes, &error);
    if (series_last(load->series).requests > requests)
        load->heard = progress_seconds();
    show_notes(notes);
    if (r < 0)
        return give_up(r, "fio has failed: %s.", error);
    return size == 0 ? give_up(-EIO, "fio has ended before its time.") : 0;
}
