#include "config/keys.h"

#include "base/text.h"

#define WEIGHT .kind = VALUE_COUNT, .minimum = 1, .maximum = 10000, .neutral = UNLIMITED
#define IO_WEIGHT                                                                                                      \
    WEIGHT, .controller = CONTROLLER_IO, .kernel_file = "io.weight", .kernel_option = "CONFIG_BLK_CGROUP_IOCOST"
/* The kernel refuses limits of 0 and 1. */
#define IO_MAX(field)                                                                                                  \
    .per_device = true, .hard_limit = true, .minimum = 2, .neutral = UNLIMITED, .controller = CONTROLLER_IO,           \
    .kernel_file = "io.max", .kernel_field = (field), .kernel_option = "CONFIG_BLK_DEV_THROTTLING"
#define MEMORY(file, option)                                                                                           \
    .kind = VALUE_MEMORY, .maximum = UNLIMITED, .controller = CONTROLLER_MEMORY, .kernel_file = (file),                \
    .kernel_option = (option)
#define MEMORY_LIMIT .hard_limit = true, .neutral = UNLIMITED

const Key keys[N_KEYS] = {
    [KEY_IO_WEIGHT] = {"IOWeight", IO_WEIGHT, .legacy_name = "BlockIOWeight", .v1_file = "blkio.bfq.weight"},
    [KEY_IO_DEVICE_WEIGHT] = {"IODeviceWeight", IO_WEIGHT, .per_device = true, .legacy_name = "BlockIODeviceWeight"},
    [KEY_IO_READ_BANDWIDTH_MAX] = {"IOReadBandwidthMax", VALUE_BANDWIDTH, IO_MAX("rbps"), .maximum = UNLIMITED,
                                   .legacy_name = "BlockIOReadBandwidth", .v1_file = "blkio.throttle.read_bps_device"},
    [KEY_IO_WRITE_BANDWIDTH_MAX] = {"IOWriteBandwidthMax", VALUE_BANDWIDTH, IO_MAX("wbps"), .maximum = UNLIMITED,
                                    .legacy_name = "BlockIOWriteBandwidth",
                                    .v1_file = "blkio.throttle.write_bps_device"},
    [KEY_IO_READ_IOPS_MAX] = {"IOReadIOPSMax", VALUE_IOPS, IO_MAX("riops"), .maximum = UINT32_MAX - 1,
                              .v1_file = "blkio.throttle.read_iops_device"},
    [KEY_IO_WRITE_IOPS_MAX] = {"IOWriteIOPSMax", VALUE_IOPS, IO_MAX("wiops"), .maximum = UINT32_MAX - 1,
                               .v1_file = "blkio.throttle.write_iops_device"},
    [KEY_IO_DEVICE_LATENCY_TARGET] = {"IODeviceLatencyTargetSec", VALUE_TIMESPAN, .per_device = true, .minimum = 1,
                                      .maximum = USEC_PER_MINUTE, .property = "IODeviceLatencyTargetUSec",
                                      .neutral = UNLIMITED, .controller = CONTROLLER_IO, .kernel_file = "io.latency",
                                      .kernel_field = "target", .kernel_option = "CONFIG_BLK_CGROUP_IOLATENCY"},
    [KEY_MEMORY_MIN] = {"MemoryMin", MEMORY("memory.min", "CONFIG_MEMCG")},
    [KEY_MEMORY_LOW] = {"MemoryLow", MEMORY("memory.low", "CONFIG_MEMCG")},
    [KEY_MEMORY_HIGH] = {"MemoryHigh", MEMORY("memory.high", "CONFIG_MEMCG"), MEMORY_LIMIT, .minimum = 65536},
    [KEY_MEMORY_MAX] = {"MemoryMax", MEMORY("memory.max", "CONFIG_MEMCG"), MEMORY_LIMIT, .minimum = 65536,
                        .legacy_name = "MemoryLimit", .v1_file = "memory.limit_in_bytes"},
    [KEY_MEMORY_SWAP_MAX] = {"MemorySwapMax", MEMORY("memory.swap.max", "CONFIG_SWAP"), MEMORY_LIMIT},
    [KEY_CPU_WEIGHT] = {"CPUWeight", WEIGHT, .legacy_name = "CPUShares", .controller = CONTROLLER_CPU,
                        .kernel_file = "cpu.weight", .kernel_option = "CONFIG_FAIR_GROUP_SCHED",
                        .v1_file = "cpu.shares"},
    [KEY_CPU_QUOTA] = {"CPUQuota", VALUE_PERCENT, .hard_limit = true, .minimum = ONE_PERCENT,
                       .maximum = 10000 * HUNDRED_PERCENT, .property = "CPUQuotaPerSecUSec", .neutral = UNLIMITED,
                       .controller = CONTROLLER_CPU, .kernel_file = "cpu.max", .kernel_option = "CONFIG_CFS_BANDWIDTH",
                       .v1_file = "cpu.cfs_quota_us"},
    [KEY_OOM_SWAP] = {"ManagedOOMSwap", VALUE_CHOICE, .choices = {"auto", "kill"}},
    [KEY_OOM_PRESSURE] = {"ManagedOOMMemoryPressure", VALUE_CHOICE, .choices = {"auto", "kill"}},
    [KEY_OOM_PRESSURE_LIMIT] = {"ManagedOOMMemoryPressureLimit", VALUE_PERCENT, .maximum = HUNDRED_PERCENT},
    [KEY_OOM_PREFERENCE] = {"ManagedOOMPreference", VALUE_CHOICE, .choices = {"none", "avoid", "omit"}},
    [KEY_PROTECT] = {"Protect", VALUE_CHOICE, .choices = {"no", "yes"}},
    [KEY_BACKGROUND] = {"Background", VALUE_CHOICE, .choices = {"no", "yes"}},
    [KEY_AUTO_PROTECT] = {"AutoProtect", VALUE_CHOICE, .choices = {"no", "yes"}},
    [KEY_ON_PRESSURE] = {"OnPressure", VALUE_CHOICE, .choices = {"none", "freeze", "kill"}},
    [KEY_UNITS] = {"Units", VALUE_UNIT},

    [KEY_MATCH_MODEL] = {"MatchModel", VALUE_GLOB},
    [KEY_MATCH_FIRMWARE] = {"MatchFirmware", VALUE_GLOB},
    [KEY_MATCH_SERIAL] = {"MatchSerial", VALUE_GLOB},
    [KEY_MATCH_WWID] = {"MatchWWID", VALUE_GLOB},
    [KEY_MATCH_PATH] = {"MatchPath", VALUE_GLOB},
    [KEY_MATCH_CLASS] = {"MatchClass", VALUE_GLOB},
    [KEY_COST_MODEL] = {"CostModel", VALUE_COST_MODEL},
    [KEY_COST_QOS] = {"CostQoS", VALUE_COST_QOS},
    [KEY_SOLUTION] = {"Solution", VALUE_NAME},
    [KEY_SCHEDULER] = {"Scheduler", VALUE_NAME},
    [KEY_MANAGE] = {"Manage", VALUE_CHOICE, .choices = {"no", "yes"}},
    [KEY_AUTO_TUNE] = {"AutoTune", VALUE_CHOICE, .choices = {"no", "yes", "observe"}},
    [KEY_HEADROOM] = {"Headroom", VALUE_PERCENT, .minimum = 2 * ONE_PERCENT, .maximum = 50 * ONE_PERCENT},

    [KEY_MODE] = {"Mode", VALUE_CHOICE, .choices = {"protect", "observe"}},

    [KEY_EXEC] = {"Exec", VALUE_COMMAND},
    [KEY_MIN_DURATION] = {"MinDuration", VALUE_TIMESPAN, .maximum = USEC_PER_DAY},
    [KEY_VICTIMS] = {"Victims", VALUE_TARGET},
};

const char *const disk_classes[] = {"hdd", "sata-ssd", "nvme", "virtual", NULL};

const char *controller_name(Controller controller) {
    static const char *const names[N_CONTROLLERS] = {"", "io", "memory", "cpu"};
    return names[controller];
}

const char *section_type_word(SectionType type) {
    static const char *const words[] = {"Slice", "Disk", "Host", "Notify"};
    return words[type];
}

/* The same letters in another order, as in IOBandwidthReadMax. Separators do not count. */
static bool same_letters(const char *a, const char *b) {
    int balance[256] = {0};

    for (; *a; a++)
        balance[(unsigned char)g_ascii_tolower(*a)] += g_ascii_isalnum(*a);
    for (; *b; b++)
        balance[(unsigned char)g_ascii_tolower(*b)] -= g_ascii_isalnum(*b);
    for (size_t i = 0; i < G_N_ELEMENTS(balance); i++)
        if (balance[i] != 0)
            return false;
    return true;
}

static const char *suggest(SectionType section, const char *name) {
    const char *best = NULL;
    size_t best_distance = MAX(3, strlen(name) / 3 + 1);

    if (section == SECTION_DISK && g_str_has_suffix(name, "rbps"))
        return keys[KEY_COST_MODEL].name;
    if (section == SECTION_NOTIFY && (g_str_has_prefix(name, "Exec") || strcaseeq(name, "Command")))
        return keys[KEY_EXEC].name;
    if (section == SECTION_TARGET && text_distance(name, "Force") == 1)
        return "Force";

    for (KeyId key = 0; key < N_KEYS; key++) {
        if (key_section(key) != section)
            continue;
        if (same_letters(name, keys[key].name) || (keys[key].legacy_name && strcaseeq(name, keys[key].legacy_name)))
            return keys[key].name;
        /* Model for MatchModel, QoS for CostQoS */
        size_t prefix = key_is_match(key) ? strlen("Match") : key == KEY_COST_QOS ? strlen("Cost") : 0;
        size_t distance = MIN(text_distance(name, keys[key].name), text_distance(name, keys[key].name + prefix) + 1);
        if (distance < best_distance) {
            best = keys[key].name;
            best_distance = distance;
        }
    }
    return best;
}

int key_find(SectionType section, const char *name, KeyId *ret, char **error) {
    for (KeyId key = 0; key < N_KEYS; key++) {
        if (!strcaseeq(name, keys[key].name))
            continue;
        if (key_section(key) != section)
            return fail(error, -ENOENT, "%s= is a key of [%s]%s sections", keys[key].name,
                        section_type_word(key_section(key)), key < KEY_UNITS ? ", [Unit], [Container]" : "");
        *ret = key;
        return 0;
    }

    const char *nearest = suggest(section, name);
    if (nearest)
        return fail(error, -ENOENT, "unknown key \"%.60s\"; did you mean %s?", name, nearest);
    return fail(error, -ENOENT, "unknown key \"%.60s\"; sliced.conf(5) lists the keys", name);
}
