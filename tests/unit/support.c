#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/finding.h"
#include "cli/measure/target.h"
#include "host/host.h"

#define NO_ROOT "/dev/null"

void test_init(int *argc, char ***argv) {
    g_test_init(argc, argv, NULL);
    g_test_set_nonfatal_assertions();
    g_setenv("SLICED_ROOT", NO_ROOT, true);
}

void add_rows(const char *path, const void *rows, size_t count, size_t size, GTestDataFunc test) {
    for (size_t i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s/%zu", path, i + 1);
        g_test_add_data_func(name, (const char *)rows + i * size, test);
    }
}

void assert_contains(const char *text, const char *part) {
    if (text && strstr(text, part))
        return;
    g_test_message("\"%s\" lacks \"%s\"", text ? text : "(null)", part);
    g_test_fail();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position) {
    return remove(path);
}

static void scratch_root_leave(void *root) {
    g_setenv("SLICED_ROOT", NO_ROOT, true);
    g_assert_no_errno(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS));
    g_free(root);
}

void scratch_root_enter(void) {
    char *root = g_dir_make_tmp("sliced-test-XXXXXX", NULL);
    if (!root)
        g_error("Cannot make a scratch directory");
    g_setenv("SLICED_ROOT", root, true);
    g_test_queue_destroy(scratch_root_leave, root);
}

static char *with_directory(const char *path) {
    char *real = rooted(path);
    g_autofree char *directory = g_path_get_dirname(real);
    g_assert_no_errno(g_mkdir_with_parents(directory, 0755));
    return real;
}

void scratch_write(const char *path, const char *text) {
    g_autofree char *real = with_directory(path);
    g_assert_true(g_file_set_contents_full(real, text, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

void scratch_link(const char *path, const char *target) {
    g_autofree char *real = with_directory(path);
    g_assert_no_errno(symlink(target, real));
}

GPtrArray *sections_from(const char *text, Layer layer) {
    GPtrArray *sections = sections_new();
    g_autoptr(GPtrArray) findings = findings_new();

    sections_parse(sections, text, strlen(text), "test.conf", layer, findings);
    g_autofree char *errors = findings_format_errors(findings);
    g_assert_cmpstr(errors, ==, "");
    return sections;
}

Config *config_from(const char *const texts[N_LAYERS]) {
    Config *config = config_new();
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        config_set_layer(config, layer, sections_from(texts[layer] ? texts[layer] : "", layer));
    return config;
}

Policy *policy_from(const char *const texts[N_LAYERS]) {
    g_autoptr(Config) config = config_from(texts);
    return policy_merge(config);
}

char *findings_text(const GPtrArray *findings) {
    static const char *const severities[] = {"error", "warning", "note"};
    GString *out = g_string_new(NULL);

    FOREACH (const Finding, finding, findings)
        g_string_append_printf(out, "%s %s: %s\n", severities[finding->severity], finding->reason, finding->message);
    return g_string_free(out, false);
}

char *changes_text(const GPtrArray *changes) {
    GString *out = g_string_new(NULL);

    FOREACH (GVariant, change, changes)
        g_string_append_printf(out, "%s %s: %s -> %s\n", dict_string(change, "subject"), dict_string(change, "key"),
                               dict_string(change, "from"), dict_string(change, "to"));
    return g_string_free(out, false);
}

Host capable_host(void) {
    return (Host){
        .mode = CGROUP_UNIFIED,
        .cgroup_root = "/sys/fs/cgroup",
        .unit_root = "/sys/fs/cgroup",
        .homes = {[CONTROLLER_IO] = HOME_V2, [CONTROLLER_MEMORY] = HOME_V2, [CONTROLLER_CPU] = HOME_V2},
        .recursive_protection = true,
        .iocost = true,
        .pressure = true,
        .ram = 16 * GIB,
        .page_size = 4096,
    };
}

typedef struct Place {
    const char *path;
    const char *disks; /* the last letter of each */
    const char *key, *value;
    GVariant *location;
} Place;

static GVariant *describe_place(const Place *place) {
    g_autoptr(GPtrArray) disks = dict_list_new();

    for (const char *letter = place->disks; *letter; letter++) {
        Dict disk = DICT_INIT;
        dict_put_string(&disk, "name", (char[]){'s', 'd', *letter, '\0'});
        dict_put_number(&disk, "number", makedev(8, 16 * (*letter - 'a')));
        g_ptr_array_add(disks, dict_end(&disk));
    }

    Dict location = DICT_INIT;
    dict_put_list(&location, "disks", disks);
    if (place->key)
        dict_put_string(&location, place->key, place->value);
    return dict_end(&location);
}

static GVariant *locate(void *data, const char *path) {
    static Place places[] = {
        {"/srv", "a"},
        {"/var", "a"},
        {"/data", "b"},
        {"/raid", "ab"},
        {"/ext4", "a", "journal", "/ext4"},
        {"/exfat", "a", "unattributed", "exfat"},
        {"/nfs", "", "reason", "no-disk"},
    };

    for (Place *place = places; place < places + G_N_ELEMENTS(places); place++) {
        if (!streq(place->path, path))
            continue;
        if (!place->location)
            place->location = describe_place(place);
        return place->location;
    }
    return NULL;
}

const Resolver *const fake_resolver = &(const Resolver){.locate = locate};

Disk *sample_disk(void) {
    Disk *disk = disk_new();

    disk->name = g_strdup("sda");
    disk->node = g_strdup("/dev/sda");
    disk->size = 100 * GIB;
    disk->class = g_strdup("sata-ssd");
    disk->firmware = g_strdup("1.2");
    disk->serial = g_strdup("S123");
    disk->wwid = g_strdup("naa.5001");
    disk->bus_path = g_strdup("pci-0:1f-ata-1");
    g_ptr_array_add(disk->models, g_strdup("Acme SSD 900 Pro"));
    g_ptr_array_add(disk->links, g_strdup("/dev/disk/by-id/ata-Acme_S123"));
    return disk;
}
