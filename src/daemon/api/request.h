#pragma once

/* A call that changes the policy.
 *
 * A request first gathers what it needs: files, paths and systemd's answers. It is then checked, stored and published,
 * and is answered once the result has been read back. It never waits. Each time the daemon has made progress, the queue
 * asks it to go as far as it can. */

#include "base/bus-util.h"
#include "config/target.h"
#include "daemon/api/subsystems.h"

typedef enum RequestKind {
    REQUEST_EDIT,
    REQUEST_RELOAD,
    REQUEST_RELEASE,
    REQUEST_MODE,
} RequestKind;

typedef struct Request {
    const Subsystems *all;
    sd_event_source *wake; /* the queue's timer */
    sd_bus_message *call;  /* NULL for a reload that nobody has called for */
    RequestKind kind;
    uid_t uid;
    uint64_t began;

    /* What an edit asks for. */
    char *subject; /* a target or a disk's kernel name; the root slice for EDIT_UNASSIGN */
    Edit edit;
    bool dry_run, force;
    uint64_t duration; /* of what is set; 0 if it does not expire */

    Mode mode; /* for REQUEST_MODE */

    /* What has been gathered. */
    Work *reading;
    Job *job;
    GHashTable *refreshed; /* the paths that were resolved afresh for it, as a set */
    GVariant *files[N_LAYERS];
    uint64_t file_revision;
    Catalog *catalog;
    Proposal proposal;
    Bindings *bindings; /* of the proposal */
    BoundUnit bound;    /* the one unit that the subject stands for; empty if there are several or none */
    UnitInput input;
    UnitFacts facts;
    GPtrArray *members;
    bool awaits_paths, observed, named;

    bool reaches_others; /* it can change units other than its subject */
    bool storing;

    /* While an edit waits for its turn, it looks at each revision of the config whether it lifts a limit. */
    bool waited;
    uint64_t looked_at;
    Edit relief;

    sd_bus_error error; /* from a step that has ended in the background */

    uint64_t generation; /* of the policy that holds it; 0 until there is one */
    uint64_t deadline;

    /* For the answer. */
    bool edits;
    GPtrArray *findings, *changes;
} Request;

/* What a step returns, unless it fails with a negative errno and sets the request's error. */
typedef enum Progress {
    PROGRESS_WAITING,
    PROGRESS_DONE,
    PROGRESS_ANSWERED,
} Progress;

Request *request_new(RequestKind kind, sd_bus_message *call);
void request_free(Request *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

#define request_fail(request, name, ...) bus_fail(&(request)->error, SLICED_ERROR(name), __VA_ARGS__)

static inline bool request_touches(const Request *request, uint64_t key_mask) {
    return (request->edit.key_mask & key_mask) != 0;
}

static inline bool request_is_for_disk(const Request *request) {
    return request->edit.section && request->edit.section->type == SECTION_DISK;
}

/* A reset of all keys touches Units= only in a slice. */
static inline bool request_assigns(const Request *request) {
    return request_touches(request, KEY_BIT(KEY_UNITS)) && target_is_slice(request->subject);
}

/* Has the queue look at its requests again. */
void request_wake(const Request *request);

/* Each of these starts what is missing, and returns whether the request has it. */

/* The content of the files from this layer up to LAYER_PERSISTENT, as it is since the store last wrote. */
bool request_gather_files(Request *request, Layer first);
/* The unit files of the services that the request names, and of those of a config unless that is NULL. */
bool request_gather_catalog(Request *request, const Config *config);
/* The locations of a set of paths. With "afresh", an answer from before the request does not count. */
bool request_gather_paths(Request *request, GHashTable *paths, bool afresh);

/* A copy of the config with the layers that were read. NULL if the findings have gained an error. */
Config *request_parse_files(const Request *request, GPtrArray *findings);

/* What the request's policy is checked against. */
CheckInput request_check_input(const Request *request);

/* Others go by their number, since a directory service can hang. */
char *request_describe_caller(const Request *request);

/* The request is part of the published policy, and its caller is answered when that has been read back. */
void request_note_published(Request *request);
