#include <sys/sysmacros.h>

#include "support.h"
#include "unit/attributes.h"
#include "unit/protection.h"

#define PARENT "/sys/fs/cgroup/a.slice/"
#define SLICE PARENT "a-b.slice/"
#define IO_MAX "8:0 rbps=1000 wbps=max riops=max wiops=50\n259:1 rbps=max wbps=2000 riops=max wiops=60\n"

static void make_slice(const char *controllers) {
    scratch_root_enter();
    scratch_write(SLICE "cgroup.controllers", controllers);
}

static void observe(const char *slice, UnitFacts *facts) {
    Host host = capable_host();
    cgroup_observe(&host, slice, facts);
}

static const struct Reading {
    KeyId key;
    const char *file, *text, *value;
} readings[] = {
    {KEY_IO_WEIGHT, SLICE "io.weight", "default 500\n8:0 200\n", "500"},
    {KEY_IO_DEVICE_WEIGHT, SLICE "io.weight", "default 500\n8:0 200\n", "/dev/block/8:0 200"},
    {KEY_IO_READ_BANDWIDTH_MAX, SLICE "io.max", IO_MAX, "/dev/block/8:0 1000"},
    {KEY_IO_WRITE_BANDWIDTH_MAX, SLICE "io.max", IO_MAX, "/dev/block/259:1 2000"},
    {KEY_IO_READ_IOPS_MAX, SLICE "io.max", IO_MAX, ""},
    {KEY_IO_WRITE_IOPS_MAX, SLICE "io.max", IO_MAX, "/dev/block/259:1 60, /dev/block/8:0 50"},
    {KEY_IO_WRITE_IOPS_MAX, SLICE "io.max", "", ""},
    {KEY_IO_DEVICE_LATENCY_TARGET, SLICE "io.latency", "8:0 target=25000\n", "/dev/block/8:0 25000"},
    {KEY_MEMORY_LOW, SLICE "memory.low", "12884901888\n", "12884901888"},
    {KEY_MEMORY_LOW, SLICE "memory.low", "max\n", "infinity"},
    {KEY_CPU_WEIGHT, SLICE "cpu.weight", "100\n", "100"},
    {KEY_CPU_QUOTA, SLICE "cpu.max", "max 100000\n", "infinity"},
    {KEY_CPU_QUOTA, SLICE "cpu.max", "150000 100000\n", "150%"},
    {KEY_CPU_QUOTA, SLICE "cpu.max", "5000 10000\n", "50%"},
};

static void test_readings(const void *data) {
    const struct Reading *row = data;
    g_auto(UnitFacts) facts = {0};

    make_slice("cpu io memory\n");
    scratch_write(row->file, row->text);
    observe("a-b.slice", &facts);
    g_autofree char *value = unit_value_fingerprint(row->key, &facts.keys[row->key].kernel);
    g_assert_cmpint(facts.keys[row->key].presence, ==, KERNEL_PRESENT);
    g_assert_cmpstr(value, ==, row->value);
}

static void test_idle_outranks_weight(void) {
    g_auto(UnitFacts) facts = {0};

    make_slice("cpu\n");
    scratch_write(SLICE "cpu.weight", "1\n");
    scratch_write(SLICE "cpu.idle", "1\n");
    observe("a-b.slice", &facts);
    g_assert_cmpuint(facts.keys[KEY_CPU_WEIGHT].kernel.number, ==, CPU_WEIGHT_IDLE);
}

static void test_why_a_file_is_missing(void) {
    g_auto(UnitFacts) facts = {0};

    make_slice("cpuset io\n");
    observe("a-b.slice", &facts);
    g_assert_cmpint(facts.keys[KEY_IO_DEVICE_LATENCY_TARGET].presence, ==, KERNEL_LACKS);
    g_assert_cmpint(facts.keys[KEY_CPU_WEIGHT].presence, ==, KERNEL_ABSENT);

    observe("gone.slice", &facts);
    g_assert_null(facts.cgroup);
    g_assert_cmpint(facts.keys[KEY_IO_DEVICE_LATENCY_TARGET].presence, ==, KERNEL_ABSENT);
}

static void test_state_and_ancestors(void) {
    g_auto(UnitFacts) facts = {0};

    make_slice("io memory\n");
    scratch_write(SLICE "cgroup.events", "populated 1\nfrozen 0\n");
    scratch_write(SLICE "cgroup.subtree_control", "io memory\n");
    scratch_write(SLICE "memory.current", "4096\n");
    scratch_write(SLICE "memory.low", "16384\n");
    scratch_write(PARENT "memory.low", "8192\n");
    observe("a-b.slice", &facts);

    g_assert_cmpstr(facts.cgroup, ==, "/a.slice/a-b.slice");
    g_assert_true(facts.populated);
    g_assert_true(facts.io_below);
    g_assert_cmpuint(facts.memory_pinned, ==, 4096);
    Protection protection = protection_effective(facts.memory_levels, KEY_MEMORY_LOW);
    g_assert_cmpuint(protection.effective, ==, 8192);
    g_assert_cmpstr(protection.limited_by, ==, "a.slice");
}

static void test_escaped_name(void) {
    g_auto(UnitFacts) facts = {0};

    scratch_root_enter();
    scratch_write("/sys/fs/cgroup/_io.slice/io-a.slice/cgroup.controllers", "");
    observe("io-a.slice", &facts);
    g_assert_cmpstr(facts.cgroup, ==, "/_io.slice/io-a.slice");
}

static const struct Write {
    KeyId key;
    const char *file;
    uint64_t number;
    const char *line;
} writes[] = {
    {KEY_IO_WRITE_BANDWIDTH_MAX, SLICE "io.max", 1000, "8:16 wbps=1000\n"},
    {KEY_IO_READ_IOPS_MAX, SLICE "io.max", UNLIMITED, "8:16 riops=max\n"},
    {KEY_IO_DEVICE_WEIGHT, SLICE "io.weight", UNLIMITED, "8:16 default\n"},
};

static void test_writes(const void *data) {
    const struct Write *row = data;
    Host host = capable_host();
    g_autofree char *line = NULL;

    make_slice("io\n");
    g_assert_cmpint(cgroup_write_device(&host, "a-b.slice", row->key, makedev(8, 16), row->number), ==, -ENOENT);
    scratch_write(row->file, "");
    g_assert_cmpint(cgroup_write_device(&host, "a-b.slice", row->key, makedev(8, 16), row->number), ==, 0);
    g_assert_cmpint(file_read(row->file, &line, NULL), ==, 0);
    g_assert_cmpstr(line, ==, row->line);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/cgroup/readings", readings, test_readings);
    add_table("/cgroup/writes", writes, test_writes);
    g_test_add_func("/cgroup/idle-outranks-weight", test_idle_outranks_weight);
    g_test_add_func("/cgroup/why-a-file-is-missing", test_why_a_file_is_missing);
    g_test_add_func("/cgroup/state-and-ancestors", test_state_and_ancestors);
    g_test_add_func("/cgroup/escaped-name", test_escaped_name);
    return g_test_run();
}
