#pragma once

/* What has become of one setting: what is wanted, what is in force, and why they differ. */

#include "base/state.h"
#include "config/setting.h"

typedef struct SettingStatus {
    Setting *setting;
    Verdict verdict;
    char *actual;        /* as read back; NULL if it cannot be */
    char *overridden_by; /* the file of someone else that sets it, or NULL */

    /* For a key with a path. */
    GPtrArray *disks; /* their names */
    char *chain, *similar;
    bool stacked;

    /* For MemoryMin= and MemoryLow=, once they can be read back. */
    bool has_protection;
    uint64_t effective;
    char *limited_by;

    /* For Units=, which has one status for each instance of a template. */
    char *unit, *cgroup;
} SettingStatus;

/* An array that owns its statuses. A new one is enforced. */
GPtrArray *statuses_new(void);
SettingStatus *statuses_add(GPtrArray *statuses, const Setting *setting);

/* Adds a status of another array. */
void statuses_share(GPtrArray *statuses, const SettingStatus *status);

/* The worst state among the statuses of these keys. */
State statuses_worst(const GPtrArray *statuses, uint64_t key_mask);

/* The dictionaries of settings or of members that org.sliced.Sliced1(5) describes. */
GPtrArray *statuses_to_dicts(const GPtrArray *statuses);
void dict_put_statuses(Dict *dict, const char *key, const GPtrArray *statuses);
