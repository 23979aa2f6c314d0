/* When an operator is told of an episode. */

#include "control/notices.h"
#include "made-up-incidents.h"
#include "monitor/incident.h"
#include "support.h"

#define FLOOD " io disk-time db.service backup.service\n"
#define HELPER " io disk-time cron.service backup.service\n"
#define KILL " 0 memory oom-kill db.service leak.service kills=1\n"
#define STEP 10

/* Plays incidents to the notices as the daemon would. */
typedef struct Post {
    Notices notices;
    GPtrArray *script;
    Policy *policy;
    GString *told; /* "SECOND began|ended CULPRIT[ +SKIPPED];" for each */
    int now;
    bool follows;
} Post;

static Post post_new(const char *incidents, const char *settings) {
    g_autofree char *text = g_strconcat("[Notify]\n", settings, NULL);

    return (Post){notices_new(), incidents_from(incidents), policy_from((const char *[N_LAYERS]){[LAYER_FILE] = text}),
                  g_string_new(NULL)};
}

static void post_clear(Post *post) {
    notices_clear(&post->notices);
    g_ptr_array_unref(post->script);
    policy_unref(post->policy);
    g_string_free(post->told, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Post, post_clear)

static void tell(void *data, const Episode *episode, bool ended, unsigned skipped) {
    Post *post = data;

    g_string_append_printf(post->told, "%d %s %.*s", post->now, ended ? "ended" : "began",
                           (int)strcspn(episode->culprit, "."), episode->culprit);
    if (skipped > 0)
        g_string_append_printf(post->told, " +%u", skipped);
    g_string_append_c(post->told, ';');
}

static void review(Post *post, const GPtrArray *record) {
    post->follows = notices_review(&post->notices, record, post->policy->general, AT(post->now), tell, post);
}

static void play_until(Post *post, int end) {
    for (; post->now < end; post->now += STEP) {
        g_autoptr(GPtrArray) record = dict_list_new();
        uint64_t now = AT(post->now);

        FOREACH (GVariant, incident, post->script) {
            uint64_t start = dict_number(incident, "start");
            if (start > now)
                continue;

            GVariant *so_far = g_variant_ref(incident);
            if (dict_number(incident, "end") > now) {
                incident_change(&so_far, "end", g_variant_new_uint64(0));
                incident_change(&so_far, "duration-usec", g_variant_new_uint64(now - start));
            }
            if (dict_number(incident, "end") >= now)
                notices_follow(&post->notices, dict_number(incident, "id"));
            g_ptr_array_add(record, so_far);
        }
        review(post, record);
    }
}

static const struct Story {
    const char *incidents, *told, *settings;
} stories[] = {
    {"0 300" FLOOD, "30 began backup;330 ended backup;"},
    /* Neither another victim nor a short pause is news. */
    {"0 100" FLOOD "50 50 cpu cpu-time web.service backup.service\n120 80" FLOOD, "30 began backup;230 ended backup;"},
    {"0 60" FLOOD "200 60" FLOOD, "30 began backup;90 ended backup;230 began backup;290 ended backup;"},
    {"0 60" FLOOD "10 90 io disk-time db.service scan.service",
     "30 began backup;40 began scan;90 ended backup;130 ended scan;"},
    /* A kill is news also in an episode that has been told. */
    {"0 200 memory memory-growth db.service leak.service\n200" KILL, "30 began leak;200 began leak;230 ended leak;"},
    {"0 20" FLOOD, ""},
    {"0 300" HELPER, ""},

    {"0 20" FLOOD, "0 began backup;50 ended backup;", "MinDuration=0"},
    {"0 290" FLOOD, "", "MinDuration=5min"},
    {"0 400" FLOOD, "300 began backup;430 ended backup;", "MinDuration=5min"},
    {"0" KILL, "0 began leak;30 ended leak;", "MinDuration=5min"},
    {"0 60 memory memory-forecast leak.service leak.service", "0 began leak;90 ended leak;", "MinDuration=5min"},

    {"0 60" FLOOD, "30 began backup;90 ended backup;", "Victims=web db"},
    {"0 60" FLOOD, "30 began backup;90 ended backup;", "Victims=system.slice"},
    {"0 60" FLOOD, "30 began backup;90 ended backup;", "Victims=d*.service"},
    {"0 60" HELPER, "30 began backup;90 ended backup;", "Victims=cron"},
    {"0 60" FLOOD, "", "Victims=web backup"},
    {"0" KILL, "", "Victims=web"},

    /* One cause has three turns in an hour, and the next notice tells what that has cost. */
    {"0" KILL "100" KILL "200" KILL "300" KILL "400" KILL "500 60" FLOOD,
     "0 began leak;30 ended leak;100 began leak;130 ended leak;200 began leak;230 ended leak;530 began backup +2;590 "
     "ended backup;"},
    {"0" KILL "100" KILL "200" KILL "300 3500 memory memory-growth db.service leak.service",
     "0 began leak;30 ended leak;100 began leak;130 ended leak;200 began leak;230 ended leak;3600 began leak;3830 "
     "ended leak;"},
    /* A kill that joins a told episode waits for its turn too. */
    {"0" KILL "100" KILL "200 3700 memory memory-growth db.service leak.service\n300" KILL,
     "0 began leak;30 ended leak;100 began leak;130 ended leak;230 began leak;3600 began leak;3930 ended leak;"},
};

static void test_story(const void *data) {
    const struct Story *row = data;
    g_auto(Post) post = post_new(row->incidents, row->settings);

    play_until(&post, 4000);
    g_assert_cmpstr(post.told->str, ==, row->told);
    g_assert_false(post.follows);
}

static void test_all_causes_have_twelve_turns_in_an_hour(void) {
    g_autoptr(GString) script = g_string_new("3700" KILL), expected = g_string_new(NULL);

    for (int i = 0; i < 20; i++)
        g_string_append_printf(script, "%d 40 io disk-time db.service job%d.service\n", 100 * i, i);
    for (int i = 0; i < 12; i++)
        g_string_append_printf(expected, "%d began job%d;%d ended job%d;", 100 * i + 30, i, 100 * i + 70, i);
    g_string_append(expected, "3700 began leak +8;3730 ended leak;");

    g_auto(Post) post = post_new(script->str, NULL);
    play_until(&post, 4000);
    g_assert_cmpstr(post.told->str, ==, expected->str);
}

static void restart(Post *post, const char *expected) {
    g_autofree char *stored = notices_format(&post->notices);

    g_assert_cmpstr(stored, ==, expected);
    notices_clear(&post->notices);
    post->notices = notices_new();
    notices_restore(&post->notices, stored);
}

static void test_a_restart_neither_repeats_nor_loses_a_notice(void) {
    g_auto(Post) post = post_new("0 100" FLOOD "110 90" FLOOD, NULL);

    play_until(&post, 20);
    restart(&post, "");
    play_until(&post, 110);
    restart(&post, "1\n");
    play_until(&post, 210);
    restart(&post, "1\n2\n");
    play_until(&post, 300);
    restart(&post, "");
    g_assert_cmpstr(post.told->str, ==, "30 began backup;230 ended backup;");
}

static void test_a_damaged_store_tells_nothing_of_the_past(void) {
    g_auto(Post) post = post_new("-900 100" FLOOD, NULL);

    notices_restore(&post.notices, NULL);
    notices_restore(&post.notices, "\xff\n\n77\n99999999999999999999999");
    review(&post, post.script);
    g_assert_cmpstr(post.told->str, ==, "");
    g_assert_false(post.follows);
}

static void test_a_clock_set_back_holds_nothing_up(void) {
    g_auto(Post) post = post_new("0" KILL "100" KILL "200" KILL, NULL);
    g_autoptr(GPtrArray) later = incidents_from("-86400" KILL);

    play_until(&post, 210);
    g_string_truncate(post.told, 0);
    post.now = -86410;
    review(&post, post.script);

    /* The cause has had its three turns, in what is now the future. */
    post.now = -86400;
    g_ptr_array_add(post.script, dict_with(later->pdata[0], "id", g_variant_new_uint64(4)));
    notices_follow(&post.notices, 4);
    review(&post, post.script);
    g_assert_cmpstr(post.told->str, ==, "-86410 ended leak;-86400 began leak;");
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/notices/story", stories, test_story);
    g_test_add_func("/notices/twelve-turns", test_all_causes_have_twelve_turns_in_an_hour);
    g_test_add_func("/notices/restart", test_a_restart_neither_repeats_nor_loses_a_notice);
    g_test_add_func("/notices/damaged-store", test_a_damaged_store_tells_nothing_of_the_past);
    g_test_add_func("/notices/clock-set-back", test_a_clock_set_back_holds_nothing_up);
    return g_test_run();
}
