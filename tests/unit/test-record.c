#include "disk/record.h"
#include "host/undo.h"
#include "support.h"
#include "unit/enablement.h"
#include "unit/record.h"

/* The empty one is real: a cap of "infinity" has no entries. */
static const char *const fingerprints[] = {"500", "", "/dev/block/8:0 5, /dev/disk/by-label/a\\x20b 6",
                                           " a\n[Record]\nAnchored=true"};

static void test_slice_round_trip(const void *data) {
    char *value = *(char *const *)data;
    UnitRecord saved = {.value[KEY_IO_READ_IOPS_MAX] = value, .previous[KEY_MEMORY_LOW] = value};
    g_auto(UnitRecord) loaded = {0};

    scratch_root_enter();
    g_assert_cmpint(unit_record_save("a.slice", &saved, NULL), ==, 0);
    unit_record_load("a.slice", &loaded);
    g_assert_false(loaded.anchored);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        g_assert_cmpstr(loaded.value[key], ==, saved.value[key]);
        g_assert_cmpstr(loaded.previous[key], ==, saved.previous[key]);
    }
}

static void test_empty_record_removes_its_file(void) {
    scratch_root_enter();
    FOREACH_STRING (slice, STRINGS("a.slice", "b.slice"))
        g_assert_cmpint(unit_record_save(slice, &(UnitRecord){.anchored = true}, NULL), ==, 0);
    g_assert_cmpint(unit_record_save("a.slice", &(UnitRecord){0}, NULL), ==, 0);

    scratch_write(SLICE_RECORDS "/a.slice.Q3XZ01", "left by a crash");

    g_autoptr(GPtrArray) names = unit_records_list();
    g_assert_cmpuint(names->len, ==, 1);
    g_assert_cmpstr(array_at(names, 0), ==, "b.slice");
}

static void test_damaged_record_is_empty(void) {
    g_auto(UnitRecord) loaded = {0};

    scratch_root_enter();
    scratch_write(RUNTIME_DIR "/record/slices/a.slice", "\xff\xfe\nIOWeight=5\n");
    unit_record_load("a.slice", &loaded);
    g_assert_null(loaded.value[KEY_IO_WEIGHT]);
}

static const char *const disk_names[] = {"sda", "cciss/c0d0"};

static void test_disk_record(const void *name) {
    const Knobs before = {{[KNOB_QOS] = "enable=0 ctrl=auto", [KNOB_WBT] = WBT_DEFAULT}};
    const Disk disk = {.name = *(char *const *)name, .instance = 7}, successor = {.name = disk.name, .instance = 8};
    g_auto(Knobs) loaded = {0};

    scratch_root_enter();
    g_assert_cmpint(disk_record_save(&disk, &before, NULL), ==, 0);
    disk_record_load(&disk, &loaded);
    g_assert_true(knobs_equal(&loaded, &before));
    disk_record_load(&successor, &loaded);
    g_assert_true(knobs_empty(&loaded));

    disk_record_remove(disk.name);
    disk_record_load(&disk, &loaded);
    g_assert_true(knobs_empty(&loaded));
}

static void test_released_flag(void) {
    scratch_root_enter();
    g_assert_cmpint(released_flag_set(true, NULL, NULL), ==, 0);
    g_assert_true(released_flag_is_set());
    g_assert_cmpint(released_flag_set(false, NULL, NULL), ==, 0);
    g_assert_false(released_flag_is_set());
}

static void test_lock_has_one_holder(void) {
    scratch_root_enter();
    auto_close int fd = records_lock(0);
    g_assert_cmpint(fd, >=, 0);
    g_assert_cmpint(records_lock(0), ==, -EBUSY);

    close_fd(&fd);
    fd = records_lock(0);
    g_assert_cmpint(fd, >=, 0);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/record/slice-round-trip", fingerprints, test_slice_round_trip);
    add_table("/record/disk", disk_names, test_disk_record);
    g_test_add_func("/record/empty-record-removes-its-file", test_empty_record_removes_its_file);
    g_test_add_func("/record/damaged-record-is-empty", test_damaged_record_is_empty);
    g_test_add_func("/record/released-flag", test_released_flag);
    g_test_add_func("/record/lock-has-one-holder", test_lock_has_one_holder);
    return g_test_run();
}
