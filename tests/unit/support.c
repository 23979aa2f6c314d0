#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/change.h"
#include "base/files.h"
#include "base/finding.h"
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
    GString *out = g_string_new(NULL);

    FOREACH (const Finding, finding, findings)
        g_string_append_printf(out, "%s %s: %s\n", severity_name(finding->severity), reason_token(finding->reason),
                               finding->message);
    return g_string_free(out, false);
}

char *changes_text(const GPtrArray *changes) {
    GString *out = g_string_new(NULL);

    FOREACH (const Change, change, changes)
        g_string_append_printf(out, "%s %s: %s -> %s\n", change->subject, change->key, change->from ? change->from : "",
                               change->to ? change->to : "");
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

/* The disks are given by the last letter of each. */
static Location *add_location(Locations *locations, const char *path, const char *disks) {
    Location *location = location_new();

    for (const char *letter = disks; *letter; letter++)
        block_devices_add(location->disks, (char[]){'s', 'd', *letter, '\0'}, makedev(8, 16 * (*letter - 'a')), 0);
    g_hash_table_insert(locations, g_strdup(path), location);
    return location;
}

const Locations *fake_locations(void) {
    static Locations *locations;
    if (locations)
        return locations;

    locations = locations_new();
    add_location(locations, "/srv", "a");
    add_location(locations, "/var", "a");
    add_location(locations, "/data", "b");
    add_location(locations, "/raid", "ab");
    add_location(locations, "/ext4", "a")->journal = g_strdup("/ext4");
    add_location(locations, "/exfat", "a")->unattributed = g_strdup("exfat");
    g_hash_table_insert(locations, g_strdup("/nfs"), location_nowhere(REASON_FILESYSTEM_UNSUPPORTED, "no disk"));
    return locations;
}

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
