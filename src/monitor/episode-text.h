#pragma once

/* An episode for people: what happened, what that cost, what sliced made of it, and what to do. */

#include "monitor/episode.h"
#include "policy/binding.h"

/* The dictionary that slicectl(1) describes. The bindings tell which advice has been followed already. */
GVariant *episode_to_dict(const Episode *episode, const Bindings *bindings, bool observes);

/* Its times, as seen from now: "03:00, for 25min". */
char *episode_describe_times(GVariant *episode, uint64_t now);
