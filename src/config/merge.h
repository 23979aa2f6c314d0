#pragma once

/* The layers of a config, merged. */

#include "config/store.h"

#define SLICES_MAX 4096

/* A policy is a counted reference, and never changes once it is shared. */
typedef struct Policy {
    uint64_t generation;  /* counts the policies that the daemon has put in force; 0 for any other */
    GHashTable *slices;   /* name -> Section with the settings that won, by key and then by precedence */
    GHashTable *given;    /* name -> all settings of the slice, lowest precedence first */
    GPtrArray *in_order;  /* the same sections, in tree order */
    GPtrArray *disks;     /* of Section, lowest precedence first; they merge for each disk that they match */
    GPtrArray *conflicts; /* of Finding: contradictions, and the values that merging has left out */
} Policy;

Policy *policy_merge(const Config *config);
Policy *policy_ref(const Policy *policy);
void policy_unref(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_unref)

/* NULL for a slice that is not managed. A NULL policy manages nothing. */
const GPtrArray *policy_slice_settings(const Policy *policy, const char *slice);

/* The setting whose place this one has taken, or NULL. */
const Setting *policy_setting_beneath(const Policy *policy, const char *slice, const Setting *setting);

/* Of Section, in tree order; NULL for a NULL policy. */
static inline const GPtrArray *policy_slices(const Policy *policy) {
    return policy ? policy->in_order : NULL;
}

char *policy_print(const Policy *policy);
