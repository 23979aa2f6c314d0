/* From sightings to incidents, and what is read from the kernel's log and from the command line for them. */

#include <math.h>
#include <time.h>

#include "base/dict.h"
#include "base/moment.h"
#include "monitor/incident-text.h"
#include "monitor/kills.h"
#include "monitor/ledger.h"
#include "support.h"

#define FRAME 2.0

typedef struct Book {
    Ledger *ledger;
    GPtrArray *ended;
    uint64_t begun;
    double now;
    GVariant *programs;
    unsigned surveys;
} Book;

static uint64_t number(void *book) {
    return ++((Book *)book)->begun;
}

static void ignore(void *book, const Incident *incident) {
}

static void on_ended(void *book, const Incident *incident) {
    g_ptr_array_add(((Book *)book)->ended, incident_to_dict(incident, true));
}

static void survey(void *book, const char *cgroup, Measure measure) {
    ((Book *)book)->surveys++;
    ledger_note_programs(((Book *)book)->ledger, cgroup, measure, ((Book *)book)->programs, ((Book *)book)->now);
}

static void set_programs(Book *book, const char *text) {
    g_clear_pointer(&book->programs, g_variant_unref);
    book->programs = g_variant_parse(G_VARIANT_TYPE("a(ssd)"), text, NULL, NULL, NULL);
}

static void open_book(Book *book, const void *data) {
    *book = (Book){ledger_new((LedgerCallbacks){number, ignore, ignore, on_ended, survey}, book), dict_list_new()};
    set_programs(book, "[('tar', 'root', 3e7), ('cron', 'root', 1e6)]");
}

static void close_book(Book *book, const void *data) {
    ledger_free(book->ledger);
    g_ptr_array_unref(book->ended);
    g_variant_unref(book->programs);
}

static Sighting flood_by(const char *culprit) {
    return (Sighting){
        RESOURCE_IO, CAUSE_DISK_HOG, "sda", RESPONSE_NO_CEILING, {"db", "/db"}, {{culprit, "/culprit", 0.95, 4e7}}, 0.9,
        NAN,         FRAME};
}

/* NULL is a quiet time. */
static void pass(Book *book, const Sighting *sighting, double seconds) {
    for (unsigned frames = (unsigned)(seconds / FRAME); frames > 0; frames--) {
        book->now += FRAME;
        if (sighting)
            ledger_note(book->ledger, sighting, book->now, (uint64_t)((1000 + book->now) * USEC_PER_SEC));
        ledger_expire(book->ledger, book->now);
    }
}

static void assert_story(Book *book, const char *expected) {
    ledger_expire(book->ledger, INFINITY);
    g_assert_cmpuint(book->ended->len, ==, 1);

    g_autofree char *text = incident_describe(book->ended->pdata[0]);
    g_assert_cmpstr(text, ==, expected);
}

static void test_a_moment_is_no_incident(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    for (int i = 0; i < 5; i++) {
        pass(book, &flood, FRAME);
        pass(book, NULL, 20);
    }
    g_assert_cmpuint(book->begun, ==, 0);
}

static void test_a_pause_does_not_split_one(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    pass(book, &flood, 10);
    pass(book, NULL, 4);
    pass(book, &flood, 10);
    pass(book, NULL, 20);
    g_assert_cmpuint(book->ended->len, ==, 1);
    g_assert_cmpuint(dict_number(book->ended->pdata[0], "start"), ==, 1000 * USEC_PER_SEC);
    g_assert_cmpuint(dict_number(book->ended->pdata[0], "end"), ==, 1024 * USEC_PER_SEC);
}

static void test_the_next_culprit_has_its_own(Book *book, const void *data) {
    Sighting first = flood_by("backup"), second = flood_by("scan");

    pass(book, &first, 10);
    pass(book, NULL, 4);
    pass(book, &second, 10);
    pass(book, NULL, 20);
    g_assert_cmpuint(book->ended->len, ==, 2);
    g_assert_cmpstr(dict_string(book->ended->pdata[1], "culprit"), ==, "scan");
}

static void test_before_and_after_a_ceiling(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    pass(book, &flood, 4);
    flood.response = RESPONSE_HELD;
    pass(book, &flood, 6);
    flood.stall = 0.1;
    pass(book, &flood, 8 * 3600);
    assert_story(
        book,
        "db waited for sda 90% of the time, while backup (tar, user root) did 95% of the disk's work, at 40 MB/s. "
        "sliced held it back, and the wait was then 10%.");

    g_autoptr(GVariant) trace = g_variant_lookup_value(book->ended->pdata[0], "victim-trace", NULL);
    g_assert_cmpuint(g_variant_n_children(trace), <=, TRACE_POINTS);
    g_assert_cmpuint(g_variant_n_children(trace), >=, TRACE_POINTS / 2);
}

static void test_discards_have_no_rate(Book *book, const void *data) {
    Sighting trim = flood_by("fstrim");

    trim.response = RESPONSE_DISCARDS;
    pass(book, &trim, 10);
    assert_story(book, "db waited for sda 90% of the time, while fstrim (tar, user root) did 95% of the disk's work. "
                       "No ceiling holds discards back.");
}

typedef struct Effect {
    Response response;
    double stall, stall_after, requests, requests_after;
    const char *outcome, *told;
} Effect;

static const Effect effects[] = {
    {RESPONSE_HELD, 0.5, 0.48, 9, 10, "no-help", "held it back, which did not help: the wait was then 48%."},
    {RESPONSE_HELD, 0.9, 0.96, 9, 9, "no-help", "held it back, which did not help: the wait was then 96%."},
    {RESPONSE_HELD, 1, 0.98, 0, 4, "no-help", "which did not help"},
    {RESPONSE_HELD, 0.9, 0.6, 9, 12, "partly", "which helped in part: the wait was then 60%."},
    {RESPONSE_HELD, 0.98, 0.9, 9, 80, "partly", "90%. The victim's requests went from 9 to 80 a second."},
    {RESPONSE_HELD, 0, 0, 9, 80, "helped", "held it back. The victim's requests went from 9 to 80 a second."},
    {RESPONSE_HELD, 0, 0, 9, 9, "unclear", "held it back. The victim's requests went from 9 to 9 a second."},
    {RESPONSE_SHELTERED, 0.5, 0.48, NAN, NAN, "no-help", "memory, which did not help: the wait was then 48%."},
    {RESPONSE_SHELTERED, 0, 0.4, NAN, NAN, "no-help", "memory, which did not help: the wait was then 40%."},
    {RESPONSE_SHELTERED, 0.02, 0.02, NAN, NAN, "unclear", "memory, and the wait was then 2%."},
    {RESPONSE_FROZEN, 0.5, 0.48, NAN, NAN, "no-help", "turns, which did not help: the wait was then 48%."},
    {RESPONSE_KILLED, 0.5, 0.48, NAN, NAN, "no-help", "killed it, which did not help: the wait was then 48%."},
    {RESPONSE_THAWED, 0.5, 0, NAN, NAN, "no-help", "paused it, which did not help"},
    {RESPONSE_STOOD_BACK, 0.5, 0.5, 9, 9, "no-help", "tried a ceiling, which did not help."},
    {RESPONSE_NO_CEILING, 0.5, 0.1, 9, 80, "", "saw no queue"},
};

static void assert_outcome(Book *book, const char *outcome, const char *told) {
    ledger_expire(book->ledger, INFINITY);

    g_autofree char *text = incident_describe(book->ended->pdata[0]);
    assert_contains(text, told);
    g_assert_cmpstr(dict_string(book->ended->pdata[0], "outcome"), ==, outcome);
}

static void test_effect(const void *data) {
    const Effect *effect = data;
    Sighting flood = flood_by("backup");
    Book book;

    open_book(&book, NULL);
    flood.stall = effect->stall;
    flood.requests = effect->requests;
    pass(&book, &flood, 4);
    flood.response = effect->response;
    pass(&book, &flood, 6);
    flood.stall = effect->stall_after;
    flood.requests = effect->requests_after;
    pass(&book, &flood, 60);
    assert_outcome(&book, effect->outcome, effect->told);
    close_book(&book, NULL);
}

static void test_a_freeze_is_not_judged_by_the_ceiling_before_it(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    flood.response = RESPONSE_HELD;
    pass(book, &flood, 600);
    flood.response = RESPONSE_FROZEN;
    flood.stall = 0.1;
    pass(book, &flood, 20);
    assert_outcome(book, "helped", "turns, and the wait was then 10%.");
}

static void test_a_kill_that_ends_the_wait_has_helped(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    flood.response = RESPONSE_HELD;
    pass(book, &flood, 20);
    flood.response = RESPONSE_KILLED;
    pass(book, &flood, 4);
    assert_outcome(book, "helped", "sliced killed it.");
}

static void test_the_program_that_did_most_is_named(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    pass(book, &flood, 4);
    set_programs(book, "[('rsync', 'alice', 3e7)]");
    pass(book, &flood, 3600);
    set_programs(book, "[('rm', 'alice', 3e7)]");
    pass(book, &flood, 120);
    assert_outcome(book, "", "backup (rsync, user alice)");
    g_assert_cmpuint(book->surveys, <, 100);
}

static void test_a_bystander_is_not_named(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    set_programs(book, "[('sshd', 'root', 4096.0)]");
    pass(book, &flood, 60);
    assert_outcome(book, "", "while backup did");
}

static void test_weak_evidence_names_nobody(Book *book, const void *data) {
    Sighting glimpse = flood_by("backup"), unclear = flood_by(NULL);

    unclear.cause = CAUSE_UNCLEAR;
    pass(book, &glimpse, FRAME);
    pass(book, &unclear, 60);
    assert_story(book, "db waited for sda 90% of the time. The evidence does not point to any one unit. "
                       "sliced saw no queue that a ceiling would have ended.");
}

static void test_a_limit_that_binds_all_day_makes_two(Book *book, const void *data) {
    Sighting capped = flood_by("db");

    capped.cause = CAUSE_OWN_CAP;
    for (int minute = 0; minute < 1000; minute++) {
        pass(book, &capped, 10);
        pass(book, NULL, 50);
    }
    g_assert_cmpuint(book->begun, ==, 2);
}

static void test_units_at_their_limits_hide_no_flood(Book *book, const void *data) {
    Sighting limited = {RESOURCE_MEMORY, CAUSE_OWN_LIMIT, .seconds = FRAME}, flood = flood_by("backup");

    for (int i = 0; i < 100; i++) {
        g_autofree char *name = i == 9 ? g_strdup("db") : g_strdup_printf("unit%d", i);
        limited.victim = limited.culprits[0] = (Party){name, ""};
        ledger_note(book->ledger, &limited, book->now, 1000 * USEC_PER_SEC);
    }
    pass(book, &flood, 4);
    g_assert_cmpuint(ledger_find(book->ledger, RESOURCE_IO, "db")->id, ==, 1);
}

static void test_a_deadline_that_is_no_longer_sound_is_dropped(Book *book, const void *data) {
    Sighting growth = flood_by("backup");

    growth.resource = RESOURCE_MEMORY;
    growth.cause = CAUSE_GROWTH;
    growth.seconds_left = 60;
    pass(book, &growth, 10);
    g_assert_cmpuint(ledger_find(book->ledger, RESOURCE_MEMORY, "db")->exhaustion_usec, >, 0);
    growth.seconds_left = INFINITY;
    pass(book, &growth, FRAME);
    g_assert_cmpuint(ledger_find(book->ledger, RESOURCE_MEMORY, "db")->exhaustion_usec, ==, 0);
}

static void test_a_victim_of_a_leak_is_not_blamed_for_swapping(Book *book, const void *data) {
    Sighting growth = flood_by("backup"), swapping = flood_by("db");

    growth.resource = RESOURCE_MEMORY;
    growth.cause = CAUSE_GROWTH;
    swapping.cause = CAUSE_SWAP;
    swapping.victim = (Party){"journal", ""};
    pass(book, &growth, 4);
    pass(book, &swapping, 4);
    g_assert_null(ledger_find(book->ledger, RESOURCE_IO, "journal"));
}

static const TextCase kill_messages[] = {
    {"oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/u/a,task_memcg=/db.service/x,task_memcg=/u/a,task_memcg=/"
     "db.service/x,task=sh,pid=7,uid=1000",
     "('', '', '', '')"},
    {"oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg=/a.slice,task_memcg=/"
     "a.slice/b.service,task=java,pid=7,uid=0",
     "('/a.slice/b.service', '/a.slice', 'java', '0')"},
    {"oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,mems_allowed=0-1,global_oom,task_memcg=/"
     "b.service,task=a,pid=1,uid=0,pid=7,uid=0",
     "('/b.service', '', 'a,pid=1,uid=0', '0')"},
    {"Out of memory: Killed process 7 (java)", NULL},
};

static void test_kill(const void *data) {
    const TextCase *row = data;
    g_autoptr(GVariant) kill = kill_parse(row->input);
    g_autofree char *text = kill ? g_variant_print(kill, false) : NULL;

    g_assert_cmpstr(text, ==, row->expected);
}

/* Now is noon on the day on which the clocks went forward. */
static const TextCase moments[] = {
    {"now", "03-31 12:00:00"},
    {"03:00", "03-31 03:00:00"},
    {"today", "03-31 00:00:00"},
    {"Yesterday 22:30", "03-30 22:30:00"},
    {"tomorrow", "04-01 00:00:00"},
    {"-12h", "03-30 23:00:00"},
    {"1h 30min ago", "03-31 10:30:00"},
    {"2024-02-29", "02-29 00:00:00"},
    {"Thu 2024-02-29 01:02:03", "02-29 01:02:03"},
    {"2024-02-29T01:02:03Z", "02-29 02:02:03"},
    {"08:00 UTC", "03-31 10:00:00"},
    {"@1711879201", "03-31 12:00:01"},
    {"", NULL},
    {"2023-02-29", NULL},
    {"24:30", NULL},
    {"3 o'clock", NULL},
    {"todayish", NULL},
    {"-", NULL},
};

static void test_moment(const void *data) {
    const TextCase *row = data;
    g_autofree char *error = NULL, *text = NULL;
    uint64_t usec;

    if (moment_parse(row->input, 1711879200 * USEC_PER_SEC, &usec, &error) >= 0)
        text = moment_format(usec, "%m-%d %H:%M:%S");
    g_assert_cmpstr(text, ==, row->expected);
}

#define add_story(name, test) g_test_add("/ledger/" name, Book, NULL, open_book, test, close_book)

int main(int argc, char **argv) {
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    test_init(&argc, &argv);
    add_story("moment", test_a_moment_is_no_incident);
    add_story("pause", test_a_pause_does_not_split_one);
    add_story("next-culprit", test_the_next_culprit_has_its_own);
    add_story("ceiling", test_before_and_after_a_ceiling);
    add_story("discards", test_discards_have_no_rate);
    add_table("/ledger/effect", effects, test_effect);
    add_story("freeze-after-ceiling", test_a_freeze_is_not_judged_by_the_ceiling_before_it);
    add_story("kill-after-ceiling", test_a_kill_that_ends_the_wait_has_helped);
    add_story("program", test_the_program_that_did_most_is_named);
    add_story("bystander", test_a_bystander_is_not_named);
    add_story("weak", test_weak_evidence_names_nobody);
    add_story("chronic", test_a_limit_that_binds_all_day_makes_two);
    add_story("crowded", test_units_at_their_limits_hide_no_flood);
    add_story("swapped", test_a_victim_of_a_leak_is_not_blamed_for_swapping);
    add_story("deadline", test_a_deadline_that_is_no_longer_sound_is_dropped);
    add_table("/kill", kill_messages, test_kill);
    add_table("/moment", moments, test_moment);
    return g_test_run();
}
