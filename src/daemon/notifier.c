#include "daemon/notifier.h"

#include "base/files.h"
#include "base/json-text.h"
#include "base/log.h"
#include "base/moment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "control/notices.h"
#include "monitor/episode-text.h"
#include "monitor/incident-text.h"

#define NOTIFIED_FILE STATE_DIR "/notified"
#define REVIEW_INTERVAL (3 * USEC_PER_SEC)

struct Notifier {
    Storage *storage;
    const IncidentStore *incidents;
    const Bindings *bindings;
    Courier *courier;
    Notices notices;
    char *stored;
    sd_event_source *timer;
};

/* Any user may ask systemd what a unit was given, so a notice names no process. */
static GVariant *describe_in_public(const Notifier *notifier, const Episode *episode) {
    g_autoptr(GPtrArray) shown = dict_list_new();

    FOREACH (GVariant, incident, episode->incidents)
        g_ptr_array_add(shown, incident_as_seen(incident, false));

    g_autoptr(GPtrArray) episodes = episodes_sum_up(shown);
    return episode_to_dict(episodes->pdata[0], notifier->bindings, bindings_observe(notifier->bindings));
}

static char *list_details(GVariant *episode, unsigned skipped) {
    g_autofree char *start = moment_format(dict_number(episode, "start"), "%Y-%m-%d %H:%M:%S %Z");
    GString *text = g_string_new(NULL);

    g_string_append_printf(text, "Began: %s\n", start);
    if (*dict_string(episode, "next"))
        g_string_append_printf(text, "Next: %s\n", dict_string(episode, "next"));
    if (skipped > 0)
        g_string_append_printf(text, "Episodes that the rate limit has left out before this: %u\n", skipped);
    return g_string_free(g_string_append(text, "More: slicectl report\n"), false);
}

static void tell(void *data, const Episode *episode, bool ended, unsigned skipped) {
    const Notifier *notifier = data;
    const char *event = ended ? "ended" : "began";
    g_autoptr(GVariant) dict = describe_in_public(notifier, episode);
    g_autofree char *host = text_printable(g_get_host_name()), *span = format_rough_timespan(episode->duration);
    g_autofree char *message = !ended ? g_strdup_printf("%s: %s", host, dict_string(dict, "message"))
                               : episode->duration >= USEC_PER_SEC
                                   ? g_strdup_printf("%s: Over after %s. %s", host, span, dict_string(dict, "message"))
                                   : g_strdup_printf("%s: Over. %s", host, dict_string(dict, "message"));
    Dict root = DICT_INIT;

    dict_put_string(&root, "Event", event);
    dict_put_string(&root, "Host", host);
    dict_put_string(&root, "Message", message);
    dict_put_number(&root, "Skipped", skipped);
    dict_put(&root, "Episode", dict);

    g_autoptr(GVariant) value = dict_end(&root);
    g_autofree char *json = json_format(value, TWO_DECIMALS, JSON_ONE_LINE), *details = list_details(dict, skipped);
    courier_send(notifier->courier, &(Notice){event, message, details, json}, NULL, NULL);
}

static void on_stored(void *data, const char *error) {
    if (error)
        log_warning("The end of an episode may go untold after a restart. %s", error);
}

static int review(sd_event_source *timer, uint64_t usec, void *data) {
    Notifier *notifier = data;
    g_autoptr(GPtrArray) incidents =
        courier_has_commands(notifier->courier) ? incident_store_list(notifier->incidents, 0) : NULL;

    if (notices_review(&notifier->notices, incidents, bindings_policy(notifier->bindings)->general,
                       (uint64_t)g_get_real_time(), tell, notifier))
        timer_set(timer, now_monotonic() + REVIEW_INTERVAL);

    char *text = notices_format(&notifier->notices);
    if (!streq(text, notifier->stored))
        storage_write(notifier->storage, NOTIFIED_FILE, text, on_stored, NULL);
    replace_string(&notifier->stored, text);
    return 0;
}

void notifier_note(Notifier *notifier, GVariant *incident) {
    notices_follow(&notifier->notices, dict_number(incident, "id"));
    timer_no_later_than(notifier->timer, now_monotonic() + USEC_PER_SEC);
}

Notifier *notifier_new(sd_event *event, Storage *storage, const IncidentStore *incidents, const Bindings *bindings,
                       Courier *courier) {
    Notifier *notifier = g_new(Notifier, 1);
    g_autofree char *text = attribute_read(NOTIFIED_FILE, NULL);

    *notifier = (Notifier){storage, incidents,     bindings,
                           courier, notices_new(), .timer = timer_new(event, CLOCK_MONOTONIC, review, notifier)};
    notices_restore(&notifier->notices, text);
    notifier->stored = notices_format(&notifier->notices);
    /* The trouble may go on, and the network may still be coming up. */
    if (*notifier->stored)
        timer_set(notifier->timer, now_monotonic() + EPISODE_PAUSE);
    return notifier;
}

void notifier_free(Notifier *notifier) {
    sd_event_source_disable_unref(notifier->timer);
    notices_clear(&notifier->notices);
    g_free(notifier->stored);
    g_free(notifier);
}
