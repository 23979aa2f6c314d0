#pragma once

/* From a policy's targets to the units that they stand for now, and to the settings that each of those gets. */

#include "unit/catalog.h"
#include "unit/facts.h"
#include "unit/roster.h"

typedef struct Bindings Bindings;

/* It borrows all three, and has to be told when they change. */
Bindings *bindings_new(const Host *host, const Roster *roster, const Catalog *catalog);
void bindings_free(Bindings *bindings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Bindings, bindings_free)

/* Also for a change of the catalog. A NULL policy binds nothing. */
void bindings_set_policy(Bindings *bindings, const Policy *policy);

/* For a unit that has come, gone, or got its name. Returns whether the protection has to be sized again. */
bool bindings_note_unit(Bindings *bindings, const char *unit);

bool bindings_protect_any(const Bindings *bindings);

/* Sizes what Protect= brings about by the present use of memory. It adds the units whose settings change to a set of
 * strings, which may be NULL. */
void bindings_size_protection(Bindings *bindings, GHashTable *changed);

/* Takes a list of Claim, or NULL, for the next sizing. */
void bindings_set_claims(Bindings *bindings, GPtrArray *claims);

/* What a cgroup gets while the CPUs are short, and for which unit's sake. That name is interned. */
typedef struct CpuWeight {
    uint64_t number;
    const char *victim;
} CpuWeight;

/* Borrows a table from a cgroup to its CpuWeight, or NULL, for the next sizing. Returns whether that is due. */
bool bindings_set_cpu_weights(Bindings *bindings, GHashTable *weights);

/* Whether a unit may get a shelter. One whose memory the policy protects in another way may not. */
bool bindings_allow_shelter(const Bindings *bindings, const char *cgroup, KeyId key);

/* The value of a key that a unit takes from the nearest slice above it, if it has none of its own. */
uint64_t bindings_inherited_choice(const Bindings *bindings, const char *cgroup, KeyId key, uint64_t otherwise);
uint64_t bindings_choice_below_root(const Bindings *bindings, const char *cgroup, KeyId key, uint64_t otherwise);

/* The names of the targets that stand for a unit, the most specific last. */
GPtrArray *bindings_targets_of(const Bindings *bindings, const char *unit);

/* The units that a target stands for: those that have a cgroup, or the one that it names. In order. */
GPtrArray *bindings_units_of(const Bindings *bindings, const char *target);

/* Adds every unit that gets settings to a set of strings. */
void bindings_list_units(const Bindings *bindings, GHashTable *units);

/* Whether the policy has a unit's very name, so that it is of interest while it does not run too. */
bool bindings_name_unit(const Bindings *bindings, const char *unit);

/* A new reference, or NULL for a unit that gets none. */
GPtrArray *bindings_settings(const Bindings *bindings, const char *unit);

/* The input for a unit's plan, with what it points to. It outlasts the bindings and the roster. */
typedef struct BoundUnit {
    UnitInput input; /* without locations */
    char *name, *cgroup;
    GPtrArray *settings;
    Policy *policy;
} BoundUnit;

BoundUnit bindings_bind(const Bindings *bindings, const char *unit);
void bound_unit_clear(BoundUnit *bound);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BoundUnit, bound_unit_clear)

/* The same bindings for another policy, as a dry run needs them. */
Bindings *bindings_for_policy(const Bindings *bindings, const Policy *policy, const Catalog *catalog);

/* Adds a row for each value that Protect= changes from the one to the other, in any unit but the given one. */
void bindings_list_changes(const Bindings *before, const Bindings *after, const char *except, GPtrArray *changes);

/* For programs without a loop: bindings with a roster and a catalog of their own, as the host is now. */
Bindings *bindings_take(const Host *host, const Policy *policy);

/* The place whose counters are a target's; see cgroup_find(). It gives -ESRCH if the target has none, and -ENOTUNIQ for
 * several. */
int bindings_find_place(const Bindings *bindings, const char *target, char **ret, char **error);

const Policy *bindings_policy(const Bindings *bindings);

static inline bool bindings_observe(const Bindings *bindings) {
    return policy_observes(bindings_policy(bindings));
}

const Roster *bindings_roster(const Bindings *bindings);
