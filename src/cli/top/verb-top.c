#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/log.h"
#include "base/quantity.h"
#include "cli/json.h"
#include "cli/table.h"
#include "cli/top/layout.h"
#include "cli/top/report.h"
#include "cli/top/screen.h"
#include "cli/verbs.h"

#define SHORTEST_DELAY (100 * USEC_PER_MSEC)
#define LONGEST_DELAY USEC_PER_HOUR
#define PIPE_WIDTH 120

typedef struct Settings {
    bool batch;
    Order order;
    uint64_t delay, iterations;
} Settings;

static bool parse_settings(const Invocation *invocation, Settings *ret) {
    g_autofree char *error = NULL;
    bool batch = invocation->batch || invocation->json || !isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO) ||
                 streq(g_getenv("TERM"), "dumb");

    *ret = (Settings){batch, ORDER_TIME, USEC_PER_SEC, batch ? 1 : 0};
    while (invocation->sort && ret->order < N_ORDERS && !strcaseeq(invocation->sort, order_names[ret->order]))
        ret->order++;
    if (ret->order == N_ORDERS)
        log_error("--sort takes time, iops, bytes, memory, pressure or name.");
    else if (invocation->delay && parse_timespan(invocation->delay, USEC_PER_SEC, &ret->delay, &error) < 0)
        log_error("--delay: %s", error);
    else if (ret->delay < SHORTEST_DELAY || ret->delay > LONGEST_DELAY)
        log_error("--delay must be from 100ms to 1h.");
    else if (invocation->iterations && parse_count(invocation->iterations, &ret->iterations, &error) < 0)
        log_error("--iterations: %s", error);
    else
        return true;
    return false;
}

static void print_json(const Watch *watch) {
    g_autoptr(GVariant) value = frame_report(&watch->inventory, watch->frame, watch->activity, watch->holds);
    json_print(value);
}

static void print_text(const Watch *watch, Order order) {
    struct winsize size;
    unsigned width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ? PIPE_WIDTH : size.ws_col;
    g_autoptr(GPtrArray) lines = layout(watch, order, width, UINT_MAX);

    paragraph();
    FOREACH (const StyledLine, line, lines)
        puts(line->text);
}

int verb_top(const Invocation *invocation) {
    g_auto(Watch) watch = {0};
    Settings settings;

    if (!parse_settings(invocation, &settings))
        return EXIT_USAGE;
    if (!watch_start(&watch, invocation->arguments[0]))
        return EXIT_FAILURE;
    if (!settings.batch) {
        if (screen_run(&watch, settings.order, settings.delay, settings.iterations))
            return EXIT_SUCCESS;
        log_error("The terminal's type is unknown. Set TERM, or use --batch.");
        return EXIT_FAILURE;
    }

    for (uint64_t done = 0; (settings.iterations == 0 || done < settings.iterations) && fflush(stdout) == 0; done++) {
        g_usleep(settings.delay);
        watch_update(&watch);
        if (invocation->json)
            print_json(&watch);
        else
            print_text(&watch, settings.order);
    }
    return EXIT_SUCCESS;
}
