#pragma once

/* The layers of a config, merged. */

#include "base/reason.h"
#include "config/section.h"
#include "config/store.h"

#define SLICES_MAX 4096

/* A policy is a counted reference, and never changes once it is shared. */
typedef struct Policy {
    uint64_t generation;  /* counts the policies that the daemon has put in force; 0 for any other */
    GHashTable *targets;  /* name -> Section with the settings that won, by key and then by precedence */
    GHashTable *given;    /* name -> all settings of the target, lowest precedence first */
    GPtrArray *in_order;  /* the same sections; see compare_targets() */
    GPtrArray *slices;    /* those of them that are slices */
    GPtrArray *globs;     /* the names in "given" that are globs, in the order of their last sections */
    GPtrArray *disks;     /* of Section, lowest precedence first; they merge for each disk that they match */
    GPtrArray *general;   /* the settings of [Host] and [Notify] that won */
    GPtrArray *conflicts; /* of Finding: contradictions, and the values that merging has left out */
} Policy;

Policy *policy_merge(const Config *config);
Policy *policy_ref(const Policy *policy);
void policy_unref(Policy *policy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Policy, policy_unref)

/* NULL for a target that the policy does not name. A NULL policy manages nothing. */
const GPtrArray *policy_settings(const Policy *policy, const char *target);

/* Whether it has Mode=observe, so that none of its values is to be applied. */
bool policy_observes(const Policy *policy);

/* Why none of its values is in force, or REASON_NONE. */
static inline Reason policy_restraint(const Policy *policy, bool released) {
    return released ? REASON_RELEASED : policy_observes(policy) ? REASON_OBSERVING : REASON_NONE;
}

/* The setting whose place this one has taken, or NULL. */
const Setting *policy_setting_beneath(const Policy *policy, const char *target, const Setting *setting);

/* Of Section, in tree order; NULL for a NULL policy. */
static inline const GPtrArray *policy_slices(const Policy *policy) {
    return policy ? policy->slices : NULL;
}

/* The same, followed by all other targets. */
static inline const GPtrArray *policy_targets(const Policy *policy) {
    return policy ? policy->in_order : NULL;
}

/* The settings of a unit that all these targets stand for, or NULL. The higher layer wins, and within a layer the
 * later target. */
GPtrArray *policy_merge_targets(const Policy *policy, const GPtrArray *targets);

/* Puts settings in the order that a policy has them in. */
void settings_sort(GPtrArray *settings);

/* [Host] and [Notify], unless they are empty. */
GPtrArray *policy_general_sections(const Policy *policy);

char *policy_print(const Policy *policy);
