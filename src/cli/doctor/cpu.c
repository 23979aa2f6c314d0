/* Contention inside the kernel, which no cgroup setting cures. */

#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/context.h"
#include "host/cgroup-tree.h"

/* These are shares of one CPU. A proxy or a copy also runs mostly in the kernel, so only a lopsided and heavy load is a
 * warning. */
#define NOTEWORTHY_SHARE 0.25
#define HEAVY_SHARE 0.5
#define LOPSIDED 3

static double cpu_share(Context *context, const char *cgroup, const char *stat, const char *counter) {
    uint64_t usec = 0;
    text_find_number(stat, counter, &usec);
    return context_rate(context, cgroup, counter, (double)usec / USEC_PER_SEC);
}

static bool is_one_job(const char *cgroup, const char *directory) {
    /* A user's manager holds units, which are looked at themselves. */
    if (text_matches_any(cgroup, STRINGS("*.service", "*.scope")))
        return !g_str_has_prefix(cgroup_unit(cgroup), "user@");
    if (text_matches_any(cgroup, STRINGS("*.slice", "*.service/*", "*.scope/*")))
        return false;

    /* A container whose runtime makes cgroups without systemd. */
    g_autoptr(GPtrArray) children = cgroup_children(directory);
    return children->len == 0;
}

void watch_system_time(Context *context) {
    FOREACH (const char, cgroup, context->host->cgroup_root ? context->cgroups : NULL) {
        g_autofree char *directory = g_strconcat(context->host->cgroup_root, cgroup, NULL);
        if (!is_one_job(cgroup, directory))
            continue;

        g_autofree char *stat = attribute_read(directory, "cpu.stat");
        double user = cpu_share(context, cgroup, stat, "user_usec"),
               system = cpu_share(context, cgroup, stat, "system_usec");
        if (system <= user || system < NOTEWORTHY_SHARE)
            continue;

        const char *unit = cgroup_unit(cgroup);
        diagnose(
            context,
            &(Diagnosis){
                system >= HEAVY_SHARE && system >= LOPSIDED * user ? SEVERITY_WARNING : SEVERITY_NOTE, "system-time",
                unit,
                say(context,
                    "%s spends most of its CPU time inside the kernel, where it may hold locks that others' "
                    "I/O needs.",
                    inventory_title(&context->inventory, cgroup)),
                say(context, "cpu.stat: %.0f%% of a CPU in system mode, %.0f%% in user mode", system * 100, user * 100),
                say(context, "find the call: perf record -a -g -e cpu-clock -G %s -- sleep 10 && perf report",
                    shell_word(context, cgroup + 1))});
    }
}
