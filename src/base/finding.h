#pragma once

/* Something that an operator should know about a config or a host. */

#include "base/dict.h"
#include "base/reason.h"

const char *severity_name(Severity severity);

/* A finding is known by its reason, subject, keys and item. Its message is only for people, and changes with line
 * numbers and amounts. */
typedef struct Finding {
    Reason reason;
    char *subject; /* a target, a disk, a file, or NULL for the host */
    uint64_t keys; /* the config keys that it is about, as a mask */
    char *item;    /* what tells several findings about the same keys apart, such as a path; may be NULL */

    Severity severity;
    uint64_t excess; /* by how much a limit is passed, if one is */
    char *message;
} Finding;

GPtrArray *findings_new(void);
/* The finding gets its reason's severity. It is returned so that the caller can say more about it. */
Finding *findings_add(GPtrArray *findings, Reason reason, const char *subject, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
Finding *finding_about(Finding *finding, uint64_t key_mask, const char *item);
Finding *findings_add_copy(GPtrArray *findings, const Finding *finding);
void findings_extend(GPtrArray *findings, const GPtrArray *more);

/* For a set of findings. Both look only at what a finding is known by. */
unsigned finding_hash(const void *data);
gboolean finding_is_same(const void *a, const void *b);

/* Whether the list has the same finding, at least as severe and with at least the same excess. */
bool findings_cover(const GPtrArray *findings, const Finding *finding);
/* Whether both lists would be shown alike. */
bool findings_read_alike(const GPtrArray *a, const GPtrArray *b);

const Finding *findings_first_error(const GPtrArray *findings);

/* The messages of all errors, a line each. */
char *findings_format_errors(const GPtrArray *findings);

/* Adds them as an aa{sv}, the most severe first. */
void dict_put_findings(Dict *dict, const char *key, const GPtrArray *findings);
