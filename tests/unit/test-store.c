#include <sys/stat.h>

#include "base/finding.h"
#include "base/text.h"
#include "support.h"

#define MAIN "/etc/sliced/sliced.conf"
#define ETC "/etc/sliced/sliced.conf.d/"
#define RUN "/run/sliced/sliced.conf.d/"
#define USR "/usr/lib/sliced/sliced.conf.d/"

static void assert_layer(const Config *config, Layer layer, const char *expected) {
    g_autofree char *text = sections_print(config->layers[layer], WITH_EXPIRY);
    g_assert_cmpstr(text, ==, expected);
}

static Config *load(Layer layer) {
    Config *config = config_new();
    g_autoptr(GPtrArray) findings = findings_new();

    g_assert_true(config_load_layer(config, layer, findings));
    g_autofree char *text = findings_text(findings);
    g_assert_cmpstr(text, ==, "");
    return config;
}

static const struct DropIns {
    const char *files[9];
    const char *applied;
    const char *empty, *linked_to_null;
} drop_ins[] = {
    {{NULL}, ""},
    {{USR "30.conf", ETC "20.conf", RUN "10.conf", MAIN}, MAIN " " RUN "10.conf " ETC "20.conf " USR "30.conf"},
    {{ETC "9.conf", ETC "10.conf"}, ETC "10.conf " ETC "9.conf"},
    {{USR "a.conf", RUN "a.conf", ETC "a.conf", USR "b.conf", RUN "b.conf"}, ETC "a.conf " RUN "b.conf"},
    {{USR "a.conf", USR "b.conf"}, USR "b.conf", .empty = ETC "a.conf"},
    {{RUN "a.conf", RUN "b.conf"}, RUN "b.conf", .linked_to_null = ETC "a.conf"},
    {{ETC "a.conf"}, ETC "a.conf", .linked_to_null = USR "a.conf"},
    {{ETC "a.conf~", ETC "a.conf.dpkg-old", ETC "a.conf.rpmnew", ETC "a.conf.bak", ETC ".a.conf.swp", ETC ".#a.conf",
      ETC "#a.conf#", ETC "README"},
     ""},
};

static void test_drop_ins(const void *data) {
    const struct DropIns *row = data;
    scratch_root_enter();
    FOREACH_STRING (file, row->files)
        scratch_write(file, "[Slice a]\nIOWeight=5\n");
    if (row->empty)
        scratch_write(row->empty, "");
    if (row->linked_to_null)
        scratch_link(row->linked_to_null, "/dev/null");

    g_autoptr(Config) config = load(LAYER_FILE);
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    FOREACH (const Section, section, config->layers[LAYER_FILE])
        g_ptr_array_add(files, (char *)section->origin.file);
    g_autofree char *applied = text_join(files, " ");
    g_assert_cmpstr(applied, ==, row->applied);
}

static void test_bad_files_leave_the_layer_alone(void) {
    scratch_root_enter();
    scratch_write(MAIN, "[Slice a]\nIOWeight=5\n");
    g_autoptr(Config) config = load(LAYER_FILE);
    g_autoptr(GPtrArray) findings = findings_new();
    g_autofree char *fifo = rooted(ETC "fifo.conf");

    scratch_write(MAIN, "[Slice a]\nIOWeight=6\n");
    scratch_write(ETC "typo.conf", "[Slice a]\nIOWeight=0\n");
    scratch_write(ETC "directory.conf/file", "");
    scratch_link(ETC "dangling.conf", "gone");
    g_assert_no_errno(mkfifo(fifo, 0644));

    g_assert_false(config_load_layer(config, LAYER_FILE, findings));
    assert_layer(config, LAYER_FILE, "[Slice a.slice]\nIOWeight=5\n");
    g_autofree char *errors = findings_format_errors(findings);
    FOREACH_STRING (part, STRINGS(ETC "typo.conf:2: ", "directory.conf: cannot be read",
                                  "dangling.conf: cannot be read", "fifo.conf: cannot be read: not a regular file"))
        assert_contains(errors, part);
}

static Config *save_and_load(const Config *config, Layer layer) {
    g_autofree char *text = config_print_persistent(config);

    g_assert_cmpint(layer == LAYER_RUNTIME ? config_save_runtime(config, NULL) : file_update(PERSISTENT_FILE, text), ==,
                    0);
    return load(layer);
}

static void test_force_and_expiry_are_stored(void) {
    const char *text = "[Slice a.slice]\nForce=yes\nExpires=500\nMemoryMax=65536\n\n[Slice a.slice]\nIOWeight=\n";
    scratch_root_enter();
    g_autoptr(Config) config = config_from((const char *[N_LAYERS]){[LAYER_RUNTIME] = text});
    g_autoptr(Config) loaded = save_and_load(config, LAYER_RUNTIME);

    assert_layer(loaded, LAYER_RUNTIME, text);
}

static const char *const hostile_names[] = {
    "a b", "a # b",     "a ; b",    "#a",      "\"a\"",     "'a",      "“a”",      "a\\",  "a\\\"", "a\\x0a",
    "a]",  "[Slice b]", "a=\"b #c", "a\",\"b", "%n$(a)`b`", "*?[a-z]", "a\u00a0b", "日本", "a 5M",
};

static void test_hostile_path_is_stored(const void *data) {
    scratch_root_enter();
    g_autoptr(Config) config = config_new();
    Section *section = section_new(SECTION_TARGET, "a.slice", (Origin){LAYER_PERSISTENT});
    Setting *setting = setting_new(KEY_IO_READ_IOPS_MAX, section->origin);

    setting->item = g_strconcat("/", *(const char *const *)data, NULL);
    setting->number = 100;
    g_ptr_array_add(section->settings, setting);
    g_ptr_array_add(config->layers[LAYER_PERSISTENT], section);

    g_autoptr(Config) loaded = save_and_load(config, LAYER_PERSISTENT);
    g_assert_cmpuint(loaded->layers[LAYER_PERSISTENT]->len, ==, 1);
    FOREACH (const Section, stored, loaded->layers[LAYER_PERSISTENT])
        g_assert_true(settings_equal(stored->settings, section->settings));
}

static void test_hostile_disk_is_stored(const void *data) {
    const char *name = *(const char *const *)data;
    scratch_root_enter();
    g_autoptr(Config) config = config_new();
    g_autoptr(Disk) disk = disk_new();

    disk->wwid = g_strdup("");
    disk->serial = g_strdup(name);
    g_ptr_array_add(disk->models, g_strdup(name));
    Section *section = disk_own_section(disk, (Origin){LAYER_PERSISTENT}, NULL);
    g_ptr_array_add(config->layers[LAYER_PERSISTENT], section);

    g_autoptr(Config) loaded = save_and_load(config, LAYER_PERSISTENT);
    g_assert_cmpuint(loaded->layers[LAYER_PERSISTENT]->len, ==, 1);
    FOREACH (const Section, stored, loaded->layers[LAYER_PERSISTENT]) {
        g_assert_cmpstr(stored->name, ==, section->name);
        g_assert_true(settings_equal(stored->settings, section->settings));
        g_assert_true(disk_matches(disk, stored));
    }
}

static void test_empty_layer_makes_no_file(void) {
    scratch_root_enter();
    g_autoptr(Config) config = config_new();

    g_assert_cmpint(config_save_runtime(config, NULL), ==, 0);
    g_assert_false(file_exists(RUNTIME_FILE));
}

static void test_failed_write_names_the_file(void) {
    scratch_root_enter();
    scratch_write(RUNTIME_DIR, "not a directory");
    g_autoptr(Config) config = config_from((const char *[N_LAYERS]){[LAYER_RUNTIME] = "[Slice a]\nIOWeight=5"});
    g_autofree char *error = NULL;

    g_assert_cmpint(config_save_runtime(config, &error), ==, -ENOTDIR);
    assert_contains(error, RUNTIME_FILE);
}

static void test_last_good_copy(void) {
    const char *text = "[Slice a.slice]\nIOWeight=5\n";
    scratch_root_enter();
    g_autoptr(Config) config = config_from((const char *[N_LAYERS]){[LAYER_FILE] = text, [LAYER_PERSISTENT] = text});

    g_autofree char *copy = config_print_last_good(config, LAYER_FILE);
    scratch_write(config_last_good_file(LAYER_FILE), copy);
    config_set_layer(config, LAYER_FILE, sections_new());
    g_assert_true(config_load_last_good(config, LAYER_FILE));
    g_assert_false(config_load_last_good(config, LAYER_PERSISTENT));
    assert_layer(config, LAYER_FILE, text);
    assert_layer(config, LAYER_PERSISTENT, text);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/store/drop-ins", drop_ins, test_drop_ins);
    add_table("/store/hostile-path", hostile_names, test_hostile_path_is_stored);
    add_table("/store/hostile-disk", hostile_names, test_hostile_disk_is_stored);
    g_test_add_func("/store/bad-files-leave-the-layer-alone", test_bad_files_leave_the_layer_alone);
    g_test_add_func("/store/force-and-expiry", test_force_and_expiry_are_stored);
    g_test_add_func("/store/empty-layer-makes-no-file", test_empty_layer_makes_no_file);
    g_test_add_func("/store/failed-write-names-the-file", test_failed_write_names_the_file);
    g_test_add_func("/store/last-good-copy", test_last_good_copy);
    return g_test_run();
}
