#pragma once

/* The one judge of who hurts whom on a disk. The ceiling, the incidents, "top" and "doctor" all take its verdict.
 *
 * There is harm if a queue stands in the disk, and users that are outdone lose time in it. Those are the victims. The
 * floods are the largest users that nobody outdoes. Times are seconds. */

#include "monitor/queue.h"
#include "monitor/users.h"

/* What is remembered of one user. */
typedef struct UserHistory {
    const char *cgroup;
    char *unit;
    DiskUser last;                        /* without what it borrows */
    double requests[N_DIRECTIONS], bytes; /* means over a few seconds */
    double quiet_stall;                   /* what it has without a queue or a ceiling */
    double first_waited, last_waited;     /* short pauses aside */
    double last_used, last_burst, last_flooded;
    unsigned streak; /* of counts in which it has made requests of its own */
    /* A ceiling hides the harm that it prevents, so these last for as long as it does. */
    bool is_victim, is_flood;
} UserHistory;

typedef struct Harm {
    BaseLatency base;
    GHashTable *users; /* a cgroup -> UserHistory */
    bool is_held;      /* the caller sets this while there is a ceiling */

    /* The verdict of the last count. Under a ceiling, the queue is the worst that has stood. */
    double count_began, counted;
    Queue queue;
    double queued_work;                /* what the disk did in a second when a queue last stood; see REQUEST_BYTES */
    bool is_done;                      /* there are victims and floods, and the victims' loss is notable */
    const UserHistory *victim, *flood; /* those to name; they stay when the harm is over */
    unsigned floods;
    double victims_requests;
    bool victims_are_rare; /* together they have lately made only a request now and then */
    double victims_until;  /* until when the victims may only have paused */
    double last_flooded;
    double regular_until; /* the same for any user that has been waiting for the disk steadily */
} Harm;

Harm harm_new(BaseLatency base);
void harm_clear(Harm *harm);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Harm, harm_clear)

/* Takes in a list of DiskUser and the disk's traffic, which both cover the time since the last. */
void harm_count(Harm *harm, const GPtrArray *users, Traffic traffic, double now);

/* Whether the named victim was stalled notably more in the last count than on a quiet disk. */
bool harm_victim_is_stuck(const Harm *harm);

/* Writes the verdict on a frame of any length into its rows, and remembers nothing. */
void harm_judge_frame(const Harm *harm, Frame *frame);
/* The same for programs without a history. */
void frame_judge_disk(Frame *frame);
