#pragma once

/* Points the kernel's OOM killer at a cgroup, by raising the oom_score_adj of its processes. Their children inherit it.
 *
 * This relies on the daemon's lack of CAP_SYS_RESOURCE. Without that, a write leaves alone the floor that the kernel
 * keeps for each process, so it can be undone exactly. And a value that systemd or a runtime has set is such a floor,
 * so the kernel refuses to lower it even if it equals ours. */

#include "base/basics.h"

/* Leaves out a process whose value is not 0. Returns whether any has ours now. */
bool oom_scores_raise(const char *directory);

bool oom_scores_are_raised(void);

/* Looks at every process, since a child may have moved to another cgroup. */
void oom_scores_restore(void);
