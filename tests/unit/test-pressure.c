#include "base/files.h"
#include "host/pressure.h"
#include "support.h"

#define FILE_NAME "/proc/pressure/io"
#define SOME "some avg10=1.25 avg60=0.50 avg300=100.00 total=5000000000\n"

static GVariant *read_as_dict(void) {
    Dict figures = DICT_INIT;
    Pressure pressure;

    g_assert_cmpint(pressure_read(FILE_NAME, &pressure), ==, 0);
    dict_put_pressure(&figures, &pressure);
    return dict_end(&figures);
}

static double average(GVariant *figures, const char *name) {
    double value = -1;
    g_variant_lookup(figures, name, "d", &value);
    return value;
}

static void test_figures(void) {
    scratch_root_enter();
    scratch_write(FILE_NAME, SOME "full avg10=0.75 avg60=0.00 avg300=0.00 total=42\n");

    g_autoptr(GVariant) figures = read_as_dict();
    g_assert_cmpuint(g_variant_n_children(figures), ==, 8);
    g_assert_cmpfloat(average(figures, "some-avg10"), ==, 1.25);
    g_assert_cmpfloat(average(figures, "some-avg300"), ==, 100);
    g_assert_cmpfloat(average(figures, "full-avg10"), ==, 0.75);
    g_assert_cmpuint(dict_number(figures, "some-total"), ==, 5000000000);
    g_assert_cmpuint(dict_number(figures, "full-total"), ==, 42);
}

static void test_missing_line_is_not_zero(void) {
    scratch_root_enter();
    scratch_write(FILE_NAME, SOME);

    g_autoptr(GVariant) figures = read_as_dict();
    g_assert_cmpuint(g_variant_n_children(figures), ==, 4);
}

static const struct Unreadable {
    const char *text;
    int code;
} unreadable[] = {{NULL, -ENOENT}, {"", -EBADMSG}, {"nonsense\n", -EBADMSG}};

static void test_unreadable(const void *data) {
    const struct Unreadable *row = data;
    scratch_root_enter();
    if (row->text)
        scratch_write(FILE_NAME, row->text);

    g_assert_cmpint(pressure_read(FILE_NAME, &(Pressure){0}), ==, row->code);
}

static const TextCase files[] = {
    {NULL, FILE_NAME},
    {"-.slice", FILE_NAME},
    {"a-b.slice", "/sys/fs/cgroup/a.slice/a-b.slice/io.pressure"},
    {"a-c.slice", NULL},
};

static void test_file_of_slice(const void *data) {
    const TextCase *row = data;
    Host host = capable_host();
    scratch_root_enter();
    scratch_write("/sys/fs/cgroup/a.slice/a-b.slice/io.pressure", SOME);

    g_autofree char *file = pressure_file(&host, row->input, "io");
    g_assert_cmpstr(file, ==, row->expected);
}

static void test_trigger_ends_with_nul(void) {
    static const char expected[] = "full 150000 2000000";
    g_autofree char *written = NULL;
    size_t size = 0;
    scratch_root_enter();
    scratch_write(FILE_NAME, "");

    auto_close int fd = pressure_open_trigger(FILE_NAME, "full", 150000, 2000000);
    g_assert_cmpint(fd, >=, 0);
    g_assert_cmpint(file_read(FILE_NAME, &written, &size), ==, 0);
    g_assert_cmpmem(written, size, expected, sizeof expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/psi/unreadable", unreadable, test_unreadable);
    add_table("/psi/file-of-slice", files, test_file_of_slice);
    g_test_add_func("/psi/figures", test_figures);
    g_test_add_func("/psi/missing-line-is-not-zero", test_missing_line_is_not_zero);
    g_test_add_func("/psi/trigger-ends-with-nul", test_trigger_ends_with_nul);
    return g_test_run();
}
