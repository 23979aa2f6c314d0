#include "monitor/kills.h"

#include <systemd/sd-journal.h>

#include "base/files.h"
#include "base/text.h"
#include "monitor/processes.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_journal, sd_journal_close)

uint64_t kills_count(void) {
    g_autofree char *text = attribute_read("/proc", "vmstat");
    uint64_t count = 0;

    text_find_number(text, "oom_kill", &count);
    return count;
}

GVariant *kill_parse(const char *message) {
    g_autoptr(GRegex) form = g_regex_new(
        "^oom-kill:constraint=.*?,(?:global_oom|oom_memcg=(/.*?)),task_memcg=(/.*?),task=(.*),pid=\\d+,uid=(\\d+)$",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(form, message, 0, &match))
        return NULL;

    /* Users can give their cgroups such a name, to have the kill put down to another unit. */
    if (strstr(message, ",task_memcg=") != g_strrstr(message, ",task_memcg="))
        return g_variant_ref_sink(g_variant_new("(ssss)", "", "", "", ""));

    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    g_autofree char *limited = text_printable(parts[1]), *cgroup = text_printable(parts[2]),
                    *process = text_printable(parts[3]), *user = user_name((uid_t)g_ascii_strtoull(parts[4], NULL, 10));
    return g_variant_ref_sink(g_variant_new("(ssss)", cgroup, limited, process, user));
}

static bool add_entry(sd_journal *journal, uint64_t monotonic, GVariantBuilder *kills) {
    const char *field, *cgroup, *limited, *process, *user;
    uint64_t realtime;
    size_t size;

    if (sd_journal_get_data(journal, "MESSAGE", (const void **)&field, &size) < 0 ||
        sd_journal_get_realtime_usec(journal, &realtime) < 0)
        return false;

    g_autofree char *message = g_strndup(field + strlen("MESSAGE="), size - strlen("MESSAGE="));
    g_autoptr(GVariant) kill = g_str_has_prefix(message, "oom-kill:") ? kill_parse(message) : NULL;
    if (kill) {
        g_variant_get(kill, "(&s&s&s&s)", &cgroup, &limited, &process, &user);
        g_variant_builder_add(kills, "(ttssss)", monotonic, realtime, cgroup, limited, process, user);
    }
    return kill != NULL;
}

GVariant *kills_read(GVariant *since) {
    GVariantBuilder kills = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ttssss)"));
    g_autofree char *root = rooted("/");
    g_autoptr(sd_journal) journal = NULL;
    sd_id128_t boot;
    uint64_t monotonic;

    if (sd_id128_get_boot(&boot) < 0 ||
        sd_journal_open_directory(&journal, root, SD_JOURNAL_OS_ROOT | SD_JOURNAL_SYSTEM) < 0 ||
        sd_journal_add_match(journal, "_TRANSPORT=kernel", 0) < 0 ||
        sd_journal_seek_monotonic_usec(journal, boot, g_variant_get_uint64(since)) < 0)
        return g_variant_builder_end(&kills);

    /* Reading the time fails for another boot's entries. */
    for (unsigned count = 0; count < KILLS_MAX && sd_journal_next(journal) > 0;)
        if (sd_journal_get_monotonic_usec(journal, &monotonic, NULL) >= 0 && monotonic > g_variant_get_uint64(since))
            count += add_entry(journal, monotonic, &kills);
    return g_variant_builder_end(&kills);
}
