/* From sightings to incidents, and what is read from the kernel's log and from the command line for them. */

#include <math.h>
#include <time.h>

#include "base/dict.h"
#include "cli/moment.h"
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
} Book;

static uint64_t number(void *book) {
    return ++((Book *)book)->begun;
}

static void ignore(void *book, const Incident *incident) {
}

static void on_ended(void *book, const Incident *incident) {
    g_ptr_array_add(((Book *)book)->ended, incident_to_dict(incident, true));
}

static char *find_process(void *book, const char *cgroup) {
    return g_strdup("tar");
}

static void open_book(Book *book, const void *data) {
    *book =
        (Book){ledger_new((LedgerCallbacks){number, ignore, ignore, on_ended, find_process}, book), dict_list_new()};
}

static void close_book(Book *book, const void *data) {
    ledger_free(book->ledger);
    g_ptr_array_unref(book->ended);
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
    assert_story(book, "db waited for sda 90% of the time, while backup (tar) did 95% of the disk's work, at 40M/s. "
                       "sliced held it back, and the wait was then 10%.");

    g_autoptr(GVariant) trace = g_variant_lookup_value(book->ended->pdata[0], "victim-trace", NULL);
    g_assert_cmpuint(g_variant_n_children(trace), <=, TRACE_POINTS);
    g_assert_cmpuint(g_variant_n_children(trace), >=, TRACE_POINTS / 2);
}

static void test_a_ceiling_that_does_not_help(Book *book, const void *data) {
    Sighting flood = flood_by("backup");

    pass(book, &flood, 4);
    flood.response = RESPONSE_HELD;
    pass(book, &flood, 6);
    flood.stall = 0.95;
    pass(book, &flood, 60);
    assert_story(book, "db waited for sda 90% of the time, while backup (tar) did 95% of the disk's work, at 40M/s. "
                       "sliced held it back, but the wait was still 95%.");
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

static void test_only_a_leak_is_blamed_for_a_kill(Book *book, const void *data) {
    Sighting growth = flood_by("backup");

    growth.resource = RESOURCE_MEMORY;
    growth.cause = CAUSE_GROWTH;
    pass(book, &growth, 10);
    g_assert_null(ledger_memory_culprit(book->ledger));
    growth.seconds_left = 60;
    pass(book, &growth, FRAME);
    g_assert_cmpstr(ledger_memory_culprit(book->ledger)->name, ==, "backup");
}

static const TextCase kill_messages[] = {
    {"oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/u/a,task_memcg=/db.service/x,task_memcg=/u/a,task_memcg=/"
     "db.service/x,task=sh,pid=7,uid=1000",
     "('', '', '')"},
    {"oom-kill:constraint=CONSTRAINT_MEMCG,nodemask=(null),cpuset=/,mems_allowed=0,oom_memcg=/a.slice,task_memcg=/"
     "a.slice/b.service,task=java,pid=7,uid=0",
     "('/a.slice/b.service', '/a.slice', 'java')"},
    {"oom-kill:constraint=CONSTRAINT_NONE,nodemask=(null),cpuset=/,mems_allowed=0-1,global_oom,task_memcg=/"
     "b.service,task=a,pid=1,uid=0,pid=7,uid=0",
     "('/b.service', '', 'a,pid=1,uid=0')"},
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
    add_story("ceiling-in-vain", test_a_ceiling_that_does_not_help);
    add_story("weak", test_weak_evidence_names_nobody);
    add_story("chronic", test_a_limit_that_binds_all_day_makes_two);
    add_story("crowded", test_units_at_their_limits_hide_no_flood);
    add_story("killer", test_only_a_leak_is_blamed_for_a_kill);
    add_table("/kill", kill_messages, test_kill);
    add_table("/moment", moments, test_moment);
    return g_test_run();
}
