#include "control/notices.h"

#include "base/text.h"
#include "monitor/party-filter.h"

#define DEFAULT_MIN_DURATION (30 * USEC_PER_SEC)
/* Beginnings in an hour. The first keeps one cause that comes and goes from using up the second. */
#define MOST_FOR_A_CAUSE 3
#define MOST_IN_ALL 12

typedef struct Told {
    uint64_t when;
    char cause[];
} Told;

Notices notices_new(void) {
    return (Notices){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
                     g_ptr_array_new_with_free_func(g_free)};
}

void notices_clear(Notices *notices) {
    g_hash_table_unref(notices->followed);
    g_ptr_array_unref(notices->told);
}

static void mark(GHashTable *followed, uint64_t incident, bool is_told) {
    g_hash_table_insert(followed, g_memdup2(&incident, sizeof incident), GINT_TO_POINTER(is_told));
}

void notices_follow(Notices *notices, uint64_t incident) {
    if (!g_hash_table_contains(notices->followed, &incident))
        mark(notices->followed, incident, false);
}

static bool is_told(const Notices *notices, GVariant *incident) {
    return g_hash_table_lookup(notices->followed, &(uint64_t){dict_number(incident, "id")}) != NULL;
}

/* A kill takes no time, and a forecast is of use only ahead of time. */
static bool is_urgent(GVariant *incident) {
    return dict_number(incident, "kills") > 0 || incident_is_forecast(incident);
}

static bool is_chosen(const Toll *toll, const GPtrArray *settings) {
    FOREACH (const Setting, setting, settings) {
        g_auto(PartyFilter) filter = {0};
        if (setting->key == KEY_VICTIMS && party_filter_parse(setting->item, &filter, NULL) >= 0 &&
            party_filter_matches(&filter, toll->name, toll->cgroup))
            return true;
    }
    return false;
}

static bool passes_filters(const Episode *episode, bool has_urgent_news, const GPtrArray *settings) {
    const Setting *least = settings_find(settings, KEY_MIN_DURATION);

    if (episode->duration < (least ? least->number : DEFAULT_MIN_DURATION) && !has_urgent_news)
        return false;
    FOREACH (const Toll, toll, episode->tolls)
        if (settings_find(settings, KEY_VICTIMS) ? is_chosen(toll, settings) : toll->matters)
            return true;
    return false;
}

static bool take_turn(Notices *notices, const Episode *episode, uint64_t now) {
    unsigned alike = 0;

    for (unsigned i = notices->told->len; i-- > 0;) {
        const Told *told = notices->told->pdata[i];
        if (now < told->when || now >= told->when + USEC_PER_HOUR)
            g_ptr_array_remove_index(notices->told, i);
        else
            alike += streq(told->cause, episode->cause);
    }
    if (alike >= MOST_FOR_A_CAUSE || notices->told->len >= MOST_IN_ALL)
        return false;

    size_t size = strlen(episode->cause) + 1;
    Told *told = g_malloc(sizeof(Told) + size);
    told->when = now;
    memcpy(told->cause, episode->cause, size);
    g_ptr_array_add(notices->told, told);
    return true;
}

/* One that has to wait for its turn is still told if it lasts until then. */
static void review(Notices *notices, const Episode *episode, const GPtrArray *settings, uint64_t now, Tell tell,
                   void *data, GHashTable *followed) {
    bool told = false, has_urgent_news = false;

    FOREACH (GVariant, incident, episode->incidents) {
        told = told || is_told(notices, incident);
        has_urgent_news = has_urgent_news || (is_urgent(incident) && !is_told(notices, incident));
    }

    bool is_due = (!told || has_urgent_news) && passes_filters(episode, has_urgent_news, settings);
    /* The clock may have been set back. */
    bool is_over = !episode->is_open && MAX(now, episode->end) - MIN(now, episode->end) >= EPISODE_PAUSE;
    bool waits_for_turn = is_due && !take_turn(notices, episode, now);

    if (is_due && !waits_for_turn) {
        tell(data, episode, false, notices->skipped);
        notices->skipped = 0;
        told = true;
        is_over = false;
    } else if (is_over && told) {
        tell(data, episode, true, notices->skipped);
        notices->skipped = 0;
    } else if (is_over)
        notices->skipped += is_due;

    FOREACH (GVariant, incident, is_over ? NULL : episode->incidents)
        mark(followed, dict_number(incident, "id"), waits_for_turn ? is_told(notices, incident) : told);
}

bool notices_review(Notices *notices, const GPtrArray *incidents, const GPtrArray *settings, uint64_t now, Tell tell,
                    void *data) {
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    GHashTable *followed = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);

    FOREACH (GVariant, incident, incidents)
        if (g_hash_table_contains(notices->followed, &(uint64_t){dict_number(incident, "id")}))
            g_ptr_array_add(chosen, incident);

    g_autoptr(GPtrArray) episodes = episodes_group(chosen, EPISODE_PAUSE);
    FOREACH (const Episode, episode, episodes)
        review(notices, episode, settings, now, tell, data, followed);
    g_hash_table_unref(notices->followed);
    notices->followed = followed;
    return g_hash_table_size(followed) > 0;
}

char *notices_format(const Notices *notices) {
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iter = table_begin(notices->followed);

    for (void *incident, *told; g_hash_table_iter_next(&iter, &incident, &told);)
        if (told)
            g_ptr_array_add(numbers, g_strdup_printf("%" PRIu64 "\n", *(uint64_t *)incident));
    g_ptr_array_sort(numbers, compare_strings);
    return text_join(numbers, "");
}

void notices_restore(Notices *notices, const char *text) {
    g_auto(GStrv) lines = text_split(text, "\r\n");

    FOREACH_STRING (line, lines)
        mark(notices->followed, g_ascii_strtoull(line, NULL, 10), true);
}
