#pragma once

/* What to tell systemd about one unit.
 *
 * Our values live in systemd's runtime drop-ins. Such a file is ours only while it matches our record; every other file
 * that sets the key is the administrator's, and then we take ours away. Because we never set a key that someone else
 * has set, undoing needs no saved value: it is what the other files say, or systemd's neutral one. */

#include "unit/facts.h"
#include "unit/value.h"

typedef enum Action {
    ACTION_NONE,
    ACTION_SET,
    ACTION_REPAIR,   /* systemd has our value and the kernel does not */
    ACTION_WITHDRAW, /* give systemd the value from before, and remove our file */
    ACTION_DISCARD,  /* only remove our file, if there is one, and its record */
} Action;

typedef enum Obstacle {
    OBSTACLE_NONE,
    OBSTACLE_CONTROLLER,
    OBSTACLE_ROOT,
    OBSTACLE_UNKNOWN_TO_SYSTEMD,
    OBSTACLE_OVERRIDDEN,
    OBSTACLE_RESOLVING,
    OBSTACLE_BELOW_USE,
    OBSTACLE_FROZEN,
    OBSTACLE_NOT_RUNNING,
} Obstacle;

typedef struct KeyPlan {
    Action action;
    Obstacle obstacle;
    UnitValue wanted;
} KeyPlan;

typedef struct UnitPlan {
    bool start;
    bool add_anchor; /* a unit in the slice that asks for the io controller, which makes systemd enable it for all */
    bool remove_anchor;
    bool awaits_thaw; /* something of ours is left, to be taken back then */
    KeyPlan keys[N_PROPERTY_KEYS];
} UnitPlan;

/* Adds the paths whose disks the plan needs, ours and those in others' files, to a set of strings. */
void unit_list_paths(const UnitInput *input, const UnitFacts *facts, GHashTable *paths);

/* may_start is false for a slice that we have started before: then someone has stopped it on purpose. */
void unit_plan(const UnitInput *given, const UnitFacts *facts, bool may_start, UnitPlan *ret);
void unit_plan_clear(UnitPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnitPlan, unit_plan_clear)

/* What systemd makes of a weight for BFQ, whose range ends at 1000. */
uint64_t bfq_weight(uint64_t weight);

/* Whether the kernel holds what is wanted, on whichever hierarchy the key is. */
bool unit_key_holds(const Host *host, KeyId key, const UnitValue *wanted, const UnitValue *kernel);

bool unit_plan_has(const UnitPlan *plan, Action action);

/* What systemd is told, or NULL for nothing. It lives as long as the plan and the facts. */
const UnitValue *unit_plan_value(const UnitPlan *plan, const UnitFacts *facts, KeyId key);

void unit_plan_list_changes(const char *title, const UnitFacts *facts, const UnitPlan *plan, GPtrArray *changes);
