/* The sizes and weights that Protect= comes to, on a host with 16G. */

#include "base/text.h"
#include "config/value.h"
#include "policy/protect.h"
#include "support.h"

#define DEFAULTS                                                                                                       \
    "[Slice workload]\nIOWeight=500\nMemoryLow=75%\n[Slice system]\nIOWeight=50\n[Slice background]\nIOWeight=5\n"

static const struct Scene {
    const char *config;
    struct {
        const char *cgroup;
        uint64_t need, limit;
        const char *leak;
    } wards[3];
    uint64_t workload_use;
    const char *expected;
    Claim other;
} scenes[] = {
    {"",
     {{"/system.slice/system-db.slice/a.service", 4 * GIB}},
     0,
     "a.service 4G 1000; system-db.slice 4G 1000; system.slice 4G 500; workload.slice 10G"},
    /* A small service leaves little for a leak beside it to hide under. */
    {"", {{"/system.slice/a.service", 8 * MIB}}, 0, "a.service 256M 1000; system.slice 256M 500"},
    {"", {{"/system.slice/a.service", 4 * GIB, GIB}}, 0, "a.service 1G 1000; system.slice 1G 500"},
    /* The largest gives way. */
    {"",
     {{"/system.slice/a.service", 15 * GIB}, {"/machine.slice/b.scope", 2 * GIB}},
     0,
     "a.service 10G 1000; b.scope 2G 1000; machine.slice 2G 500; system.slice 10G 500; workload.slice 2.4G"},
    /* What runs in workload.slice keeps what it has. */
    {"",
     {{"/system.slice/a.service", 15 * GIB}},
     8 * GIB,
     "a.service 4.3G 1000; system.slice 4.3G 500; workload.slice 10G"},
    {"", {{"/workload.slice/a.service", 15 * GIB}}, 0, "a.service 12G 1000"},
    {"[Slice system]\nIOWeight=70\nMemoryLow=1G\n", {{"/system.slice/a.service", 4 * GIB}}, 0, "a.service 1G 1000"},
    {"", {{"/background.slice/a.scope", 8 * MIB}}, 0, "a.scope 256M 1000; background.slice 256M"},
    /* A shelter leaves the ranks of the top-level slices as they are. */
    {"",
     {{"/system.slice/a.service", 4 * GIB, .leak = "/system.slice/leak.service"}},
     0,
     "a.service 4G 500; system.slice 4G; workload.slice 10G"},
    /* It gets only what a protected unit leaves. */
    {"",
     {{"/system.slice/a.service", 10 * GIB},
      {"/system.slice/b.service", 8 * GIB, .leak = "/system.slice/leak.service"}},
     0,
     "a.service 10G 1000; b.service 2G 500; system.slice 500 12G; workload.slice 2.4G"},
    /* The slice also covers a sibling's own protection, which would otherwise be cut down. */
    {"",
     {{"/system.slice/a.service", 4 * GIB, .leak = "/user.slice/leak.scope"}},
     0,
     "a.service 4G 500; system.slice 6G; workload.slice 8G",
     {"/system.slice/own.service", NULL, 2 * GIB, .key = KEY_MEMORY_LOW}},
};

static char *describe(GHashTable *derived) {
    g_autoptr(GPtrArray) units = sorted_keys(derived), parts = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const char, unit, units) {
        GString *part = g_string_new(unit);
        FOREACH (const Setting, setting, g_hash_table_lookup(derived, unit)) {
            g_autofree char *number = value_describe_number(setting->key, setting->number);
            g_string_append_printf(part, " %s", number);
        }
        g_ptr_array_add(parts, g_string_free(part, false));
    }
    return text_join(parts, "; ");
}

static void test_scene(const void *row) {
    const struct Scene *scene = row;
    g_autoptr(Policy) policy =
        policy_from((const char *[N_LAYERS]){DEFAULTS, scene->config, "[Unit *]\nProtect=yes\n"});
    g_autoptr(GArray) wards = g_array_new(false, false, sizeof(Ward));
    g_auto(Host) host = capable_host();
    Claim shelters[G_N_ELEMENTS(scene->wards)];

    for (size_t i = 0; scene->wards[i].cgroup; i++) {
        shelters[i] =
            (Claim){.leak = (char *)scene->wards[i].leak, .use = UNLIMITED, .room = UNLIMITED, .key = KEY_MEMORY_LOW};
        Ward ward = {strrchr(scene->wards[i].cgroup, '/') + 1,
                     scene->wards[i].cgroup,
                     "*.service",
                     scene->wards[i].leak ? NULL : policy_settings(policy, "*.service"),
                     scene->wards[i].need,
                     scene->wards[i].limit ? scene->wards[i].limit : UNLIMITED,
                     scene->wards[i].leak ? &shelters[i] : NULL};
        g_array_append_val(wards, ward);
    }

    g_autoptr(GPtrArray) claims = g_ptr_array_new();
    if (scene->other.cgroup)
        g_ptr_array_add(claims, (Claim *)&scene->other);

    g_autoptr(GHashTable) derived = protect_derive(policy, &host, wards, claims, scene->workload_use);
    g_autofree char *text = describe(derived);
    g_assert_cmpstr(text, ==, scene->expected);
}

static void test_need_grows_ahead_of_the_use_and_never_falls(void) {
    uint64_t need = 0;
    unsigned changes = 0;

    for (uint64_t use = 16 * MIB; use <= 16 * GIB; use += MIB) {
        uint64_t next = protect_need(need, use);
        g_assert_cmpuint(next, >=, use + use / 10);
        g_assert_cmpuint(next, <=, use + use / 3 + MIB);
        changes += next != need;
        need = next;
    }
    g_assert_cmpuint(changes, <, 60);
    g_assert_cmpuint(protect_need(need, MIB), ==, need);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/protect/scene", scenes, test_scene);
    g_test_add_func("/protect/need", test_need_grows_ahead_of_the_use_and_never_falls);
    return g_test_run();
}
