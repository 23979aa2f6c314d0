#include "host/oom-score.h"

#include "host/cgroup-tree.h"
#include "host/undo.h"

#define MARK RECORDS "/oom-scores"
#define FILE_NAME "oom_score_adj"
/* It counts as this many thousandths of all memory, and is no value that people choose. */
#define RAISED "987"
/* A process may fork between the listing and the write. */
#define MOST_SWEEPS 4

static bool raise_score(pid_t process, void *any) {
    g_autofree char *directory = g_strdup_printf("/proc/%d", process), *score = attribute_read(directory, FILE_NAME);

    if (streq(score, RAISED) || (streq(score, "0") && attribute_write(directory, FILE_NAME, RAISED) >= 0))
        *(bool *)any = true;
    return true;
}

bool oom_scores_raise(const char *directory) {
    bool any = false;

    if (file_update(MARK, "") >= 0)
        cgroup_visit_processes(directory, raise_score, &any);
    return any;
}

bool oom_scores_are_raised(void) {
    return file_exists(MARK);
}

static bool sweep(void) {
    g_autoptr(GPtrArray) names = directory_list("/proc");
    bool any = false;

    FOREACH (const char, name, names) {
        g_autofree char *directory = g_strconcat("/proc/", name, NULL);
        g_autofree char *score = g_ascii_isdigit(*name) ? attribute_read(directory, FILE_NAME) : NULL;

        if (streq(score, RAISED) && attribute_write(directory, FILE_NAME, "0") >= 0)
            any = true;
    }
    return any;
}

void oom_scores_restore(void) {
    for (int i = 0; i < MOST_SWEEPS && oom_scores_are_raised(); i++)
        if (!sweep())
            break;
    file_remove(MARK);
}
