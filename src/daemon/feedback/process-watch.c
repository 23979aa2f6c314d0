#include "daemon/feedback/process-watch.h"

#define SURVEYS_MAX 4
/* A survey that takes this long waits for a process that hangs, and makes way for a new one. */
#define PATIENCE (30 * USEC_PER_SEC)

typedef struct Slot {
    ProcessWatch *watch;
    char *cgroup;
    Measure measure;
    uint64_t began;
    Work *work; /* NULL while the slot is free */
} Slot;

struct ProcessWatch {
    Workers *workers; /* its own, since a survey keeps a worker for a second */
    const char *cgroup_root;
    ProgramsFound found;
    void *data;
    Slot slots[SURVEYS_MAX];
};

static GVariant *survey(GVariant *argument) {
    const char *directory;
    uint32_t measure;

    g_variant_get(argument, "(^&ayu)", &directory, &measure);
    return processes_survey(directory, measure);
}

static void on_surveyed(void *data, GVariant *programs) {
    const Slot *slot = data;

    if (programs)
        slot->watch->found(slot->watch->data, slot->cgroup, slot->measure, programs);
}

void process_watch_ask(ProcessWatch *watch, const char *cgroup, Measure measure) {
    static const WorkType surveying = {survey, on_surveyed};
    Slot *vacant = NULL;

    for (Slot *slot = watch->slots; slot < watch->slots + SURVEYS_MAX; slot++) {
        if (now_monotonic() > slot->began + PATIENCE)
            work_cancel(&slot->work);
        if (!slot->work)
            vacant = slot;
        else if (streq(slot->cgroup, cgroup) && slot->measure == measure)
            return;
    }
    if (!vacant)
        return;

    g_autofree char *directory = g_strconcat(watch->cgroup_root, cgroup, NULL);
    g_free(vacant->cgroup);
    *vacant = (Slot){watch, g_strdup(cgroup), measure, now_monotonic()};
    work_submit(watch->workers, &surveying, g_variant_new("(^ayu)", directory, measure), vacant, &vacant->work);
}

ProcessWatch *process_watch_new(sd_event *event, const char *cgroup_root, ProgramsFound found, void *data) {
    return g_memdup2(&(ProcessWatch){workers_new(event, WORK_INDEPENDENT), cgroup_root, found, data},
                     sizeof(ProcessWatch));
}

void process_watch_free(ProcessWatch *watch) {
    workers_free(watch->workers);
    for (size_t i = 0; i < SURVEYS_MAX; i++)
        g_free(watch->slots[i].cgroup);
    g_free(watch);
}
