#include "cli/plan-words.h"

#include "base/text.h"
#include "cli/show.h"
#include "cli/wrap.h"
#include "disk/plan.h"

#define NAMES_SHOWN 8

/* In the order in which they are told. */
typedef enum Topic {
    TOPIC_ACCOUNTING,
    TOPIC_IOCOST_ON,
    TOPIC_MODELS,
    TOPIC_WEIGHTS,
    TOPIC_MEMORY,
    TOPIC_VALUES,
    TOPIC_MOVES,
    TOPIC_DISKS_BACK,
    TOPIC_UNITS_BACK,
    TOPIC_MOVES_BACK,
    N_TOPICS,
} Topic;

static const char *const sentences[N_TOPICS] = {
    [TOPIC_ACCOUNTING] = N_("Turn on I/O accounting for the units in %s, to tell them apart."),
    [TOPIC_IOCOST_ON] = N_("Turn on IOCost, which shares a disk by weights, for %s."),
    [TOPIC_MODELS] = N_("Change the cost model or the ceiling of %s."),
    [TOPIC_WEIGHTS] = N_("Give weights, which count only while units compete for a disk: %s."),
    [TOPIC_MEMORY] = N_("Let these keep what they use while memory is short, up to these sizes: %s."),
    [TOPIC_VALUES] = N_("Set %s."),
    [TOPIC_MOVES] = N_("Move services at their next start: %s."),
    [TOPIC_DISKS_BACK] = N_("Give these disks their old settings back: %s."),
    [TOPIC_UNITS_BACK] = N_("Take back %s."),
    [TOPIC_MOVES_BACK] = N_("Let these services return to their own slices at their next start: %s."),
};

static Topic topic_of_knob(const char *key, const char *from, const char *to, bool applies) {
    if (!applies || g_str_has_prefix(to, "enable=0") || streq(to, "ctrl=auto"))
        return TOPIC_DISKS_BACK;
    if (streq(key, knob_names[KNOB_QOS]))
        return g_str_has_prefix(from, "enable=1") ? TOPIC_MODELS : TOPIC_IOCOST_ON;
    return streq(key, knob_names[KNOB_MODEL]) ? TOPIC_MODELS : TOPIC_VALUES;
}

static Topic topic_of(GVariant *change, bool applies) {
    const char *key = dict_string(change, "key"), *to = dict_string(change, "to");

    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (streq(key, knob_names[knob]))
            return topic_of_knob(key, dict_string(change, "from"), to, applies);
    if (streq(key, "Slice"))
        return *to ? TOPIC_MOVES : TOPIC_MOVES_BACK;
    if (!*to)
        return TOPIC_UNITS_BACK;
    if (streq(key, "UnitsShareIO"))
        return TOPIC_ACCOUNTING;
    if (streq(key, keys[KEY_IO_WEIGHT].name))
        return TOPIC_WEIGHTS;
    return streq(key, keys[KEY_MEMORY_LOW].name) ? TOPIC_MEMORY : TOPIC_VALUES;
}

static char *describe_item(GVariant *change, Topic topic) {
    const char *subject = dict_string(change, "subject"), *key = dict_string(change, "key");
    g_autofree char *to = with_round_sizes(key, dict_string(change, "to"));

    switch (topic) {
    case TOPIC_WEIGHTS:
    case TOPIC_MEMORY:
        return g_strconcat(subject, " ", to, NULL);
    case TOPIC_VALUES:
        return g_strdup_printf(_("%s=%s for %s"), key, to, subject);
    case TOPIC_UNITS_BACK:
        return g_strdup_printf(_("%s of %s"), key, subject);
    default:
        return g_strdup(subject);
    }
}

static void print_sentence(const char *head, const char *text) {
    g_autofree char *lines = wrap(head, text, (unsigned)strlen(head), page_width());

    fputs(lines, stdout);
}

static GPtrArray *list_items(const GPtrArray *changes, Topic topic, bool applies, const char *slice) {
    GPtrArray *items = g_ptr_array_new_with_free_func(g_free);

    FOREACH (GVariant, change, changes) {
        bool is_chosen = topic_of(change, applies) == topic && (!slice || streq(dict_string(change, "to"), slice));
        g_autofree char *item = is_chosen ? describe_item(change, topic) : NULL;
        if (item && !strings_contain(items, item))
            g_ptr_array_add(items, g_steal_pointer(&item));
    }
    return items;
}

static char *list_moves(const GPtrArray *changes) {
    g_autoptr(GHashTable) slices = string_set_new();
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);

    FOREACH (GVariant, change, changes) {
        const char *slice = dict_string(change, "to");
        if (topic_of(change, true) != TOPIC_MOVES || !string_set_add(slices, slice))
            continue;

        g_autoptr(GPtrArray) services = list_items(changes, TOPIC_MOVES, true, slice);
        g_autofree char *list = text_list(services, NAMES_SHOWN);
        g_ptr_array_add(groups, g_strdup_printf(_("%s to %s"), list, slice));
    }
    return text_list(groups, NAMES_SHOWN);
}

static void show_topics(const GPtrArray *changes, bool applies) {
    g_autoptr(GPtrArray) turned_on = list_items(changes, TOPIC_IOCOST_ON, applies, NULL);

    for (Topic topic = 0; topic < N_TOPICS; topic++) {
        g_autoptr(GPtrArray) items = list_items(changes, topic, applies, NULL);

        /* IOCost always comes with a model. */
        for (unsigned i = topic == TOPIC_MODELS ? items->len : 0; i-- > 0;)
            if (strings_contain(turned_on, items->pdata[i]))
                g_ptr_array_remove_index(items, i);

        g_autofree char *list = topic == TOPIC_MOVES ? list_moves(changes) : text_list(items, NAMES_SHOWN);
        g_autofree char *text = g_strdup_printf(_(sentences[topic]), list);
        if (items->len > 0)
            print_sentence("- ", text);
    }
}

void plan_show_in_words(const GPtrArray *changes, const Policy *policy) {
    paragraph();
    puts(changes->len > 0 ? _("sliced would:") : _("Nothing would change."));
    show_topics(changes, policy && !policy_observes(policy));

    paragraph();
    if (policy_observes(policy))
        print_sentence("",
                       _("This is a trial. sliced changes nothing but accounting, and records what it would have done. "
                         "\"slicectl mode protect --dry-run\" shows the real thing."));
    else if (policy)
        print_sentence("", _("While it runs, sliced holds back a unit that floods a disk or takes the CPUs or the "
                             "cache from a service, "
                             "and shields services from a leak. It restarts nothing."));
    if (changes->len > 0)
        print_sentence("", _("Add --full to see each value."));
}
