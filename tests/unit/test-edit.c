#include "config/edit.h"
#include "support.h"

#define A "[Slice a.slice]\n"
#define B "[Slice b.slice]\n"
#define DISK "[Disk d]\nMatchSerial=1\n"

typedef struct Stored {
    const char *persistent, *runtime;
} Stored;

static Config *config_of(Stored stored) {
    return config_from(
        (const char *[N_LAYERS]){[LAYER_PERSISTENT] = stored.persistent, [LAYER_RUNTIME] = stored.runtime});
}

static void assert_stored(const Config *config, Stored expected) {
    g_autofree char *persistent = sections_print(config->layers[LAYER_PERSISTENT], WITH_EXPIRY);
    g_autofree char *runtime = sections_print(config->layers[LAYER_RUNTIME], WITH_EXPIRY);

    g_assert_cmpstr(persistent, ==, expected.persistent);
    g_assert_cmpstr(runtime, ==, expected.runtime);
}

static const struct Put {
    Stored before;
    Layer layer;
    const char *section;
    Stored after;
} edits[] = {
    {{A "IOWeight=1\n", ""}, LAYER_RUNTIME, A "IOWeight=2", {A "IOWeight=1\n", A "IOWeight=2\n"}},
    {{A "IOWeight=1\nCPUWeight=1\n", ""}, LAYER_PERSISTENT, A "IOWeight=2", {A "CPUWeight=1\nIOWeight=2\n", ""}},
    {{"", A "IOWeight=1\nCPUWeight=1\n"}, LAYER_PERSISTENT, A "IOWeight=2", {A "IOWeight=2\n", A "CPUWeight=1\n"}},
    {{"", B "IOWeight=1\n"}, LAYER_PERSISTENT, A "IOWeight=2", {A "IOWeight=2\n", B "IOWeight=1\n"}},
    {{"", A "Expires=5\nIOWeight=1\n"}, LAYER_RUNTIME, A "IOWeight=2", {"", A "IOWeight=2\n"}},
    {{A "IOReadIOPSMax=/x 2\n", ""},
     LAYER_PERSISTENT,
     A "IOReadIOPSMax=/y 3",
     {A "IOReadIOPSMax=/x 2\nIOReadIOPSMax=/y 3\n", ""}},
    {{A "IOReadIOPSMax=/x 2\n", ""}, LAYER_PERSISTENT, A "IOReadIOPSMax=", {A "IOReadIOPSMax=\n", ""}},
    {{"", A "IOReadIOPSMax=\n"}, LAYER_PERSISTENT, A "IOReadIOPSMax=/x 2", {A "IOReadIOPSMax=/x 2\n", ""}},
    {{A "Units=x.service y.service\n", A "Units=x.service\n"},
     LAYER_PERSISTENT,
     B "Units=x",
     {A "Units=y.service\n\n" B "Units=x.service\n", ""}},
    {{A "Units=x.service\n", ""}, LAYER_PERSISTENT, B "Units=", {A "Units=x.service\n\n" B "Units=\n", ""}},
    {{DISK "Manage=no\n", ""}, LAYER_PERSISTENT, DISK "Scheduler=none", {DISK "Manage=no\nScheduler=none\n", ""}},
};

static void test_put(const void *data) {
    const struct Put *row = data;
    g_autoptr(Config) original = config_of(row->before);
    g_autoptr(Config) config = config_copy(original);
    g_autoptr(GPtrArray) edit = sections_from(row->section, row->layer);

    config_put(config, row->layer, edit->pdata[0]);
    assert_stored(config, row->after);
    assert_stored(original, row->before); /* a dry run edits a copy */
}

#define WEIGHT (UINT64_C(1) << KEY_IO_WEIGHT)
#define ALL UINT64_MAX

static const struct Reset {
    Stored before;
    Layer layer;
    SectionType type;
    const char *name;
    uint64_t mask;
    Stored after;
} resets[] = {
    {{A "IOWeight=1\n", A "IOWeight=2\n"}, LAYER_RUNTIME, SECTION_TARGET, "a.slice", ALL, {A "IOWeight=1\n", ""}},
    {{A "IOWeight=1\n", A "IOWeight=2\nCPUWeight=2\n"},
     LAYER_PERSISTENT,
     SECTION_TARGET,
     "a.slice",
     WEIGHT,
     {"", A "CPUWeight=2\n"}},
    {{B "IOWeight=1\n", ""}, LAYER_PERSISTENT, SECTION_TARGET, "a.slice", ALL, {B "IOWeight=1\n", ""}},
    {{DISK "Manage=no\n", ""}, LAYER_PERSISTENT, SECTION_DISK, "d", UINT64_C(1) << KEY_MANAGE, {"", ""}},
    {{DISK "Manage=no\n", ""},
     LAYER_PERSISTENT,
     SECTION_DISK,
     "d",
     UINT64_C(1) << KEY_MATCH_SERIAL,
     {DISK "Manage=no\n", ""}},
};

static void test_reset(const void *data) {
    const struct Reset *row = data;
    g_autoptr(Config) original = config_of(row->before);
    g_autoptr(Config) config = config_copy(original);

    config_reset(config, row->layer, row->type, row->name, row->mask);
    assert_stored(config, row->after);
    assert_stored(original, row->before);
}

static void test_expiry(void) {
    g_autoptr(Config) config =
        config_of((Stored){"", DISK "Expires=20\nManage=no\n" A "Expires=10\nIOWeight=1\n" A "CPUWeight=1\n"});

    g_assert_cmpuint(config_next_expiry(config), ==, 10);
    g_assert_false(config_drop_expired(config, 9));
    g_assert_true(config_drop_expired(config, 10));
    g_assert_cmpuint(config_next_expiry(config), ==, 20);
    g_assert_true(config_drop_expired(config, 99));
    g_assert_cmpuint(config_next_expiry(config), ==, NEVER);
    assert_stored(config, (Stored){"", A "CPUWeight=1\n"});
}

/* Without its Match keys a section would come back for every disk. */
static void test_expiring_disk_setting_reads_back_with_its_match(void) {
    g_autoptr(Config) config = config_of((Stored){"", DISK "Expires=20\nManage=no\n"});
    g_autofree char *text = sections_print(config->layers[LAYER_RUNTIME], WITH_EXPIRY);
    g_autoptr(Config) reread = config_of((Stored){"", text});

    g_assert_cmpuint(config_next_expiry(reread), ==, 20);
    FOREACH (const Section, section, reread->layers[LAYER_RUNTIME])
        g_assert_true(section_has_match(section));
}

static const struct Relief {
    const char *before, *after;
    uint64_t key_mask;
} reliefs[] = {
    {"MemoryMax=1G", "", KEY_BIT(KEY_MEMORY_MAX)},
    {"MemoryMax=1G", "MemoryMax=50%", KEY_BIT(KEY_MEMORY_MAX)},
    {"MemoryMax=1G", "MemoryMax=1%", 0},
    {"MemoryMax=1G", "MemoryMax=1G", 0},
    {"", "MemoryMax=1G", 0},
    {"MemoryLow=1G\nIOWeight=5", "IOWeight=500", 0},
    {"CPUQuota=10%\nMemoryMax=2G", "CPUQuota=infinity\nMemoryMax=1G", KEY_BIT(KEY_CPU_QUOTA)},
    {"IOReadIOPSMax=/a 50\nIOReadIOPSMax=/b 50", "IOReadIOPSMax=/b 50", KEY_BIT(KEY_IO_READ_IOPS_MAX)},
    {"IOReadIOPSMax=/a 50", "IOReadIOPSMax=/a 90\nIOReadIOPSMax=/b 90", 0},
};

static void test_relief(const void *data) {
    const struct Relief *row = data;
    g_autofree char *text = g_strdup_printf("[Slice before]\n%s\n[Slice after]\n%s", row->before, row->after);
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = text});

    g_assert_cmphex(settings_relieved_keys(policy_settings(policy, "before.slice"),
                                           policy_settings(policy, "after.slice"), 16 * GIB),
                    ==, row->key_mask);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/edit/relief", reliefs, test_relief);
    add_table("/edit/put", edits, test_put);
    add_table("/edit/reset", resets, test_reset);
    g_test_add_func("/edit/expiry", test_expiry);
    g_test_add_func("/edit/expiring-disk-setting-keeps-its-match",
                    test_expiring_disk_setting_reads_back_with_its_match);
    return g_test_run();
}
