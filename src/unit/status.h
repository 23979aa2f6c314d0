#pragma once

/* The truth about one slice: for each setting what is wanted, what the kernel holds, and why they differ. */

#include "unit/plan.h"

typedef struct UnitOutcome {
    const char *error; /* from systemd, or from writing the record */
    bool backing_off;
    bool released;
    bool predicted; /* the plan was not carried out */
} UnitOutcome;

/* An array of dictionaries, one for each setting but Units=. */
GPtrArray *slice_report_settings(const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan,
                                 const UnitOutcome *outcome);

/* The properties of the slice's bus object, but for Members. */
GVariant *slice_report(const char *name, const UnitFacts *facts, const GPtrArray *settings);
GVariant *slice_report_with_members(GVariant *report, const GPtrArray *members);

/* What a report should warn of. */
void slice_report_check(GVariant *report, GPtrArray *findings);
void slice_report_check_empty(GVariant *report, GPtrArray *findings);
void slice_settings_check(const char *slice, const GPtrArray *settings, GPtrArray *findings);
