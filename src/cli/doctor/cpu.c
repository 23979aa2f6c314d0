/* Contention inside the kernel, which no cgroup setting cures. */

#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/exam.h"
#include "system/cgroup-tree.h"

/* Of one CPU. A service that only passes data on is mostly in the kernel too, and harms nobody while it is light. */
#define NOTEWORTHY_SHARE 0.25

static double cpu_share(Exam *exam, const char *cgroup, const char *stat, const char *counter) {
    uint64_t usec = 0;
    text_find_number(stat, counter, &usec);
    return exam_rate(exam, cgroup, counter, (double)usec / USEC_PER_SEC);
}

void watch_system_time(Exam *exam) {
    FOREACH (const char, cgroup, exam->host->cgroup_root ? exam->cgroups : NULL) {
        const char *unit = cgroup_unit(cgroup);
        /* A user's manager holds units, which are looked at themselves. */
        if (!text_matches_any(unit, STRINGS("*.service", "*.scope")) || g_str_has_prefix(unit, "user@"))
            continue;

        g_autofree char *directory = g_strconcat(exam->host->cgroup_root, cgroup, NULL);
        g_autofree char *stat = attribute_read(directory, "cpu.stat");
        double user = cpu_share(exam, cgroup, stat, "user_usec"), system = cpu_share(exam, cgroup, stat, "system_usec");
        if (system <= user || system < NOTEWORTHY_SHARE)
            continue;

        diagnose(exam, &(Diagnosis){
                           SEVERITY_WARNING, "system-time", unit,
                           say(exam,
                               "%s spends most of its CPU time inside the kernel, where it may hold locks that others' "
                               "I/O needs. A call such as posix_fadvise() for each log line does that.",
                               unit),
                           say(exam, "cpu.stat: %.0f%% of a CPU in system mode, %.0f%% in user mode", system * 100,
                               user * 100),
                           say(exam, "find the call: perf record -a -g -e cpu-clock -G %s -- sleep 10 && perf report",
                               keep(exam, g_shell_quote(cgroup + 1)))});
    }
}
