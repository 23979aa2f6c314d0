#pragma once

/* Something that an operator should know about a config or a host. */

#include "base/dict.h"

typedef enum Severity {
    SEVERITY_ERROR,
    SEVERITY_WARNING,
    SEVERITY_NOTE,
} Severity;

const char *severity_name(Severity severity);

typedef struct Finding {
    Severity severity;
    const char *reason; /* a public token, and a literal */
    char *subject;      /* a slice, a disk, a file, or NULL for the host */
    char *message;
} Finding;

GPtrArray *findings_new(void);
void findings_add(GPtrArray *findings, Severity severity, const char *reason, const char *subject, const char *format,
                  ...) G_GNUC_PRINTF(5, 6);
void findings_add_copy(GPtrArray *findings, const Finding *finding);
void findings_extend(GPtrArray *findings, const GPtrArray *more);

const Finding *findings_first_error(const GPtrArray *findings);
bool findings_contain(const GPtrArray *findings, const Finding *finding);

/* The messages of all errors, a line each. */
char *findings_format_errors(const GPtrArray *findings);

/* Adds them as an aa{sv}, the most severe first. */
void dict_put_findings(Dict *dict, const char *key, const GPtrArray *findings);
