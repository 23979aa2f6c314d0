#include "base/log.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/text.h"

static bool to_journal;
static int max_priority = LOG_INFO;

bool fd_is_journal(int fd) {
    struct stat stream;
    if (fstat(fd, &stream) < 0)
        return false;

    g_autofree char *identity = g_strdup_printf("%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return streq(g_getenv("JOURNAL_STREAM"), identity);
}

void log_open(void) {
    to_journal = fd_is_journal(STDERR_FILENO);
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

/* sd_journal_send() would wait for a journal that is stuck on its disk. The fields hold no line ends, so the journal's
 * protocol is a line for each. */
static int send_to_journal(int priority, const char *message_id, const char *subject, const char *fields,
                           const char *message) {
    static const struct sockaddr_un journal = {AF_UNIX, "/run/systemd/journal/socket"};
    g_autoptr(GString) entry = g_string_new(NULL);

    g_string_printf(entry, "MESSAGE=%s\nPRIORITY=%d\nSYSLOG_IDENTIFIER=%s\n", message, priority,
                    program_invocation_short_name);
    if (message_id)
        g_string_append_printf(entry, "MESSAGE_ID=%s\n", message_id);
    if (!isempty(subject)) {
        g_autofree char *printable = text_printable(subject);
        g_string_append_printf(entry, "SLICED_SUBJECT=%s\n", printable);
    }

    if (fields)
        g_string_append(entry, fields);

    auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || sendto(fd, entry->str, entry->len, 0, (const struct sockaddr *)&journal, sizeof journal) < 0)
        return negative_errno();
    return 0;
}

/* Other services can fill the journal's socket, but stderr has a buffer of its own. If that is full too, the line is
 * lost. */
static void send_to_stream(int priority, const char *message) {
    g_autofree char *line = g_strdup_printf("<%d>%s\n", priority, message);

    send(STDERR_FILENO, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void log_event(int priority, const char *message_id, const char *subject, const char *format, ...) {
    if (priority > max_priority)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);

    log_with_fields(priority, message_id, subject, NULL, raw);
}

void log_with_fields(int priority, const char *message_id, const char *subject, const char *fields, const char *text) {
    g_autofree char *message = text_printable(text);
    if (errors && priority <= LOG_ERR)
        g_string_append_printf(errors, "%s%s", errors->len > 0 ? "\n" : "", message);
    if (to_journal) {
        if (send_to_journal(priority, message_id, subject, fields, message) < 0)
            send_to_stream(priority, message);
        return;
    }
    fflush(stdout); /* keeps the order when both lead to one pipe */
    fprintf(stderr, "%s\n", message);
}
