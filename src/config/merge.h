#pragma once

/* The layers of a config, merged. */

#include "config/store.h"

#define SLICES_MAX 4096

typedef struct Policy {
    GHashTable *slices;   /* name -> Section with the settings that won, by key and then by precedence */
    GHashTable *given;    /* name -> all settings of the slice, lowest precedence first */
    GPtrArray *in_order;  /* the same sections, in tree order */
    GPtrArray *disks;     /* of Section, lowest precedence first; they merge for each disk that they match */
    GPtrArray *conflicts; /* of Finding: contradictions, and the values that merging has left out */
} Policy;

Policy *policy_merge(const Config *config);
void policy_free(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_free)

/* NULL for a slice that is not managed. A NULL policy manages nothing. */
const GPtrArray *policy_slice_settings(const Policy *policy, const char *slice);

/* The setting whose place this one has taken, or NULL. */
const Setting *policy_setting_beneath(const Policy *policy, const char *slice, const Setting *setting);

/* Of Section, in tree order; NULL for a NULL policy. */
static inline const GPtrArray *policy_slices(const Policy *policy) {
    return policy ? policy->in_order : NULL;
}

/* The paths of all per-device keys, as a set. They stay the policy's. */
GHashTable *policy_paths(const Policy *policy);

char *policy_print(const Policy *policy);
