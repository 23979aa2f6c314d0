#pragma once

/* What is in force in one unit: for each setting what is wanted, what the kernel holds, and why they differ. */

#include "unit/plan.h"

typedef struct UnitOutcome {
    const char *error; /* from systemd, or from writing the record */
    bool backing_off;
    Reason restraint; /* see policy_restraint() */
    bool predicted;   /* the plan was not carried out */
} UnitOutcome;

/* An array of SettingStatus, one for each setting but Units=. */
GPtrArray *unit_judge_settings(const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan,
                               const UnitOutcome *outcome);

/* For a target that stands for several units, or for none, only the name, the count and the settings are known. */
typedef struct UnitStatus {
    const char *name;
    char *unit, *cgroup;
    uint64_t running_units;
    bool populated, units_share_io;
    uint64_t numbers[N_PROPERTY_KEYS]; /* the kernel's, managed or not */
    uint64_t effective_min, effective_low;
    GPtrArray *settings, *members; /* of SettingStatus; NULL is empty */
} UnitStatus;

/* Replaces all but the name and the members. Takes the settings. */
void unit_status_update(UnitStatus *status, const UnitFacts *facts, GPtrArray *settings);
void unit_status_clear(UnitStatus *status);

/* The properties of the unit's bus object. */
GVariant *unit_status_to_dict(const UnitStatus *status);

/* These add what the operator should be told, and are in findings.c. The first includes the other two. */
void unit_status_check(const UnitStatus *status, GPtrArray *findings);
void unit_status_check_empty(const UnitStatus *status, GPtrArray *findings);
void unit_settings_check(const char *unit, const GPtrArray *settings, GPtrArray *findings);
