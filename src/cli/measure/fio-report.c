#include "cli/measure/fio-report.h"

#include <json.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

static json_object *member(json_object *object, const char *name) {
    json_object *value = NULL;
    json_object_object_get_ex(object, name, &value);
    return value;
}

static double number(json_object *object, const char *name) {
    return json_object_get_double(member(object, name));
}

static int compare_bins(const void *a, const void *b) {
    uint64_t x = ((const LatencyBin *)a)->nsec, y = ((const LatencyBin *)b)->nsec;
    return (x > y) - (x < y);
}

static GArray *read_bins(json_object *bins) {
    if (!json_object_is_type(bins, json_type_object))
        return NULL;

    GArray *array = g_array_new(false, false, sizeof(LatencyBin));
    json_object_object_foreach(bins, nsec, count) {
        LatencyBin bin = {g_ascii_strtoull(nsec, NULL, 10), json_object_get_uint64(count)};
        g_array_append_val(array, bin);
    }
    g_array_sort(array, compare_bins);
    return array;
}

static int add_report(json_object *report, Series *series, char **error) {
    json_object *jobs = member(report, "jobs");
    if (!json_object_is_type(jobs, json_type_array))
        return fail(error, -EBADMSG, "its report lists no jobs");

    json_object *job = json_object_array_get_idx(jobs, 0), *reads = member(job, "read"), *writes = member(job, "write");
    int code = json_object_get_int(member(job, "error"));
    if (code != 0)
        return fail(error, -EIO, "it reports error %d (%s)", code, g_strerror(code));

    JobSample sample = {.seconds = MAX(number(reads, "runtime"), number(writes, "runtime")) / 1000,
                        .requests = number(reads, "total_ios") + number(writes, "total_ios"),
                        .bytes = number(reads, "io_bytes") + number(writes, "io_bytes"),
                        .cpu_share = (number(job, "usr_cpu") + number(job, "sys_cpu")) / 100};
    /* Reports also come while the job is still being set up. */
    if (sample.seconds > series_last(series).seconds) {
        sample.bins = read_bins(member(member(reads, "lat_ns"), "bins"));
        g_array_append_val(series, sample);
    }
    return 0;
}

/* Returns the number of bytes taken, which is 0 while the report is incomplete. */
static ssize_t consume_report(const GString *output, Series *series, char **error) {
    g_autoptr(json_tokener) tokener = json_tokener_new();
    g_autoptr(json_object) report = json_tokener_parse_ex(tokener, output->str, (int)output->len);
    enum json_tokener_error status = json_tokener_get_error(tokener);

    if (status == json_tokener_continue)
        return 0;
    if (!report)
        return fail(error, -EBADMSG, "its report is not JSON: %s", json_tokener_error_desc(status));

    int r = add_report(report, series, error);
    return r < 0 ? r : (ssize_t)json_tokener_get_parse_end(tokener);
}

static ssize_t consume_line(const GString *output, GPtrArray *notes) {
    const char *end = memchr(output->str, '\n', output->len);
    if (!end)
        return 0;

    g_autofree char *line = g_strstrip(g_strndup(output->str, (size_t)(end - output->str)));
    if (*line)
        g_ptr_array_add(notes, g_steal_pointer(&line));
    return end - output->str + 1;
}

int fio_output_consume(GString *output, Series *series, GPtrArray *notes, char **error) {
    for (;;) {
        ssize_t taken = output->str[0] == '{' ? consume_report(output, series, error) : consume_line(output, notes);
        if (taken <= 0)
            return (int)taken;
        g_string_erase(output, 0, taken);
    }
}
