#include "cli/verbs.h"

#include <limits.h>

#define MANY UINT_MAX
#define CHANGE_OPTIONS "json runtime dry-run"

const Verb verbs[] = {
    {"status", "", 0, 0, "json brief full", verb_status, N_("Show whether the host is protected (the default)"),
     "--brief", N_("See what is going on:")},
    {"report", "", 0, 0, "json since until full", verb_report, N_("Sum up the last day, and say what to do"),
     "--since=-7d"},
    {"top", "[DISK]", 0, 1, "json batch delay iterations sort", verb_top, N_("Watch who uses the disks and who waits"),
     "--batch --sort=pressure"},
    {"incidents", "[TARGET]", 0, 1, "json since until id follow", verb_incidents,
     N_("List who has hurt whom, and when"), "--since=yesterday postgresql@.service"},
    {"slices", "[TARGET...]", 0, MANY, "json", verb_slices, N_("Show each setting: wanted, actual, source"),
     "workload"},
    {"disks", "[DISK...]", 0, MANY, "json all", verb_disks, N_("Show the disks and their cost models"), "sda"},
    {"pressure", "[TARGET...]", 0, MANY, "json", verb_pressure, N_("Show CPU, memory and I/O pressure"),
     "workload system"},
    {"metrics", "", 0, 0, "json output", verb_metrics, N_("Print metrics for Prometheus"), "--output=/tmp/sliced.prom"},
    {"notify", "", 0, 0, "json test report", verb_notify, N_("Show or try the commands of [Notify]"), ""},
    {"mode", "[MODE]", 0, 1, "json dry-run full", verb_mode, N_("Switch between observe and protect"),
     "protect --dry-run", N_("Protect work, and hold work back:")},
    {"protect", "TARGET...", 1, MANY, CHANGE_OPTIONS " for force", verb_protect,
     N_("Put a target first, with no restart"), "postgresql@.service"},
    {"unprotect", "TARGET...", 1, MANY, CHANGE_OPTIONS, verb_unprotect, N_("Take back what protect did"),
     "postgresql@.service"},
    {"background", "TARGET...", 1, MANY, CHANGE_OPTIONS " for force", verb_background,
     N_("Make a target yield to all other work"), "logrotate.service"},
    {"run", "[--] COMMAND...", 1, MANY, "property force", verb_run, N_("Run a command that yields to all other work"),
     "-p IOReadBandwidthMax='/srv 50M' -- du -s /srv"},
    {"freeze", "TARGET", 1, 1, "json for", verb_freeze, N_("Pause a target for a time"), "workload.slice --for=1s"},
    {"thaw", "TARGET", 1, 1, "json", verb_thaw, N_("End a freeze early"), "workload.slice"},
    {"set", "TARGET KEY=VALUE...", 2, MANY, CHANGE_OPTIONS " for force", verb_set,
     N_("Set the keys of a slice, a service or a container"), "backup IOWriteBandwidthMax='/srv 50M' --for=6h",
     N_("Change settings:")},
    {"reset", "TARGET [KEY...]", 1, MANY, CHANGE_OPTIONS " temporary", verb_reset,
     N_("Take back what set and assign did"), "backup IOWriteBandwidthMax"},
    {"set-disk", "DISK KEY=VALUE...", 2, MANY, CHANGE_OPTIONS " for", verb_set_disk, N_("Set a disk's keys"),
     "sda Headroom=20%"},
    {"reset-disk", "DISK [KEY...]", 1, MANY, CHANGE_OPTIONS " temporary", verb_reset_disk,
     N_("Take back what set-disk did"), "sda"},
    {"assign", "UNIT... SLICE", 2, MANY, CHANGE_OPTIONS " for force", verb_assign,
     N_("Place services, from their next start"), "postgresql@.service workload"},
    {"unassign", "UNIT...", 1, MANY, CHANGE_OPTIONS, verb_unassign, N_("Take back what assign did for these services"),
     "logrotate"},
    {"check", "[FILE...]", 0, MANY, "json", verb_check, N_("Validate the config and print the merged policy"),
     "/usr/share/sliced/examples/database.conf", N_("Work with the config files:")},
    {"plan", "", 0, 0, "json full", verb_plan, N_("Show what enabling or reloading would change"), ""},
    {"reload", "", 0, 0, "json dry-run full", verb_reload, N_("Apply the config files; ends a release"), "--dry-run"},
    {"doctor", "", 0, 0, "json", verb_doctor, N_("Find why settings do nothing, or I/O is slow"), "",
     N_("Find a fault:")},
    {"explain", "TARGET|PID [PATH]", 1, 2, "json", verb_explain, N_("Show a unit's share, caps and protection"),
     "ssh /srv"},
    {"probe", "DIR", 1, 1, "json min", verb_probe, N_("Time small direct writes, and name their limit"),
     "/srv --min=100K"},
    {"calibrate", "DIR|DISK", 1, 1, "json dry-run force allow-thin thorough memory solution iops bps hwdb no-save",
     verb_calibrate, N_("Measure a disk; save and apply its model and QoS"), "/srv --iops=3000 --bps=125M",
     N_("Measure a disk:")},
    {"verify", "DIR", 1, 1, "json force allow-thin memory compare", verb_verify,
     N_("Measure what the policy in force delivers"), "/srv --compare"},
    {"migrate", "", 0, 0, "json dry-run force undo io-memory-only", verb_migrate,
     N_("Move the next boot from cgroup v1 to v2"), "--dry-run", N_("Change the host:")},
    {"release", "", 0, 0, "json dry-run full", verb_release, N_("Put everything back as it was found"), "--dry-run"},
    {"complete", "-- WORD...", 1, MANY, "", verb_complete},
    {0},
};

const Verb *verb_find(const char *name) {
    for (const Verb *verb = verbs; verb->name; verb++)
        if (streq(name, verb->name))
            return verb;
    return NULL;
}
