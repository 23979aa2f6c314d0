#pragma once

/* Why something is not in force, or deserves a word. Each reason has a public token, which the manuals explain. */

#include "base/basics.h"

/* Whether something that is configured is also in force. The best comes first. */
typedef enum State {
    STATE_ENFORCED,
    STATE_PENDING,
    STATE_OVERRIDDEN,
    STATE_UNSUPPORTED,
    STATE_FAILED,
    N_STATES,
} State;

typedef enum Severity {
    SEVERITY_NONE, /* the reason makes no finding */
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
} Severity;

/* When the daemon looks at a setting again. */
typedef enum Retry {
    RETRY_ON_EVENT,     /* an event tells when the cause has gone */
    RETRY_WITH_BACKOFF, /* soon, and then ever more rarely */
    RETRY_BY_POLLING,
} Retry;

typedef enum Reason {
    REASON_NONE,

    /* The host */
    REASON_CGROUP_V1,
    REASON_CGROUP_HYBRID,
    REASON_CONTROLLER_MISSING,
    REASON_IO_CONTROLLER_MISSING,
    REASON_MEMORY_CONTROLLER_MISSING,
    REASON_IOCOST_MISSING,
    REASON_KERNEL_FEATURE_MISSING,
    REASON_PRESSURE_UNAVAILABLE,
    REASON_PRESSURE_TRIGGER_REFUSED,
    REASON_PROTECTION_NOT_RECURSIVE,
    REASON_REBOOT_PENDING,
    REASON_RELEASED,
    REASON_CONTAINERS_OUTSIDE_UNITS,
    REASON_SWAP_SMALL,
    REASON_SWAPPINESS_LOW,
    REASON_MEMORY_LOW_WEAK,
    REASON_INCIDENTS_DAMAGED,
    REASON_INCIDENTS_UNREADABLE,

    /* The policy */
    REASON_CONFIG_INVALID,
    REASON_CONFLICT,
    REASON_MATCHES_EVERY_DISK,
    REASON_MATCHES_NO_DISK,
    REASON_NEEDS_FORCE,
    REASON_PROTECTION_OVERCOMMITTED,
    REASON_SLICE_NAME_SUSPICIOUS,
    REASON_STILL_ASSIGNED,
    REASON_SUPERSEDED,
    REASON_STARTING_POINT,
    REASON_TOO_MANY_SLICES,
    REASON_VALUE_SKIPPED,
    REASON_VALUE_SUSPICIOUS,

    /* Paths */
    REASON_BUFFERED_WRITES_ESCAPE,
    REASON_FILESYSTEM_UNSUPPORTED,
    REASON_JOURNAL_STALL,
    REASON_NOT_MOUNTED,
    REASON_PATH_MISSING,
    REASON_PATH_UNRESPONSIVE,
    REASON_PATH_UNSTABLE,
    REASON_RESOLVING,
    REASON_STACK_LOSES_OWNER,
    REASON_STACK_SHARES_QUEUE,

    /* Any setting */
    REASON_APPLY_FAILED,
    REASON_APPLYING,
    REASON_DRY_RUN,
    REASON_OVERRIDDEN,
    REASON_READ_BACK_DIFFERS,
    REASON_SECOND_WRITER,
    REASON_SETTING_FAILED,
    REASON_SETTING_UNSUPPORTED,

    /* Slices */
    REASON_BELOW_CURRENT_USE,
    REASON_BFQ_WEIGHT,
    REASON_CONTROLLER_DISABLED,
    REASON_LIMITED_BY_ANCESTOR,
    REASON_LIMITED_BY_MAX,
    REASON_NOT_SET,
    REASON_OOMD_NOT_RUNNING,
    REASON_ROOT_SLICE,
    REASON_UNKNOWN_TO_SYSTEMD,
    REASON_SET_IN_SYSTEMD,
    REASON_SLICE_EMPTY,
    REASON_SLICE_FROZEN,
    REASON_SLICE_INACTIVE,
    REASON_WEIGHTS_NOT_ENFORCED,
    REASON_WORKLOAD_EMPTY,

    /* Services and containers */
    REASON_SET_BY_RUNTIME,
    REASON_STILL_PROTECTED,

    /* Assigned services */
    REASON_DAEMON_RELOAD_NEEDED,
    REASON_NO_PROCESSES,
    REASON_NOT_ENABLED,
    REASON_NOT_PLACED,
    REASON_NOT_RUNNING,
    REASON_RESTART_NEEDED,
    REASON_SLICE_MASKED,
    REASON_UNIT_NOT_FOUND,

    /* Disks */
    REASON_BFQ_WITH_IOCOST,
    REASON_CLASS_PROFILE,
    REASON_STANDING_BACK,
    REASON_DISK_FAILED,
    REASON_DISK_STUCK,
    REASON_IOSTATS_OFF,
    REASON_LENT,
    REASON_MANAGE_NO,
    REASON_MULTIPATH_MEMBER,
    REASON_NO_MEDIUM,
    REASON_NOT_BLK_MQ,
    REASON_NVME_MULTIPATH,
    REASON_PSEUDO_DISK,
    REASON_SOLUTION_UNKNOWN,
    REASON_STACKED,
    REASON_STOPS_DISK,
    REASON_UDEV_OPT_OUT,

    /* slicectl calibrate */
    REASON_BURST_CREDITS,
    REASON_MIDDLE_SIZES_LOSE,
    REASON_MIX_NOT_ISOLATED,
    REASON_OTHER_LOAD,
    REASON_PAGING_BOUNDS,
    REASON_PROMISE_NOT_KEPT,
    REASON_SEARCH_CUT_SHORT,
    REASON_SHORT_SEEKS,
    REASON_VRATE_AT_FLOOR,
    REASON_WRITE_CACHE,
    REASON_WRITES_ESTIMATED,

    /* slicectl migrate */
    REASON_LIMIT_LAPSES,
    REASON_OLD_RUNTIME,
    REASON_V1_SETTING,
    REASON_V1_USER,

    N_REASONS,
} Reason;

typedef struct ReasonInfo {
    const char *token;
    State state;       /* of a setting that has this reason */
    Severity severity; /* of a finding that has it */
    Retry retry;
    const char *message; /* untranslated; NULL if the message always depends on the case */
} ReasonInfo;

extern const ReasonInfo reason_table[N_REASONS];

static inline const char *reason_token(Reason reason) {
    return reason_table[reason].token;
}

/* REASON_NONE for a token from a later release. */
Reason reason_from_token(const char *token);
