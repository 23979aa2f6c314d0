#pragma once

/* Which device of a stack holds a flood back, and by which lever.
 *
 * IOCost makes whoever sends a request wait. Beneath a layer that sends everybody's writes from one thread, that is the
 * victim too. Moving caps on the layer then take over, and the devices beneath stand aside. A layer that is known for
 * this takes over at once, and any other when a ceiling beneath it has not helped. Caps also serve the disks that have
 * no IOCost. */

#include "daemon/disks.h"
#include "daemon/feedback/tuned-disk.h"

/* Whether a device is known to need caps. */
bool lever_is_caps(const Disk *disk, const DiskPlan *plan);

/* Whether the administrator allows a ceiling on all disks beneath a layer. */
bool layer_may_hold(const TunedDisk *layer, const Disks *disks);

/* After a ceiling that has not helped: this layer above it is to try caps, for the next few minutes. */
void layer_suspect(TunedDisk *layer);

/* Follows a count of the users of all TunedDisks in a table. */
void levers_choose(GHashTable *tuned);
