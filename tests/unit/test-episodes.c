/* From incidents to episodes, and what an operator reads of them. */

#include "base/text.h"
#include "made-up-incidents.h"
#include "monitor/episode-text.h"
#include "support.h"

#define FLOOD " io disk-time db.service backup.service "
#define GROWTH " memory memory-growth db.service leak.service "
#define FORECAST " memory memory-forecast leak.service leak.service rate=298262 growing-since=0 exhaustion=36000 "
#define KILL " 0 memory oom-kill "

/* The helpers wait longer than the database does. */
#define LEAK                                                                                                           \
    "3600 3600" FORECAST "\n"                                                                                          \
    "7000 200 memory memory-growth cron.service leak.service stall-percent=90 victim-share-percent=0.01\n"             \
    "7000 200 io swap systemd-journald.service leak.service stall-percent=95\n"                                        \
    "7080 120" GROWTH "stall-percent=50 victim-share-percent=30 process=java\n"                                        \
    "7150 50 io unclear db.service - stall-percent=20\n"                                                               \
    "7200" KILL "leak.service leak.service kills=1 process=java\n"

#define THREE_NIGHTS                                                                                                   \
    "10800 600" FLOOD "stall-percent=50\n97200 600" FLOOD "stall-percent=50\n183600 600" FLOOD "stall-percent=50\n"

/* "CULPRIT>VICTIM INCIDENTS/TIMES" for each episode. */
static const TextCase groupings[] = {
    {"", ""},
    {LEAK, "leak.service>db.service 6/1"},
    {THREE_NIGHTS, "backup.service>db.service 3/3"},
    /* A backup pauses between its steps, and takes more than the disk. */
    {"0 60" FLOOD "\n300 60" FLOOD "\n320 60 cpu cpu-time db.service backup.service", "backup.service>db.service 3/1"},
    {"0 60" FLOOD "stall-percent=20\n0 60 io disk-time db.service scan.service stall-percent=80",
     "scan.service>db.service 1/1, backup.service>db.service 1/1"},
    /* Two that flood together take turns at being the worst. */
    {"0 60" FLOOD "other-culprits=scan.service\n60 60 io disk-time db.service scan.service",
     "backup.service>db.service 2/1"},
    /* Nobody is blamed for what came after it had ended. */
    {"0 60" FLOOD "stall-percent=80\n120 60 io unclear db.service -", "backup.service>db.service 1/1, >db.service 1/1"},
    /* Its own cap is another matter than its flood. */
    {"0 60" FLOOD "stall-percent=80\n0 60 io cap backup.service backup.service",
     "backup.service>db.service 1/1, backup.service>backup.service 1/1"},

    /* cron has one name for all of its jobs, and a login has a new one each time. */
    {"0 90 io disk-time db.service cron.service process=tar\n7200 60 io disk-time web.service cron.service "
     "process=find",
     "cron.service>db.service 1/1, cron.service>web.service 1/1"},
    {"0 90 io disk-time db.service cron.service process=tar\n7200 60 io disk-time db.service cron.service process=tar",
     "cron.service>db.service 2/2"},
    {"0 90 io disk-time db.service cron.service process=tar\n300 60 io disk-time web.service cron.service process=find",
     "cron.service>db.service 1/1, cron.service>web.service 1/1"},
    {"0 60 io disk-time db.service session-1.scope process=dd\n7200 60 io disk-time db.service session-9.scope "
     "process=dd",
     "session-9.scope>db.service 2/2"},
    /* Only root sees the process. */
    {"0 60 io disk-time db.service background-0-restic-00a1b2.scope\n"
     "7200 60 io disk-time db.service background-0-restic-c3d4e5.scope\n"
     "14400 30 io disk-time db.service background-0-tar-f60718.scope",
     "background-0-restic-c3d4e5.scope>db.service 2/2, background-0-tar-f60718.scope>db.service 1/1"},

    {"0 600 io disk-time systemd-journald.service backup.service stall-percent=90",
     "backup.service>systemd-journald.service 1/1 minor"},
    {"0 600" GROWTH "stall-percent=90 victim-share-percent=0.01", "leak.service>db.service 1/1 minor"},
    {"0 4" FLOOD "stall-percent=90", "backup.service>db.service 1/1 minor"},
    {"0 4" FLOOD "\n86400 4" FLOOD "\n172800 4" FLOOD, "backup.service>db.service 3/3 minor"},
    {"0 60 io disk-time cron.service backup.service victim-rank=protected", "backup.service>cron.service 1/1"},
    {"0" KILL "cron.service leak.service kills=1", "leak.service>cron.service 1/1"},
    /* A forecast matters although nobody has waited yet. */
    {"3600 30" FORECAST "end=0", "leak.service>leak.service 1/1"},

    /* A rank counts for more than a long wait, a kill for more than that, and most of all that it goes on. */
    {"0 600" FLOOD
     "stall-percent=90 victim-rank=service\n0 60 io disk-time web.service backup.service victim-rank=protected",
     "backup.service>web.service 2/1"},
    {"0 600" FLOOD "stall-percent=90\n3600" KILL
     "web.service leak.service kills=1\n7200 20 cpu cpu-time db.service make.service end=0",
     "make.service>db.service 1/1, leak.service>web.service 1/1, backup.service>db.service 1/1"},

    /* A victim from the last release has no rank and no share. It counts as a service that holds memory. */
    {"0 60" GROWTH "stall-percent=50", "leak.service>db.service 1/1"},
    {"0 60" FLOOD "\n0 600 io disk-time report.service backup.service victim-rank=job",
     "backup.service>db.service 2/1"},
};

static void test_grouping(const void *data) {
    const TextCase *row = data;
    g_autoptr(GPtrArray) incidents = incidents_from(row->input), episodes = episodes_sum_up(incidents);
    g_autoptr(GString) text = g_string_new(NULL);

    FOREACH (const Episode, episode, episodes)
        g_string_append_printf(text, "%s%s>%s %u/%u%s", text->len > 0 ? ", " : "", episode->culprit,
                               episode_victim(episode)->name, episode->incidents->len, episode->times,
                               episode_is_minor(episode) ? " minor" : "");
    g_assert_cmpstr(text->str, ==, row->expected);
}

static GVariant *only_episode(const char *text, const char *config) {
    Host host = capable_host();
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = config});
    g_autoptr(Bindings) bindings = bindings_take(&host, policy);
    g_autoptr(GPtrArray) incidents = incidents_from(text), episodes = episodes_sum_up(incidents);

    g_assert_cmpuint(episodes->len, ==, 1);
    return episode_to_dict(episodes->pdata[0], bindings, policy_observes(policy));
}

static const TextCase messages[] = {
    {LEAK, "leak.service (java) kept growing while memory was short. db.service waited for 1min 10s. The kernel killed "
           "a process in leak.service."},
    {THREE_NIGHTS, "backup.service flooded sda. db.service waited for 15min."},
    {"0 100" FLOOD "stall-percent=90 victim-trace=[90,10,10,10] action=held outcome=helped process=tar",
     "backup.service (tar) flooded sda. db.service waited for 30s. sliced held it back, which saved about 1min."},
    {"0 100" FLOOD "stall-percent=50 reason=observing intent=held",
     "backup.service flooded sda. db.service waited for 50s. sliced would have held it back, and saved up to 50s."},
    {"0 100" FLOOD "stall-percent=90 victim-trace=[90,80] action=held outcome=no-help",
     "backup.service flooded sda. db.service waited for 1min 25s. What sliced tried did not help."},
    {"0 10" FLOOD "stall-percent=60 victim-trace=[60,2,2,2,2,2,2,2,2,2] action=held outcome=helped",
     "backup.service flooded sda. db.service waited for less than a second. sliced held it back, which saved about "
     "5s."},
    /* Asynchronous I/O shows no wait, so no saving can be claimed. */
    {"0 100" FLOOD "action=held outcome=helped",
     "backup.service flooded sda. db.service got less than its share. sliced held it back."},
    {"0 100" FLOOD
     "stall-percent=50\n0 60 io disk-time web.service backup.service\n0 60 io disk-time cron.service backup.service",
     "backup.service flooded sda. db.service waited for 50s. Also hurt: web.service."},
    {"0 100 io unclear db.service - stall-percent=50",
     "sda was slow, and no one unit stands out. db.service waited for 50s."},
    {"0 100 io unclear db.service - stall-percent=50 action=held",
     "sda was slow, and no one unit stands out. db.service waited for 50s. sliced set a ceiling on the disk."},
    /* The process in a kill is the victim's. */
    {"0" KILL "db.service leak.service kills=2 process=postgres chosen=leak.service",
     "leak.service used up the memory. The kernel killed a process in db.service 2 times. sliced would have pointed it "
     "at leak.service."},
    {"0" KILL "leak.service leak.service kills=1 spared=db.service",
     "leak.service used up the memory. The kernel killed a process in leak.service. sliced kept the kill away from "
     "db.service."},
    {"0" KILL "db.service db.service kills=1 reason=own-limit",
     "db.service was at its memory limit. The kernel killed a process in db.service."},
    /* The last release stored no intent. */
    {"0 100" FLOOD "stall-percent=50 action=none reason=observing",
     "backup.service flooded sda. db.service waited for 50s."},
};

static void test_message(const void *data) {
    const TextCase *row = data;
    g_autoptr(GVariant) episode = only_episode(row->input, NULL);

    g_assert_cmpstr(dict_string(episode, "message"), ==, row->expected);
}

static void test_figures_add_up_over_the_nights(void) {
    g_autoptr(GVariant) episode = only_episode(THREE_NIGHTS, NULL);

    g_assert_cmpuint(dict_number(episode, "start"), ==, AT(10800));
    g_assert_cmpuint(dict_number(episode, "latest-start"), ==, AT(183600));
    g_assert_cmpuint(dict_number(episode, "end"), ==, AT(184200));
    g_assert_cmpuint(dict_number(episode, "duration-usec"), ==, 30 * USEC_PER_MINUTE);
    g_assert_cmpuint(dict_number(episode, "waited-usec"), ==, 15 * USEC_PER_MINUTE);
}

static const struct Advice {
    const char *incidents, *next, *config;
} advice[] = {
    {"0 60" FLOOD, "slicectl protect db.service"},
    {"0 60" FLOOD, "slicectl doctor", "[Unit db.service]\nProtect=yes"},
    {"0 60" FLOOD "action=held outcome=helped", ""},
    {"0 60" FLOOD "action=held outcome=helped", "", "[Unit db.service]\nProtect=yes"},
    {"0 60" FLOOD "reason=auto-tune-off", "slicectl set-disk sda AutoTune=yes"},
    {"0 60" FLOOD "reason=discards", ""},
    {"0 60" FLOOD "victim-rank=job", ""},
    {"0 4" FLOOD, ""},
    {"0 60" FLOOD "reason=observing intent=held", "slicectl mode protect", "[Host]\nMode=observe"},
    {"0 60" FLOOD "reason=observing intent=held", ""},
    {"0 60 io unclear db.service -", "slicectl doctor"},
    /* A rebuild must not be slowed, and only the doctor tells it from a check. */
    {"0 60 io raid-sync db.service md0 end=0", "slicectl doctor"},
    {"0 60 io raid-sync db.service md0", ""},
    {"0 60 io cap db.service db.service", "slicectl explain db.service"},
    {LEAK, "slicectl set leak.service MemoryMax=SIZE"},
    {LEAK, "", "[Unit leak.service]\nMemoryMax=2G"},
    {"3600 60" FORECAST "end=0", "systemctl restart leak.service"},
    {"3600 3600" FORECAST "end=0\n7000 60" GROWTH, "systemctl restart leak.service"},
    {"3600 60" FORECAST, "slicectl set leak.service MemoryMax=SIZE"},
    /* A restart or a limit would hit all of cron's jobs. */
    {"0 60 memory memory-growth db.service cron.service", ""},
    {"0 60 memory memory-forecast cron.service cron.service rate=298262 growing-since=0 exhaustion=36000 end=0", ""},
    /* These names will not come back, so no command has them. */
    {"0 60 io disk-time run-u7.service backup.service", "slicectl doctor"},
    {"0 60 io disk-time session-3.scope backup.service", "slicectl doctor"},
    {"0 60 io cap run-u7.service run-u7.service", ""},
    {"0 60 memory memory-growth db.service session-3.scope", ""},
    /* The command is pasted into root's shell. */
    {"0 60 io disk-time my\\x2ddb.service backup.service", "slicectl protect 'my\\x2ddb.service'"},
    {"0 60" FLOOD "reason=auto-tune-off disk=cciss!c0d0", "slicectl set-disk 'cciss!c0d0' AutoTune=yes"},
};

static void test_next_command(const void *data) {
    const struct Advice *row = data;
    g_autoptr(GVariant) episode = only_episode(row->incidents, row->config);

    g_assert_cmpstr(dict_string(episode, "next"), ==, row->next);
}

/* Now is Wednesday at 07:00. */
static const TextCase times[] = {
    {"183600 1500" FLOOD, "03:00, for 25min"},
    {"10800 1500" FLOOD, "Monday 03:00, for 25min"},
    {"183600" KILL "db.service leak.service kills=1", "03:00"},
    {"183600 60" FLOOD "end=0", "Since 03:00"},
    {THREE_NIGHTS, "3 times, last at 03:00"},
    {"10800 60" FLOOD "\n183600 60" FLOOD "end=0", "2 times, now since 03:00"},
};

static void test_times(const void *data) {
    const TextCase *row = data;
    g_autoptr(GVariant) episode = only_episode(row->input, NULL);
    g_autofree char *text = episode_describe_times(episode, AT(198000));

    g_assert_cmpstr(text, ==, row->expected);
}

int main(int argc, char **argv) {
    g_setenv("TZ", "UTC", true);
    test_init(&argc, &argv);
    add_table("/episodes/grouping", groupings, test_grouping);
    add_table("/episodes/message", messages, test_message);
    g_test_add_func("/episodes/figures-add-up-over-the-nights", test_figures_add_up_over_the_nights);
    add_table("/episodes/next-command", advice, test_next_command);
    add_table("/episodes/times", times, test_times);
    return g_test_run();
}
