/* Contradictions and doubtful values. */

#include "base/finding.h"
#include "policy/check.h"
#include "support.h"
#include "unit/lifelines.h"

#define A "[Slice a]\n"
#define AX "[Slice a-x]\n"
#define AY "[Slice a-y]\n"
#define B "[Slice b]\n"

static GPtrArray *check(const Policy *policy, const Host *host) {
    GPtrArray *findings = findings_new();
    policy_check(policy, host, fake_locations(), findings);
    policy_check_ancestors(policy, host, findings);
    hazards_check(policy, host, fake_locations(), findings);
    return findings;
}

static const struct Fault {
    const char *file;
    const char *parts[4]; /* of the only finding */
    uint64_t huge_pages;
} faults[] = {
    {A "MemoryLow=2G\nMemoryMax=1G",
     {"error conflict", "MemoryLow=2G (test.conf:2) is above MemoryMax=1G (test.conf:3)"}},
    {A "MemoryMin=50%\nMemoryHigh=4G", {"error conflict", "MemoryMin=50% (test.conf:2)", "MemoryHigh=4G"}},
    {A "MemoryHigh=2G\nMemoryMax=1G", {"error conflict", "MemoryHigh=2G"}},
    {A "Units=x\n" B "Units=x", {"error conflict", "a.slice (test.conf:2) and b.slice (test.conf:4)"}},
    {"[Slice init.scope]\nUnits=x", {"error conflict", "cannot hold services"}},
    {A "IOReadIOPSMax=/srv 50\nIOReadIOPSMax=/raid 60", {"error conflict", "test.conf:2", "test.conf:3", "on sda"}},
    {"[Slice hostcritical]\nMemoryMax=1G", {"error needs-force", "Force=yes"}},
    {"[Slice hostcritical-x]\nMemoryHigh=50%", {"error needs-force"}},
    {"[Slice -]\nCPUQuota=50%", {"error needs-force"}},
    {"[Slice init.scope]\nIOReadIOPSMax=/srv 50", {"error needs-force"}},
    {A "MemoryMin=9G\n" B "MemoryMin=50%",
     {"error protection-overcommitted", "17G, more than the 16G of RAM", "test.conf:2", "test.conf:4"}},
    {A "MemoryLow=9G\n" B "MemoryLow=50%", {"warning protection-overcommitted"}},
    {A "MemoryLow=75%", {"warning protection-overcommitted", "8G of RAM outside huge pages"}, .huge_pages = 8 * GIB},
    {A "MemoryLow=3G\n" AX "MemoryLow=2G\n" AY "MemoryLow=2G",
     {"warning protection-overcommitted", "4G, more than its MemoryLow=3G"}},
    {A "MemoryMin=3G\nMemoryMax=3G\n" AX "MemoryMin=2G\n" AY "MemoryMin=2G",
     {"error protection-overcommitted", "its MemoryMax=3G"}},
    {AX "MemoryLow=2G", {"warning limited-by-ancestor", "a.slice has no MemoryLow"}},
    {A "MemoryMin=1G\n" AX "MemoryMin=2G", {"warning limited-by-ancestor", "only 1G counts"}},
    {"[Slice host-critical]\nIOWeight=5",
     {"warning slice-name-suspicious", "test.conf:1", "nested in host.slice; did you mean hostcritical.slice?"}},
    {A "MemoryLow=75", {"warning value-suspicious", "% sign"}},
    {A "IOReadBandwidthMax=/srv 50", {"error needs-force", "is a unit missing?"}},
    {A "IOReadBandwidthMax=/srv 50Mb/s", {"error value-skipped", "test.conf:2", "may mean bits"}},
    {A "MemoryMax=8M\n" AX "Units=ssh", {"error needs-force", "a.slice: MemoryMax=8M", "could starve SSH"}},
    {"[Slice user-1000]\nCPUQuota=2%", {"error needs-force", "could starve login shells"}},
    {"[Slice system]\nCPUWeight=idle", {"error needs-force", "could starve SSH"}},
    {A "IODeviceLatencyTargetSec=/srv 25", {"warning value-suspicious", "25s", "\"ms\" missing?"}},
    {A "IOReadIOPSMax=/dev/sdb 50", {"warning path-unstable"}},
    {A "IOReadIOPSMax=/nfs 50", {"warning filesystem-unsupported", "test.conf:2"}},
    {A "IOWriteBandwidthMax=/ext4 5M", {"warning journal-stall", "Prefer IOWeight="}},
    {A "IOWriteIOPSMax=/exfat 50", {"warning buffered-writes-escape", "exfat does not"}},
    {"[Disk d]\nManage=no", {"warning matches-every-disk", "test.conf:1"}},
};

static void test_faults(const void *data) {
    const struct Fault *row = data;
    Host host = capable_host();
    host.huge_pages = row->huge_pages;
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = row->file});
    g_autoptr(GPtrArray) findings = check(policy, &host);
    g_autofree char *text = findings_text(findings);

    g_assert_cmpuint(findings->len, ==, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(row->parts) && row->parts[i]; i++)
        assert_contains(text, row->parts[i]);
}

static const char *const sound[][N_LAYERS] = {
    {NULL, A "MemoryMin=1G\nMemoryLow=1G\nMemoryHigh=1G\nMemoryMax=1G"},
    {NULL, A "MemoryHigh=infinity\nMemoryMax=1G"},
    {A "MemoryLow=75%", A "MemoryMax=1G"},
    {NULL, A "MemoryMin=8G\n" B "MemoryMin=50%"},
    {NULL, A "MemoryLow=12G\n" AX "MemoryLow=6G\n" AY "MemoryLow=6G"},
    {NULL, "[Slice hostcritical]\nMemoryMax=1G\nForce=yes"},
    {NULL, "[Slice hostcritical]\nMemoryMax=infinity\nCPUWeight=5"},
    {NULL, A "MemorySwapMax=0\nIODeviceLatencyTargetSec=/srv 25ms"},
    {NULL, A "IOReadIOPSMax=/srv 50\nIOReadIOPSMax=/var 50\nIOReadIOPSMax=/data 60"},
    {NULL, A "IOReadIOPSMax=/srv 50", A "IOReadIOPSMax=/var 60"},
    {NULL, A "IOReadBandwidthMax=/ext4 5M\nIOWriteBandwidthMax=/ext4 infinity"},
    {NULL, A "IOReadIOPSMax=/dev/disk/by-id/x 50", NULL, A "IOReadIOPSMax=/dev/sdb 50"},
    {NULL, "[Disk d]\nMatchPath=*\nManage=no"},
};

static void test_sound(const void *layers) {
    Host host = capable_host();
    g_autoptr(Policy) policy = policy_from(layers);
    g_autoptr(GPtrArray) findings = check(policy, &host);
    g_autofree char *text = findings_text(findings);
    g_assert_cmpstr(text, ==, "");
}

static const uint64_t ram_sizes[] = {0, 256 * MIB, 4 * GIB, 4096 * GIB};

static void test_defaults_fit(const void *ram) {
    Host host = capable_host();
    host.ram = *(const uint64_t *)ram;
    g_autoptr(Config) config = config_new();
    g_autoptr(Policy) policy = policy_merge(config);
    g_autoptr(GPtrArray) findings = check(policy, &host);
    g_autofree char *text = findings_text(findings);
    g_assert_cmpstr(text, ==, "");
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/check/faults", faults, test_faults);
    add_table("/check/sound", sound, test_sound);
    add_table("/check/defaults-fit", ram_sizes, test_defaults_fit);
    return g_test_run();
}
