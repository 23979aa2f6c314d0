#pragma once

/* Values that could lock the operator out. They apply only with force, wherever they come from. */

#include "config/setting.h"
#include "host/host.h"
#include "unit/facts.h"

/* What the unit of this name is to an operator who needs to log in. */
Lifeline lifeline_of(const char *unit);

/* Whether the host needs it for new logins, or to undo a mistake. Such a unit is never frozen or killed. */
bool unit_is_vital(const char *unit);

/* A login, or a user's manager, in which desktop terminals and tmux may run. */
bool unit_holds_shells(const char *unit);

/* Whether a login could not work under this value. It matters only where something needs one to. */
bool setting_starves(const Setting *setting, const Host *host);

/* Why the setting needs force, or NULL. "running" is what runs in the slice now; the policy tells what will. */
char *hazard_describe(const UnitInput *input, const Setting *setting, Lifeline running);

/* Whether that cannot be told yet, since the disks beneath the system's directories are not known. */
bool hazard_awaits_paths(const UnitInput *input, const Setting *setting, Lifeline running);

/* What would let the setting apply, as the end of a sentence. */
const char *hazard_remedy(const Setting *setting);

/* Adds the paths that have to be resolved before these settings can be judged and applied to a set of strings. */
void settings_list_paths(const GPtrArray *settings, const Host *host, GHashTable *paths);
void sections_list_paths(const GPtrArray *sections, const Host *host, GHashTable *paths);

/* Whether a new MemoryHigh or MemoryMax leaves too little room above what the slice cannot give back. */
bool limit_is_below_use(KeyId key, uint64_t limit, const UnitFacts *facts);
