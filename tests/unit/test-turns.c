/* When a culprit with OnPressure=freeze is frozen and thawed, played a second at a time. */

#include "control/turns.h"
#include "support.h"

/* The victim's stall and its work in a second. It has 0.9 and 10 while the culprit runs. */
static const struct Play {
    double stall, work;
    const char *expected; /* how many seconds the culprit runs and is frozen in turn, with "!" for giving up */
} plays[] = {
    /* The pauses grow while the harm returns, and the turns stay. */
    {0.1, 100, "11 5 5 10 5 20 5 30 5 30"},
    /* A queue that takes long to drain does not keep the culprit frozen for good. */
    {0.9, 0, "11 30 5 30 5 30 5"},
    /* The victim neither waits for the resource nor works, so it waits for the culprit. */
    {0, 0, "11 3! 60 3!"},
};

static void test_play(const void *row) {
    const struct Play *play = row;
    g_autoptr(GString) story = g_string_new(NULL);
    Health victim = {1000};
    Turns turns = {0};
    bool frozen = false;

    for (unsigned second = 1, changed = 0; second <= 130; second++) {
        victim = (Health){victim.seconds + 1, victim.stalled + (frozen ? play->stall : 0.9),
                          victim.work + (frozen ? play->work : 10)};
        Turn turn = frozen ? turns_judge(&turns, victim) : TURN_STAY_FROZEN;
        if (frozen ? turn == TURN_STAY_FROZEN : !turns_note_harm(&turns, victim, 1))
            continue;
        if (!frozen)
            turns_note_freeze(&turns, victim);
        g_string_append_printf(story, "%s%u%s", changed ? " " : "", second - changed, turn == TURN_GIVE_UP ? "!" : "");
        frozen = !frozen;
        changed = second;
    }
    g_assert_cmpstr(story->str, ==, play->expected);
}

static void test_short_bouts_do_not_add_up(void) {
    Turns turns = {0};

    for (unsigned second = 0; second < 600; second++)
        if (second % 20 < 8)
            g_assert_false(turns_note_harm(&turns, (Health){1000 + second}, 1));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/turns/play", plays, test_play);
    g_test_add_func("/turns/short-bouts", test_short_bouts_do_not_add_up);
    return g_test_run();
}
