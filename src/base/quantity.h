#pragma once

/* Numbers as people type them. Nothing here depends on the locale, and nothing is clamped. */

#include <sys/types.h>

#include "base/basics.h"

/* The error for a value that is well formed, and most likely a slip. In a file, only that value is skipped. */
#define UNSAFE_VALUE (-EDOM)

/* What K, M and G count in. Ki, Mi and Gi are always 1024s. */
typedef enum SizeBase {
    SIZE_DECIMAL = 1000,
    SIZE_BINARY = 1024,
} SizeBase;

int parse_count(const char *text, uint64_t *ret, char **error);
int parse_size(const char *text, SizeBase base, uint64_t *ret, char **error);

/* A size in 1000s that may end in "/s". "Mb" could mean bits, and is an UNSAFE_VALUE. */
int parse_bandwidth(const char *text, uint64_t *ret, char **error);

/* A count in 1000s that may end in "IOPS" or "/s". */
int parse_iops(const char *text, uint64_t *ret, char **error);

/* In hundredths of a percent. The % sign is optional. */
int parse_percent(const char *text, uint64_t *ret, char **error);

/* In microseconds, from terms such as "1h 30min". A bare number counts in bare_unit. */
int parse_timespan(const char *text, uint64_t bare_unit, uint64_t *ret, char **error);

int parse_boolean(const char *text, bool *ret, char **error);

/* Exact, and read back by the parsers. */
char *format_number(uint64_t number);
char *format_percent(uint64_t hundredths);
char *format_timespan(uint64_t usec);
/* In whole seconds, or in whole minutes if it is long. */
char *format_rough_timespan(uint64_t usec);

/* Rounded, for people. */
char *format_size(uint64_t bytes, SizeBase base);
/* The one spelling of bytes a second, as in "9.9 MB/s". */
char *format_rate(double bytes);

uint64_t percent_of(uint64_t whole, uint64_t hundredths);

static inline uint64_t add_saturating(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* Reads the MAJOR:MINOR at the start of a line, and returns what follows, or NULL. */
const char *parse_device_number(const char *line, dev_t *ret);
