#include "base/backoff.h"
#include "support.h"

#define START (60 * USEC_PER_MINUTE)

/* Tries again as soon as it may, and returns the wait that follows. */
static uint64_t attempt_at_once(Backoff *backoff) {
    uint64_t now = MAX(backoff->not_before, START);

    g_assert_true(backoff_allows(backoff, now));
    backoff_note_attempt(backoff, now);
    return backoff->not_before - now;
}

static void test_waits_double_up_to_a_ceiling(void) {
    static const uint64_t seconds[] = {0, 0, 0, 0, 2, 4, 8, 16, 32, 64, 128, 256};
    Backoff backoff = {0};

    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++)
        g_assert_cmpuint(attempt_at_once(&backoff), ==, seconds[i] * USEC_PER_SEC);
    for (int i = 0; i < 100; i++)
        g_assert_cmpuint(attempt_at_once(&backoff), ==, 5 * USEC_PER_MINUTE);
    g_assert_false(backoff_allows(&backoff, backoff.not_before - 1));
}

static void test_quiet_time_ends_the_fight(void) {
    Backoff backoff = {0};
    for (int i = 0; i < 20; i++)
        attempt_at_once(&backoff);

    uint64_t later = backoff.not_before + 2 * USEC_PER_MINUTE;
    backoff_note_attempt(&backoff, later);
    g_assert_true(backoff_allows(&backoff, later));
}

static void test_failure_waits_from_the_first_time(void) {
    Backoff backoff = {0};

    backoff_note_failure(&backoff, START);
    g_assert_cmpuint(backoff.not_before, ==, START + 2 * USEC_PER_SEC);
    backoff_note_failure(&backoff, backoff.not_before);
    g_assert_cmpuint(backoff.not_before, ==, START + 6 * USEC_PER_SEC);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/backoff/waits-double-up-to-a-ceiling", test_waits_double_up_to_a_ceiling);
    g_test_add_func("/backoff/quiet-time-ends-the-fight", test_quiet_time_ends_the_fight);
    g_test_add_func("/backoff/failure-waits-from-the-first-time", test_failure_waits_from_the_first_time);
    return g_test_run();
}
