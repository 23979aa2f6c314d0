/* What holds a unit back right now. It finds the same causes as "top", on every disk, and task limits too. */

#include "base/quantity.h"
#include "base/text.h"
#include "cli/doctor/context.h"
#include "config/value.h"
#include "host/cgroup-tree.h"
#include "monitor/blame.h"
#include "monitor/harm.h"
#include "monitor/users.h"
#include "policy/rank.h"

static void add_cause(Context *context, const char *reason, const char *subject, const char *message,
                      const char *evidence, const char *fix) {
    diagnose_cause(context, &(Diagnosis){SEVERITY_WARNING, reason, subject, message, evidence, fix});
}

static void report_raid_sync(Context *context, const DiskRow *row) {
    const char *directory = verbatim(context, "/sys/block/%s/md", row->raid.array);

    /* An array is reported once, and not for each of its disks. */
    if (!context_has_cause(context, row->raid.array))
        add_cause(context, "raid-sync", row->raid.array,
                  say(context,
                      "A RAID %s of %s keeps its disks busy. That is the kernel's own I/O, which no weight holds back.",
                      row->raid.action, row->raid.array),
                  say(context, "%s/sync_action is %s, and %s is busy %.0f%% of the time", directory, row->raid.action,
                      row->disk->name, row->busy * 100),
                  string_in(row->raid.action, STRINGS("check", "repair"))
                      ? say(context, "slow it down, in KiB a second: echo 5000 >%s/sync_speed_max", directory)
                      : say(context, "let it finish, since the array may lack its redundancy until then"));
    g_ptr_array_add(context->explained, (char *)row->disk->name);
}

static void report_cap(Context *context, const Frame *frame, Blame blame) {
    const Row *capped = blame.culprit;
    bool of_requests = rate_is_at_cap(&capped->iops);
    const Rate *rate = of_requests ? &capped->iops : &capped->bps;
    Direction direction = rate_nearest_cap(rate);
    KeyId key = (of_requests ? KEY_IO_READ_IOPS_MAX : KEY_IO_READ_BANDWIDTH_MAX) + direction;

    add_cause(context, "stalled-at-cap", blame.victim->cgroup,
              say(context, "%s waits for the cap of %s on %s.",
                  inventory_title(&context->inventory, blame.victim->cgroup),
                  inventory_title(&context->inventory, capped->cgroup), frame->disk->disk->name),
              say(context, "it stalls %.0f%% of the time, at %s=%s", blame.victim->stalled[RESOURCE_IO] * 100,
                  keys[key].name, keep(context, value_describe_number(key, rate->cap[direction]))),
              context_advise_raising(context, cgroup_unit(capped->cgroup), keys[key].name));
}

static bool is_protected(const Context *context, const Row *row) {
    return rank_by_policy(context->inventory.bindings, row->cgroup).rank == RANK_PROTECTED;
}

static const char *advise_on_hog(Context *context, const Frame *frame, Blame blame) {
    const char *victim = inventory_title(&context->inventory, blame.victim->cgroup),
               *hog = inventory_title(&context->inventory, blame.culprit->cgroup);

    if (policy_observes(context->inventory.policy))
        return "slicectl mode protect";
    if (frame->disk->disk->profile)
        return say(context, "make weights hold: slicectl set-disk %s AutoTune=yes", frame->disk->disk->name);
    if (is_protected(context, blame.victim))
        return say(context, "give %s a lower weight or a cap", hog);
    return say(context, "slicectl protect %s, or give %s a lower weight or a cap", shell_word(context, victim), hog);
}

static void report_hog(Context *context, const Frame *frame, Blame blame) {
    const char *victim = inventory_title(&context->inventory, blame.victim->cgroup),
               *hog = inventory_title(&context->inventory, blame.culprit->cgroup);
    const char *disk = frame->disk->disk->name;

    /* A flood shows on each layer of a stack. */
    if (context_has_cause(context, blame.culprit->cgroup))
        return;
    add_cause(context, "disk-hog", blame.culprit->cgroup,
              say(context, "%s waits for %s, which %s keeps busy.", victim, disk, hog),
              say(context, "it stalls %.0f%% of the time, while the other takes %.0f%% of the disk",
                  blame.victim->stalled[RESOURCE_IO] * 100, blame.culprit->time * 100),
              advise_on_hog(context, frame, blame));
}

static void check_disk(Context *context, Frame *frame) {
    frame_judge_disk(frame);

    Blame blame = blame_for_io(frame);
    if (blame.cause == CAUSE_RAID_SYNC)
        report_raid_sync(context, frame->disk);
    else if (blame.cause == CAUSE_OWN_CAP)
        report_cap(context, frame, blame);
    else if (blame.cause == CAUSE_DISK_HOG) {
        blame.victim = row_principal(blame.victim);
        report_hog(context, frame, blame);
    }
}

static void report_memory_limit(Context *context, const Row *victim, const Row *limited) {
    KeyId key = limited->counters->memory_high == limited->limit ? KEY_MEMORY_HIGH : KEY_MEMORY_MAX;

    add_cause(context, "stalled-at-memory-limit", victim->cgroup,
              say(context, "%s is stalled at the %s= of %s.", inventory_title(&context->inventory, victim->cgroup),
                  keys[key].name, inventory_title(&context->inventory, limited->cgroup)),
              say(context, "it stalls %.0f%% of the time, with %s in use under a limit of %s",
                  victim->stalled[RESOURCE_MEMORY] * 100,
                  keep(context, format_size((uint64_t)limited->memory, SIZE_BINARY)),
                  keep(context, format_size(limited->limit, SIZE_BINARY))),
              context_advise_raising(context, cgroup_unit(limited->cgroup), keys[key].name));
}

static void check_memory_stalls(Context *context, const Frame *frame) {
    Blame blame = blame_for_memory(frame);

    FOREACH (const Row, row, frame->rows)
        if (row_stalling_limit(row))
            report_memory_limit(context, row, row_stalling_limit(row));
    if (blame.cause != CAUSE_GROWTH && blame.cause != CAUSE_MEMORY_USE)
        return;

    const char *victim = inventory_title(&context->inventory, blame.victim->cgroup),
               *culprit = inventory_title(&context->inventory, blame.culprit->cgroup);
    add_cause(context, "memory-shortage", blame.culprit->cgroup,
              say(context,
                  blame.cause == CAUSE_GROWTH ? N_("%s waits for memory while %s grows.")
                                              : N_("%s waits for memory, of which %s holds the most."),
                  victim, culprit),
              say(context, "it stalls %.0f%% of the time, and the other holds %s",
                  blame.victim->stalled[RESOURCE_MEMORY] * 100,
                  keep(context, format_size((uint64_t)blame.culprit->memory, SIZE_BINARY))),
              say(context,
                  is_protected(context, blame.victim)
                      ? N_("end or limit %s")
                      : N_("end or limit %s, and use \"slicectl protect\" for what matters"),
                  culprit));
}

static void check_frames(Context *context, const Sample *before, const Sample *after) {
    g_autoptr(Frame) busiest = frame_new(before, after, NULL, false);

    check_memory_stalls(context, busiest);
    FOREACH (const DiskRow, row, busiest->disks) {
        g_autoptr(Frame) frame =
            traffic_requests(row->traffic) > 0 ? frame_new(before, after, row->disk->name, true) : NULL;
        if (frame)
            check_disk(context, frame);
    }
}

static double watch_counter(Context *context, const char *cgroup, const char *file, const char *counter) {
    g_autofree char *directory = g_strconcat(context->host->cgroup_root, cgroup, NULL),
                    *text = attribute_read(directory, file);
    uint64_t value = 0;

    text_find_number(text, counter, &value);
    return context_rate(context, cgroup, counter, (double)value);
}

static void watch_other_limits(Context *context, const char *cgroup) {
    double throttled = watch_counter(context, cgroup, "cpu.stat", "throttled_usec") / USEC_PER_SEC;
    double refused = watch_counter(context, cgroup, "pids.events", "max");
    const char *unit = inventory_title(&context->inventory, cgroup);

    if (throttled >= NOTABLE_THROTTLING)
        add_cause(context, "stalled-at-cpu-quota", cgroup, say(context, "%s is stalled at its CPUQuota=.", unit),
                  say(context, "cpu.stat: it is held back for %.0f%% of a CPU", throttled * 100),
                  context_advise_raising(context, cgroup_unit(cgroup), "CPUQuota"));
    /* Newer kernels count that in the slices above too. */
    if (refused > 0 && cgroup_read_limit(verbatim(context, "%s%s", context->host->cgroup_root, cgroup), "pids.max",
                                         UNLIMITED) != UNLIMITED)
        add_cause(context, "tasks-limit", cgroup,
                  say(context, "%s cannot start processes, because of TasksMax=.", unit),
                  say(context, "pids.events: %.0f refusals a second", refused),
                  context_advise_raising(context, cgroup_unit(cgroup), "TasksMax"));
}

void watch_causes(Context *context) {
    if (!context->host->cgroup_root)
        return;

    Sample *sample = inventory_sample(&context->inventory, context->sample);
    if (context->sample) {
        check_frames(context, context->sample, sample);
        sample_unref(context->sample);
    }
    context->sample = sample;

    FOREACH (const char, cgroup, context->cgroups)
        watch_other_limits(context, cgroup);
}
