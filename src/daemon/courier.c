#include "daemon/courier.h"

#include <signal.h>

#include "base/finding.h"
#include "base/text.h"
#include "config/names.h"
#include "config/syntax.h"

#define COMMAND_PATIENCE USEC_PER_MINUTE
/* A mailer leaves a child behind that does the delivery. SIGCONT as the stop signal gives that this much time. */
#define CHILD_PATIENCE (30 * USEC_PER_SEC)
#define SYSTEMD_PATIENCE (5 * USEC_PER_MINUTE)

struct Courier {
    sd_event *event;
    JobQueue *jobs;
    void (*changed)(void *data);
    void *data;
    Policy *policy;
    GHashTable *runs; /* by unit */
    GPtrArray *findings;
    uint64_t last_number;
};

/* A counted reference, which each of its runs holds. */
typedef struct Delivery {
    Delivered done;
    void *data;
    GPtrArray *failures;
} Delivery;

typedef struct Run {
    Courier *courier;
    Delivery *delivery;
    char *unit, *command;
    char **words;
    GVariant *arguments;
    Job *job;
    sd_event_source *timer;
} Run;

static void delivery_end(void *data) {
    Delivery *delivery = data;
    g_autofree char *failure = text_join(delivery->failures, "\n");

    if (delivery->done)
        delivery->done(delivery->data, *failure ? failure : NULL);
    g_ptr_array_unref(delivery->failures);
}

static void run_free(void *data) {
    Run *run = data;

    job_cancel(&run->job);
    sd_event_source_disable_unref(run->timer);
    g_rc_box_release_full(run->delivery, delivery_end);
    g_variant_unref(run->arguments);
    g_strfreev(run->words);
    g_free(run->unit);
    g_free(run->command);
    g_free(run);
}

static bool is_set(const Courier *courier, const char *command) {
    FOREACH (const Setting, setting, courier->policy->general)
        if (setting->key == KEY_EXEC && streq(setting->item, command))
            return true;
    return false;
}

/* Of this command, which may be NULL, and of any that has left the config. */
static void drop_findings(Courier *courier, const char *command) {
    for (unsigned i = courier->findings->len; i-- > 0;) {
        const Finding *finding = courier->findings->pdata[i];
        if (streq(finding->item, command) || !is_set(courier, finding->item))
            g_ptr_array_remove_index(courier->findings, i);
    }
}

static void end(Run *run, const char *failure) {
    Courier *courier = run->courier;

    drop_findings(courier, run->command);
    if (failure) {
        Finding *finding =
            findings_add(courier->findings, REASON_NOTIFY_FAILED, NULL,
                         "A notice was lost, as %s %s. See \"journalctl -u %s\".", run->words[0], failure, run->unit);
        g_ptr_array_add(run->delivery->failures, text_printable(finding_about(finding, 0, run->command)->message));
    }
    courier->changed(courier->data);
    g_hash_table_remove(courier->runs, run->unit);
}

static int on_overdue(sd_event_source *source, uint64_t usec, void *run) {
    end(run, "has got no result from systemd");
    return 0;
}

static void on_started(void *run, const char *error) {
    g_autofree char *failure = error ? g_strconcat("could not be started: ", error, NULL) : NULL;

    if (failure)
        end(run, failure);
}

void courier_note_job(Courier *courier, const char *unit, const char *result) {
    Run *run = g_hash_table_lookup(courier->runs, unit);

    if (run)
        end(run, streq(result, "done") ? NULL : "has failed or taken too long");
}

/* Only a whole argument is replaced, and systemd expands nothing. So no name can become part of a shell's code. */
static char **fill_in(char *const *words, char *const *environment) {
    char **arguments = g_strdupv((char **)words);

    for (char **word = arguments + 1; *word; word++)
        FOREACH_STRING (variable, environment) {
            int length = (int)strcspn(variable, "=");
            g_autofree char *bare = g_strdup_printf("$%.*s", length, variable),
                            *braced = g_strdup_printf("${%.*s}", length, variable);
            if (string_in(*word, STRINGS(bare, braced))) {
                replace_string(word, g_strdup(variable + length + 1));
                break;
            }
        }
    return arguments;
}

static GVariant *describe_unit(const Run *run, const Notice *notice) {
    g_autofree char *host = text_printable(g_get_host_name()), *input = g_strconcat(notice->json, "\n", NULL);
    g_autofree char *event = g_strconcat("SLICED_EVENT=", notice->event, NULL),
                    *name = g_strconcat("SLICED_HOST=", host, NULL),
                    *message = g_strconcat("SLICED_MESSAGE=", notice->message, NULL),
                    *details = g_strconcat("SLICED_DETAILS=", notice->details, NULL);
    char *const environment[] = {event, name, message, details, NULL};
    g_auto(GStrv) arguments = fill_in(run->words, environment);

    return g_variant_new_parsed(
        "(%s, 'fail', [('Description', <'Notice from sliced'>), ('Documentation', <['man:sliced.conf(5)']>),"
        " ('Slice', <%s>), ('Type', <'oneshot'>), ('CollectMode', <'inactive-or-failed'>), ('User', <'root'>),"
        " ('TimeoutStartUSec', <%t>), ('TimeoutStopUSec', <%t>), ('KillSignal', <%i>), ('Environment', <%^as>),"
        " ('StandardInput', <'data'>), ('StandardInputData', <%@ay>), ('ExecStartEx', <[(%s, %^as, "
        "['no-env-expand'])]>)],"
        " @a(sa(sv)) [])",
        run->unit, HOSTCRITICAL_SLICE, COMMAND_PATIENCE, CHILD_PATIENCE, SIGCONT, environment,
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, input, strlen(input), 1), arguments[0], arguments);
}

static void start_unit(Job *job, void *run, char **error) {
    job_call(job, "StartTransientUnit", ((Run *)run)->arguments, NULL);
}

static void start(Courier *courier, Delivery *delivery, const char *command, const Notice *notice) {
    static const JobStep steps[] = {start_unit, NULL};
    Run *run = g_new(Run, 1);

    /* The time keeps the names apart from those of an earlier daemon. */
    courier->last_number = MAX(courier->last_number + 1, (uint64_t)g_get_real_time() / USEC_PER_MSEC);
    *run = (Run){courier, g_rc_box_acquire(delivery),
                 g_strdup_printf("sliced-notify-%" PRIu64 ".service", courier->last_number), g_strdup(command),
                 .timer = timer_new(courier->event, CLOCK_MONOTONIC, on_overdue, run)};
    run->words = syntax_split_command(command);
    run->arguments = g_variant_ref_sink(describe_unit(run, notice));
    timer_set(run->timer, now_monotonic() + SYSTEMD_PATIENCE);
    g_hash_table_insert(courier->runs, run->unit, run);
    job_start(courier->jobs, (Task){steps, run}, on_started, run, &run->job);
}

void courier_send(Courier *courier, const Notice *notice, Delivered done, void *data) {
    Delivery *delivery = g_rc_box_new(Delivery);

    *delivery = (Delivery){done, data, g_ptr_array_new_with_free_func(g_free)};
    FOREACH (const Setting, setting, courier->policy->general)
        if (setting->key == KEY_EXEC)
            start(courier, delivery, setting->item, notice);
    g_rc_box_release_full(delivery, delivery_end);
}

void courier_set_policy(Courier *courier, const Policy *policy) {
    policy_unref(courier->policy);
    courier->policy = policy_ref(policy);
    drop_findings(courier, NULL);
}

bool courier_has_commands(const Courier *courier) {
    return settings_find(courier->policy->general, KEY_EXEC) != NULL;
}

const GPtrArray *courier_findings(const Courier *courier) {
    return courier->findings;
}

Courier *courier_new(sd_event *event, JobQueue *jobs, void (*changed)(void *data), void *data) {
    Courier courier = {
        event,         jobs, changed, data, .runs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, run_free),
        findings_new()};

    return g_memdup2(&courier, sizeof courier);
}

void courier_free(Courier *courier) {
    FOREACH_VALUE (const Run, run, courier->runs)
        g_ptr_array_add(run->delivery->failures, g_strdup("sliced has stopped before the command has ended."));
    g_hash_table_unref(courier->runs);
    g_ptr_array_unref(courier->findings);
    policy_unref(courier->policy);
    g_free(courier);
}
