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
    {"writer-on-a-volume", 1, 35e6, 40e6},
    {"random-reads-on-a-volume", 1, 255, 290},
    {"many-requests-at-once"},
    {"lone-jobs-in-turn"},
};

typedef struct Replay {
    Guard guard;
    GPtrArray *users;
    double saturated, held; /* when each first happened */
    double allowed;
    Retreat retreat;
} Replay;

static void take_sample(Replay *replay, const double *n) {
    Guard *guard = &replay->guard;
    Traffic traffic = {n[1], {n[2], n[3], n[4]}, {n[5], n[6], n[7]}, .busy = n[8], .in_flight = n[9]};

    guard_observe(guard, &(Observation){n[0], traffic, n[10]});
    replay->retreat = MAX(replay->retreat, guard->retreat);
    if (!guard->holding) {
        replay->saturated = guard->holds == 0 ? guard->saturated_since : replay->saturated;
        return;
    }

    CostModel model = hold_ceiling(&guard->hold, HUNDRED_PERCENT).model;
    replay->held = fmin(replay->held, n[0]);
    if (guard->hold.phase == PHASE_STEADY)
        replay->allowed = (double)(prices_go_by_bytes(guard->hold.prices) ? model.wbps : model.wrandiops);
    g_assert_cmpstr(guard->contention.victim->unit, ==, "test-database.service");
}

static void take_line(Replay *replay, const char *line) {
    g_auto(GStrv) words = text_split(line, " ");
    double n[11] = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(n) && words[i + 1]; i++)
        n[i] = g_ascii_strtod(words[i + 1], NULL);

    if (streq(words[0], "sample"))
        take_sample(replay, n);
    else if (streq(words[0], "user")) {
        const char *unit = g_intern_string(words[10]);
        g_ptr_array_add(replay->users, g_memdup2(&(DiskUser){unit,
                                                             unit,
                                                             {n[0], n[1]},
                                                             n[2],
                                                             n[3],
                                                             n[4],
                                                             n[5],
                                                             .has_ended = n[6] > 0,
                                                             .yields = n[7] > 0,
                                                             .is_swapped = n[8] > 0},
                                                 sizeof(DiskUser)));
    } else {
        guard_count(&replay->guard, replay->users, n[0]);
        g_ptr_array_set_size(replay->users, 0);
    }
}

static void test_trace(const void *data) {
    const struct Trace *trace = data;
    g_autofree char *path = g_test_build_filename(G_TEST_DIST, "traces", trace->name, NULL), *text = NULL;
    g_autoptr(GPtrArray) users = g_ptr_array_new_with_free_func(g_free);
    Replay replay = {simulated_guard(), users, .held = INFINITY};

    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_auto(GStrv) lines = text_split(text, "\n");
    FOREACH_STRING (line, lines)
        take_line(&replay, line);

    g_assert_cmpuint(replay.guard.holds, ==, trace->holds);
    g_assert_cmpint(replay.retreat, ==, RETREAT_NONE);
    g_assert_cmpfloat(replay.allowed, >=, trace->least);
    g_assert_cmpfloat(replay.allowed, <=, trace->most);
    if (trace->holds > 0)
        g_assert_cmpfloat(replay.held - replay.saturated, <=, 2.5);
    guard_clear(&replay.guard);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/traces", traces, test_trace);
    return g_test_run();
}
