#include "config/value.h"
#include "support.h"
#include "unit/systemd-syntax.h"

#define IGNORED "(ignored)"
#define UNSUPPORTED "(unsupported)"

/* A line of a unit file, and its value in our normal form. */
static const TextCase lines[] = {
    {"IOWeight=500", "500"},
    {"IOWeight=+1", "1"},
    {"IOWeight=10000", "10000"},
    {"IOWeight=0100", "64"},
    {"IOWeight=0x10", "16"},
    {"IOWeight=0b11", "3"},
    {"IOWeight=0o17", "15"},
    {"IOWeight=", ""},
    {"IOWeight=0", IGNORED},
    {"IOWeight=-5", IGNORED},
    {"IOWeight=09", IGNORED},
    {"IOWeight=10001", IGNORED},
    {"IOWeight=1K", IGNORED},
    {"IOWeight=1,000", IGNORED},
    {"IOWeight=\"500\"", IGNORED},
    {"IOWeight=500 # high", IGNORED},
    {"IOWeight=infinity", IGNORED},
    {"IOWeight=idle", IGNORED},
    {"CPUWeight=idle", "idle"},
    {"CPUWeight=Idle", IGNORED},
    {"CPUWeight=0", IGNORED},

    {"MemoryMax=1G", "1073741824"},
    {"MemoryMax=1 G", "1073741824"},
    {"MemoryMax=1.5K", "1536"},
    {"MemoryMax=1.K", "1024"},
    {"MemoryMax=1G 512M", "1610612736"},
    {"MemoryMax=1K1B1", "1026"},
    {"MemoryMax=010", "10"},
    {"MemoryMax=15E", "17293822569102704640"},
    {"MemoryMax=infinity", "infinity"},
    {"MemoryMax=", ""},
    {"MemoryMax=1g", IGNORED},
    {"MemoryMax=1GB", IGNORED},
    {"MemoryMax=1GiB", IGNORED},
    {"MemoryMax=1,5G", IGNORED},
    {"MemoryMax=.5G", IGNORED},
    {"MemoryMax=512M 1G", IGNORED},
    {"MemoryMax=1G 1G", IGNORED},
    {"MemoryMax=1 1", IGNORED},
    {"MemoryMax=-1", IGNORED},
    {"MemoryMax=16E", IGNORED},
    {"MemoryMax=18446744073709551615", IGNORED},
    {"MemoryMax=max", IGNORED},
    {"MemoryMax=Infinity", IGNORED},
    {"MemoryMax=0", IGNORED},
    {"MemoryHigh=0%", IGNORED},
    {"MemorySwapMax=0", "0"},
    {"MemoryMin=0%", "0"},
    {"MemoryLow=infinity", "infinity"},
    {"MemoryLow=100%", "100%"},
    {"MemoryLow=12.34%", "12.34%"},
    {"MemoryLow=125‰", "12.5%"},
    {"MemoryLow=12.5‰", "1.25%"},
    {"MemoryLow=125‱", "1.25%"},
    {"MemoryLow=12.345%", IGNORED},
    {"MemoryLow=1.25‰", IGNORED},
    {"MemoryLow=1.5‱", IGNORED},
    {"MemoryLow=12.%", IGNORED},
    {"MemoryLow=%", IGNORED},
    {"MemoryLow=10 %", IGNORED},
    {"MemoryLow=101%", IGNORED},
    {"MemoryLow=10% max=1G", IGNORED},

    {"CPUQuota=250%", "250%"},
    {"CPUQuota=12.5%", "12.5%"},
    {"CPUQuota=", ""},
    {"CPUQuota=0%", IGNORED},
    {"CPUQuota=50", IGNORED},
    {"CPUQuota=infinity", IGNORED},
    {"CPUQuota=30000000%", IGNORED},

    {"ManagedOOMSwap=kill", "kill"},
    {"ManagedOOMSwap=", ""},
    {"ManagedOOMMemoryPressure=Kill", IGNORED},
    {"ManagedOOMMemoryPressureLimit=50.00%", "50%"},
    {"ManagedOOMMemoryPressureLimit=0%", "0%"},
    {"ManagedOOMMemoryPressureLimit=", ""},
    {"ManagedOOMMemoryPressureLimit=101%", IGNORED},
    {"ManagedOOMPreference=omit", "omit"},
    {"ManagedOOMPreference=", IGNORED},

    {"IOReadBandwidthMax=/dev/block/8:0 5M", "/dev/block/8:0 5000000"},
    {"IOReadBandwidthMax=/srv \t 1M 500K", "/srv 1500000"},
    {"IOReadBandwidthMax=/srv infinity", "/srv infinity"},
    {"IOReadBandwidthMax=", ""},
    {"IOReadBandwidthMax=/srv", IGNORED},
    {"IOReadBandwidthMax=/srv 0", IGNORED},
    {"IOReadBandwidthMax=/srv 5m", IGNORED},
    {"IOReadBandwidthMax=/srv 5MB/s", IGNORED},
    {"IOReadBandwidthMax=/srv \"5M\"", IGNORED},
    {"IOWriteIOPSMax=/srv 1K", "/srv 1000"},
    {"IOWriteIOPSMax=/srv 1", "/srv 1"},
    {"IOWriteIOPSMax=/srv 1k", IGNORED},
    {"IODeviceWeight=/srv 200", "/srv 200"},
    {"IODeviceWeight=/srv 10001", IGNORED},

    {"IODeviceWeight=\"/my disk\" 200", "\"/my disk\" 200"},
    {"IODeviceWeight=/my' 'disk 200", "\"/my disk\" 200"},
    {"IODeviceWeight=/my\\ disk 200", "\"/my disk\" 200"},
    {"IODeviceWeight=/my\\x20disk 200", "/myx20disk 200"},
    {"IODeviceWeight=//srv/./db/ 200", "/srv/db 200"},
    {"IODeviceWeight=/ 200", "/ 200"},
    {"IODeviceWeight=/100%%full 200", "/100%full 200"},
    {"IODeviceWeight=/my disk 200", IGNORED},
    {"IODeviceWeight=\"/srv 200\"", IGNORED},
    {"IODeviceWeight=\"/srv 200", IGNORED},
    {"IODeviceWeight=\"\" 200", IGNORED},
    {"IODeviceWeight=/srv/../db 200", IGNORED},
    {"IODeviceWeight=/srv/\xff 200", IGNORED},
    {"IODeviceWeight=/../srv 200", UNSUPPORTED},
    {"IODeviceWeight=dev/sda 200", UNSUPPORTED},
    {"IODeviceWeight=%S/db 200", UNSUPPORTED},
    {"IODeviceWeight=/srv/%p 200", UNSUPPORTED},
    {"IODeviceWeight=/srv/%p 0", IGNORED},

    {"IODeviceLatencyTargetSec=/srv 25ms", "/srv 25ms"},
    {"IODeviceLatencyTargetSec=/srv 2", "/srv 2s"},
    {"IODeviceLatencyTargetSec=/srv .5", "/srv 500ms"},
    {"IODeviceLatencyTargetSec=/srv 1 sec 500msec", "/srv 1s 500ms"},
    {"IODeviceLatencyTargetSec=/srv 2.5ms", "/srv 2ms 500us"},
    {"IODeviceLatencyTargetSec=/srv 750µs", "/srv 750us"},
    {"IODeviceLatencyTargetSec=/srv 1m", "/srv 1min"},
    {"IODeviceLatencyTargetSec=/srv infinity", "/srv infinity"},
    {"IODeviceLatencyTargetSec=/srv 25MS", IGNORED},
    {"IODeviceLatencyTargetSec=/srv 3.ms", IGNORED},
    {"IODeviceLatencyTargetSec=/srv 1.2.3", IGNORED},
    {"IODeviceLatencyTargetSec=/srv -1ms", IGNORED},
};

static void test_line(const void *data) {
    const TextCase *row = data;
    g_auto(GStrv) parts = g_strsplit(row->input, "=", 2);
    g_autoptr(GPtrArray) settings = settings_new(), ours = settings_new();
    KeyId key;

    g_assert_cmpint(key_find(SECTION_TARGET, parts[0], &key, NULL), ==, 0);
    int r = systemd_value_parse(key, parts[1], settings);
    g_assert_cmpint(r, ==,
                    streq(row->expected, IGNORED)       ? -EINVAL
                    : streq(row->expected, UNSUPPORTED) ? -EOPNOTSUPP
                                                        : 0);
    g_assert_cmpuint(settings->len, ==, r == 0);
    if (r < 0)
        return;

    g_autofree char *text = value_format(settings->pdata[0]);
    g_assert_cmpstr(text, ==, row->expected);
    /* Our own config refuses some values that systemd takes. */
    if (value_parse(key, text, (Origin){0}, ours, NULL) >= 0)
        g_assert_true(settings_equal(settings, ours));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/systemd-syntax/line", lines, test_line);
    return g_test_run();
}
