#pragma once

#include <syslog.h>

#include "base/basics.h"

/* Each has an entry in data/sliced.catalog. */
#define MESSAGE_POLICY_CHANGED "6f0e2b7c41d94a0b8c53a1e7d2f4b901"
#define MESSAGE_CONFIG_INVALID "b3a85d1e9c7f4e62a04d6c28f1e97a52"
#define MESSAGE_DEGRADED "1d74c9a0e5b34f8d9b26e8c3a7f05d13"
#define MESSAGE_DISK_CONFIGURED "84c2f6d3a1e045b7bd19f7a05c3e6824"
#define MESSAGE_DISK_TUNED "3e7b90c5d2f14a68a5c1f04b8d6e2973"
#define MESSAGE_DISK_HELD "9b41d7e2c05a4f83a6e1c8d35f720b94"
#define MESSAGE_CPUS_SHARED "5d2c8e71a49b4f03b6e7c1a08f3d9254"
#define MESSAGE_NOT_ENFORCED "e9517ab6c08d4c31a7f2d4b9630c1e75"
#define MESSAGE_OVERRIDDEN "2ab8e04f7d6c49e3851c0b5fa9d37c46"
#define MESSAGE_DRIFT_REPAIRED "c6d31f8920ab4775be64a3d1e8f2b097"
#define MESSAGE_RELEASED "57f9b2c4e3a1406d92e8d7160bc4fa38"
#define MESSAGE_INCIDENT_BEGAN "4c1f7e92b6a34d58a0e3f5c7918d2b64"
#define MESSAGE_INCIDENT_ENDED "d85a30c6f1e7492bb74c6e09a3f2158d"
#define MESSAGE_ON_PRESSURE "70be5c19d3a84f26b1d8e4a6c92f035b"
#define MESSAGE_FINDING "a04e6d5b8f2c4b19837a95e2c1d0f6b9"

/* Logs to the journal if stderr leads there, otherwise to stderr. $SLICED_DEBUG adds debug messages. */
void log_open(void);
bool log_is_journal(void);
bool fd_is_journal(int fd);

/* From then on, the messages of errors are also appended to this text, a line each. */
void log_copy_errors_to(GString *text);

/* The ID and the subject (a target or disk, for the field SLICED_SUBJECT) may be NULL. */
void log_event(int priority, const char *message_id, const char *subject, const char *format, ...) G_GNUC_PRINTF(4, 5);

/* The fields are printable lines of NAME=VALUE, or NULL. */
void log_with_fields(int priority, const char *message_id, const char *subject, const char *fields, const char *text);

#define log_debug(...) log_event(LOG_DEBUG, NULL, NULL, __VA_ARGS__)
#define log_info(...) log_event(LOG_INFO, NULL, NULL, __VA_ARGS__)
#define log_warning(...) log_event(LOG_WARNING, NULL, NULL, __VA_ARGS__)
#define log_error(...) log_event(LOG_ERR, NULL, NULL, __VA_ARGS__)
