#include "base/log.h"

#include <stdio.h>
#include <sys/stat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/text.h"

static bool to_journal;
static int max_priority = LOG_INFO;

void log_open(void) {
    struct stat stream;

    if (fstat(STDERR_FILENO, &stream) == 0) {
        g_autofree char *identity = g_strdup_printf("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
        to_journal = streq(g_getenv("JOURNAL_STREAM"), identity);
    }
    if (!isempty(g_getenv("SLICED_DEBUG")))
        max_priority = LOG_DEBUG;
}

bool log_is_journal(void) {
    return to_journal;
}

static GString *errors;

void log_copy_errors_to(GString *text) {
    errors = text;
}

static int send_to_journal(int priority, const char *message_id, const char *subject, const char *message) {
    g_autoptr(GPtrArray) fields = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(fields, g_strconcat("MESSAGE=", message, NULL));
    g_ptr_array_add(fields, g_strdup_printf("PRIORITY=%d", priority));
    if (message_id)
        g_ptr_array_add(fields, g_strconcat("MESSAGE_ID=", message_id, NULL));
    if (!isempty(subject)) {
        g_autofree char *printable = text_printable(subject);
        g_ptr_array_add(fields, g_strconcat("SLICED_SUBJECT=", printable, NULL));
    }

    struct iovec vector[4];
    FOREACH (char, field, fields)
        vector[field_index] = (struct iovec){.iov_base = field, .iov_len = strlen(field)};
    return sd_journal_sendv(vector, (int)fields->len);
}

void log_event(int priority, const char *message_id, const char *subject, const char *format, ...) {
    if (priority > max_priority)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);

    g_autofree char *message = text_printable(raw);
    if (errors && priority <= LOG_ERR)
        g_string_append_printf(errors, "%s%s", errors->len > 0 ? "\n" : "", message);
    if (to_journal && send_to_journal(priority, message_id, subject, message) >= 0)
        return;
    fflush(stdout); /* keeps the order when both lead to one pipe */
    fprintf(stderr, "%s\n", message);
}
