#include "base/text.h"
#include "support.h"

static const struct Match {
    const char *lines;
    bool matches, names_disk;
} matches[] = {
    {"", true, false},
    {"MatchPath=*", true, false},
    {"MatchClass=*ssd", true, false},
    {"MatchClass=hdd", false, false},
    {"MatchModel=Acme SSD 900*", true, true},
    {"MatchModel=acme_ssd__900_pro", true, true},
    {"MatchModel=Acme SSD 900", false, true},
    {"MatchFirmware=1.[0-3]", true, true},
    {"MatchSerial=S12?", true, true},
    {"MatchWWID=NAA.5001", true, true},
    {"MatchPath=sda", true, true},
    {"MatchPath=/dev/sd*", true, true},
    {"MatchPath=/dev/disk/by-id/ata-*", true, true},
    {"MatchPath=pci-*-ata-1", true, true},
    {"MatchPath=/dev/sdb", false, true},
    {"MatchModel=Acme*\nMatchSerial=S123", true, true},
    {"MatchModel=Acme*\nMatchSerial=S124", false, true},
};

static void test_matches(const void *data) {
    const struct Match *row = data;
    g_autoptr(Disk) disk = sample_disk();
    g_autofree char *text = g_strconcat("[Disk d]\n", row->lines, NULL);
    g_autoptr(GPtrArray) sections = sections_from(text, LAYER_FILE);

    g_assert_cmpint(disk_matches(disk, sections->pdata[0]), ==, row->matches);
    g_assert_cmpint(section_names_disk(sections->pdata[0]), ==, row->names_disk);
}

static const struct Identity {
    const char *wwid, *serial, *bus_path;
    const char *lines;
    bool stable;
} identities[] = {
    {"w", "s", "p", "]\nMatchWWID=w\n", true},
    {"", "s", "p", "]\nMatchModel=Acme SSD 900 Pro\nMatchSerial=s\n", true},
    {"", "", "p", "]\nMatchPath=p\n", true},
    {"", "", "", "]\nMatchPath=/dev/sda\n", false},
};

static void test_identity(const void *data) {
    const struct Identity *row = data;
    g_autoptr(Disk) disk = sample_disk();
    g_autoptr(GPtrArray) sections = sections_new();
    bool stable;

    replace_string(&disk->wwid, g_strdup(row->wwid));
    replace_string(&disk->serial, g_strdup(row->serial));
    replace_string(&disk->bus_path, g_strdup(row->bus_path));
    g_ptr_array_add(sections, disk_own_section(disk, (Origin){0}, &stable));

    g_autofree char *text = sections_print(sections, WITHOUT_EXPIRY);
    g_assert_cmpstr(strchr(text, ']'), ==, row->lines);
    g_assert_cmpint(stable, ==, row->stable);
}

static void test_wildcard_in_an_identity_is_literal(void) {
    g_autoptr(Disk) disk = sample_disk(), other = sample_disk();
    replace_string(&disk->wwid, g_strdup("naa.*"));
    g_autoptr(Section) section = disk_own_section(disk, (Origin){0}, NULL);

    g_assert_true(disk_matches(disk, section));
    g_assert_false(disk_matches(other, section));
}

static void test_names(void) {
    g_autoptr(Disk) disk = sample_disk();

    FOREACH_STRING (name, STRINGS("sda", "/dev/sda", "/dev/disk/by-id/ata-Acme_S123"))
        g_assert_true(disk_is_called(disk, name));
    FOREACH_STRING (name, STRINGS("sda1", "sd*", ""))
        g_assert_false(disk_is_called(disk, name));
}

static void test_order(void) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOREACH_STRING (name, STRINGS("vda", "sdaa", "nvme10n1", "sdb", "nvme2n1", "sda"))
        g_ptr_array_add(names, (char *)name);

    g_ptr_array_sort(names, compare_disk_names);
    g_autofree char *order = text_join(names, " ");
    g_assert_cmpstr(order, ==, "nvme2n1 nvme10n1 sda sdb sdaa vda");
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/disk-match/sections", matches, test_matches);
    add_table("/disk-match/identity", identities, test_identity);
    g_test_add_func("/disk-match/wildcard-in-an-identity-is-literal", test_wildcard_in_an_identity_is_literal);
    g_test_add_func("/disk-match/names", test_names);
    g_test_add_func("/disk-match/order", test_order);
    return g_test_run();
}
