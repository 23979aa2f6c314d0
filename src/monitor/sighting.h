#pragma once

/* What one frame says of one victim, by the blame that "slicectl top" shows. It borrows from the frame. */

#include "monitor/blame.h"
#include "policy/rank.h"
#include "unit/roster.h"

/* What sliced does about it, or why it does nothing. */
typedef enum Response {
    RESPONSE_NO_CEILING,
    RESPONSE_AUTO_TUNE_OFF,
    RESPONSE_BFQ,
    RESPONSE_KERNEL_IO,
    RESPONSE_DISCARDS,
    RESPONSE_OWN_LIMIT,
    RESPONSE_NOT_AUTOMATIC,
    RESPONSE_NOT_SHELTERED,
    RESPONSE_OBSERVING,
    RESPONSE_STOOD_BACK,
    RESPONSE_HELD, /* from here on, sliced has acted */
    RESPONSE_SHELTERED,
    RESPONSE_STEERED, /* the kernel has killed where sliced had pointed it */
    RESPONSE_FROZEN,
    RESPONSE_THAWED,
    RESPONSE_KILLED,
    N_RESPONSES,
} Response;

typedef struct Party {
    const char *name, *cgroup;
    double share;    /* of the disk's work, of the RAM, or of the CPU time in use */
    double rate;     /* bytes a second on the disk or of growth, or CPUs */
    bool guessed;    /* it is only the most stalled of several units whose I/O is counted together */
    Ranking ranking; /* that is for the recorder to fill in */
} Party;

#define CULPRITS_MAX 8

typedef struct Sighting {
    Resource resource;
    Cause cause;
    const char *disk;
    Response response;
    Party victim;
    Party culprits[CULPRITS_MAX]; /* the likeliest first; none if the evidence is weak */
    double stall;
    double unaided_stall; /* under a ceiling: what it was just before */
    double seconds;
    double requests;      /* the victim's on the disk, in a second */
    double seconds_left;  /* until a leak will have used up memory and swap; 0 is no news, and INFINITY no deadline */
    double seconds_grown; /* for a forecast */
    bool hurts;           /* in spite of what sliced does */
    Response intent;      /* with RESPONSE_OBSERVING: what sliced would have done */
    bool idle_culprit;    /* its figures are those from before sliced stopped it */
} Sighting;

/* A ceiling or a shelter hides the harm that it prevents, so its owner has to tell who is who. */
typedef struct Roles {
    Response response;
    const char *victim; /* a cgroup; NULL unless a flood is being held */
    double unaided_stall;
    GHashTable *sheltered; /* for memory; its keys are cgroups */
} Roles;

typedef struct Witness {
    const Roster *roster;
    /* Whether a unit is known as a victim on this resource already. */
    bool (*is_victim)(void *data, Resource resource, const char *name);
    void (*saw)(void *data, const Sighting *sighting);
    void *data;
} Witness;

/* The roles are NULL for the CPUs. */
void sight_victims(const Frame *frame, Resource resource, const Roles *roles, const Witness *witness);
