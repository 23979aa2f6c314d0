#include "control/shared-cap.h"

#include <math.h>

/* In seconds. A disk that is asleep takes a while to wake, and one that is held to work off its queue. */
#define AT_ONE_TIME 3.0

bool shares_cap(const Ceiling *slowed, const Ceiling *flooded, bool did) {
    if (flooded->state != CEILING_OFF)
        return did && (flooded->state == CEILING_TEST ||
                       flooded->now - fmax(slowed->slowed_since, flooded->hold.tested) < AT_ONE_TIME);
    return slowed->state == CEILING_OFF && slowed->harm.floods == 0 && slowed->now > slowed->slowed_since &&
           fabs(slowed->slowed_since - flooded->queued_since) <= AT_ONE_TIME;
}

void shared_cap_add_users(const GPtrArray *of_slowed, GPtrArray *of_flooded) {
    FOREACH (const DiskUser, user, of_slowed) {
        DiskUser *same = NULL;

        FOREACH (DiskUser, other, of_flooded)
            same = streq(other->cgroup, user->cgroup) ? other : same;
        if (user_requests(user) == 0 || (same && user_requests(same) > 0))
            continue;
        if (!same)
            g_ptr_array_add(of_flooded, same = g_new(DiskUser, 1));
        *same = *user;
        same->share = 0;
        same->is_outdone = true;
    }
}
