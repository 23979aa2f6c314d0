#pragma once

/* The truth about one slice: for each setting what is wanted, what the kernel holds, and why they differ. */

#include "policy/slice-plan.h"

typedef struct SliceOutcome {
    const char *error; /* from systemd, or from writing the record */
    bool backing_off;
    bool released;
    bool predicted; /* the plan was not carried out */
} SliceOutcome;

/* An array of dictionaries, one for each setting but Units=. */
GPtrArray *slice_report_settings(const SliceInput *input, const SliceFacts *facts, const SlicePlan *plan,
                                 const SliceOutcome *outcome);

/* The properties of the slice's bus object, but for Members. */
GVariant *slice_report(const char *name, const SliceFacts *facts, const GPtrArray *settings);
GVariant *slice_report_with_members(GVariant *report, const GPtrArray *members);

/* What a report should warn of. */
void slice_report_check(GVariant *report, GPtrArray *findings);
void slice_report_check_empty(GVariant *report, GPtrArray *findings);
void slice_settings_check(const char *slice, const GPtrArray *settings, GPtrArray *findings);
