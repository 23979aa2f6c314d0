/* Replays what the daemon has seen in guests. docs/testing.md tells how a trace is recorded. */

#include <math.h>

#include "base/text.h"
#include "simulated-daemon.h"
#include "support.h"

static const struct Trace {
    const char *name;
    unsigned holds;
    /* What the steady ceiling lets through in the end, in bytes or in requests a second. */
    double least, most;
} traces[] = {
    {"writer-on-a-volume", 1, 105e6, 125e6},
    {"random-reads-on-a-hard-disk", 1, 95, 115},
    {"many-requests-at-once"},
    {"small-files-on-a-volume-with-room"},
};

typedef struct Replay {
    Ceiling ceiling;
    GPtrArray *users;
    double queued, held; /* when each first happened */
    double allowed;
    Retreat retreat;
} Replay;

static void take_sample(Replay *replay, Stretch observation, double now) {
    Ceiling *ceiling = &replay->ceiling;

    ceiling_observe(ceiling, observation, now);
    replay->retreat = MAX(replay->retreat, ceiling->retreat);
    if (ceiling->state == CEILING_OFF) {
        replay->queued = ceiling->holds == 0 ? ceiling->queued_since : replay->queued;
        return;
    }

    CostModel model = ceiling_model(ceiling, HUNDRED_PERCENT);
    replay->held = fmin(replay->held, now);
    if (ceiling->state == CEILING_HOLD && ceiling->hold.step == 0)
        replay->allowed = (double)(prices_go_by_bytes(ceiling->hold.prices) ? model.wbps : model.rrandiops);
    g_assert_cmpstr(ceiling->harm.victim->unit, ==, "test-database.service");
}

static void take_line(Replay *replay, const char *line) {
    g_auto(GStrv) words = text_split(line, " ");
    double n[11] = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(n) && words[i + 1]; i++)
        n[i] = g_ascii_strtod(words[i + 1], NULL);

    Traffic traffic = {n[1], {n[2], n[3], n[4]}, {n[5], n[6], n[7]}, .busy = n[8], .in_flight = n[9]};
    if (streq(words[0], "sample"))
        take_sample(replay, (Stretch){traffic, n[10]}, n[0]);
    else if (streq(words[0], "user")) {
        const char *unit = g_intern_string(words[11]);
        DiskUser user = {unit, unit, {n[0], n[1]}, n[2], n[3], n[4], n[5], n[6] > 0, n[7] > 0, n[8] > 0, (Rank)n[9]};
        g_ptr_array_add(replay->users, g_memdup2(&user, sizeof user));
    } else {
        harm_count(&replay->ceiling.harm, replay->users, traffic, n[0]);
        g_ptr_array_set_size(replay->users, 0);
    }
}

static void test_trace(const void *data) {
    const struct Trace *trace = data;
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "traces", trace->name, NULL), *text = NULL;
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {simulated_ceiling(), users, .held = INFINITY};

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = text_split(text, "\n");
    FOREACH_STRING (line, lines)
        take_line(&replay, line);

    g_assert_cmpuint(replay.ceiling.holds, ==, trace->holds);
    g_assert_cmpint(replay.retreat, ==, RETREAT_NONE);
    g_assert_cmpfloat(replay.allowed, >=, trace->least);
    g_assert_cmpfloat(replay.allowed, <=, trace->most);
    if (trace->holds > 0)
        g_assert_cmpfloat(replay.held - replay.queued, <=, 2.5);
    ceiling_clear(&replay.ceiling);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/traces", traces, test_trace);
    return g_test_run();
}
