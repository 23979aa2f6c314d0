#include "cli/measure/progress.h"

#include <stdio.h>

#include "base/log.h"

static char *step;
static uint64_t started;
static bool line_is_open;

static void erase_line(void) {
    if (line_is_open)
        fputs("\r\033[K", stderr);
    line_is_open = false;
}

double progress_seconds(void) {
    return started > 0 ? (double)(now_monotonic() - started) / USEC_PER_SEC : 0;
}

void progress_begin(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    replace_string(&step, g_strdup_vprintf(_(format), arguments));
    va_end(arguments);
    if (started == 0)
        started = now_monotonic();
    progress_show("...");
}

G_GNUC_PRINTF(1, 0) static void print_step(const char *format, va_list arguments) {
    erase_line();
    fprintf(stderr, "[%3.0f s] %s: ", progress_seconds(), step ? step : "");
    vfprintf(stderr, _(format), arguments);
}

void progress_show(const char *format, ...) {
    va_list arguments;
    if (!isatty(STDERR_FILENO) || streq(g_getenv("TERM"), "dumb"))
        return;

    va_start(arguments, format);
    print_step(format, arguments);
    va_end(arguments);
    line_is_open = true;
}

void progress_end(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    print_step(format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
}

void progress_complain(const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);
    erase_line();
    log_error("%s", message);
}
