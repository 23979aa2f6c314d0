#include "monitor/fullness.h"

#include <math.h>

#include "base/text.h"
#include "host/pressure.h"

#define HEADER "# sliced, format 1: when each resource was watched, and when it was full.\n"
#define DISK_PREFIX "io:"

#define LONGEST_SILENCE (10 * USEC_PER_MINUTE)
/* A spell of fullness ends with a pause, a change of the filler, or the hour. */
#define PAUSE (20 * USEC_PER_SEC)
#define FINE_FOR (2 * USEC_PER_HOUR)
#define HOURLY_FOR (8 * USEC_PER_DAY)
#define KEPT_FOR (90 * USEC_PER_DAY)
/* In seconds: the year 2286. */
#define LATEST_TIME 1e10

/* A verdict takes this many seconds and this part of the fullness. "Too small" also takes this part of all the time. */
#define TELLING_SECONDS 20.0
#define TELLING_PART 0.25
#define OFTEN 0.05

typedef struct Spell {
    char *subject;
    uint64_t start, end;
    bool is_watch;
    double seconds[N_FILLERS];
    /* A vote for the majority: this unit has filled it for at least so many seconds. */
    char *leader;
    double lead;
} Spell;

struct Fullness {
    GPtrArray *spells;
    GHashTable *watches; /* a subject -> the spell that goes on */
};

static void spell_free(void *data) {
    Spell *spell = data;

    g_free(spell->subject);
    g_free(spell->leader);
    g_free(spell);
}

static Spell *spell_add(GPtrArray *spells, const char *subject, uint64_t start, uint64_t end, bool is_watch) {
    Spell *spell = g_memdup2(&(Spell){g_strdup(subject), start, end, is_watch}, sizeof(Spell));

    g_ptr_array_add(spells, spell);
    return spell;
}

static void vote(Spell *spell, const char *unit, double seconds) {
    if (!unit || streq(unit, spell->leader))
        spell->lead += unit ? seconds : 0;
    else if (seconds > spell->lead) {
        replace_string(&spell->leader, g_strdup(unit));
        spell->lead = seconds - spell->lead;
    } else
        spell->lead -= seconds;
}

static void absorb(Spell *sum, const Spell *spell) {
    sum->start = MIN(sum->start, spell->start);
    sum->end = MAX(sum->end, spell->end);
    for (Filler filler = 0; filler < N_FILLERS; filler++)
        sum->seconds[filler] += spell->seconds[filler];
    vote(sum, spell->leader, spell->lead);
}

static char *subject_of(Resource resource, const char *disk) {
    g_autofree char *subject = disk ? g_strconcat(DISK_PREFIX, disk, NULL) : g_strdup(pressure_resources[resource]);

    return g_strdelimit(text_printable(subject), " ", '_');
}

static bool read_numbers(char **words, size_t count, double *numbers) {
    for (size_t i = 0; i < count; i++) {
        char *end;
        numbers[i] = g_ascii_strtod(words[i], &end);
        if (*end || end == words[i] || !(numbers[i] >= 0 && numbers[i] < LATEST_TIME))
            return false;
    }
    return true;
}

static void parse_line(GPtrArray *spells, const char *line) {
    enum {
        START,
        END,
        SECONDS,
        LEAD = SECONDS + N_FILLERS,
        N_NUMBERS
    };
    g_auto(GStrv) words = g_strsplit(line, " ", 2 + N_NUMBERS + 1);
    bool is_watch = streq(words[0], "watched");
    size_t count = is_watch ? SECONDS : N_NUMBERS;
    double numbers[N_NUMBERS] = {0};

    if (!(is_watch || streq(words[0], "full")) || g_strv_length(words) < 2 + count || !text_is_printable(line) ||
        !(string_in(words[1], STRINGS("memory", "cpu")) || g_str_has_prefix(words[1], DISK_PREFIX)) ||
        !read_numbers(words + 2, count, numbers) || numbers[END] < numbers[START])
        return;

    Spell *spell = spell_add(spells, words[1], (uint64_t)numbers[START] * USEC_PER_SEC,
                             (uint64_t)numbers[END] * USEC_PER_SEC, is_watch);
    memcpy(spell->seconds, numbers + SECONDS, sizeof spell->seconds);
    vote(spell, is_watch ? NULL : words[2 + N_NUMBERS], numbers[LEAD]);
}

Fullness *fullness_parse(const char *text, size_t size) {
    Fullness fullness = {g_ptr_array_new_with_free_func(spell_free), g_hash_table_new(g_str_hash, g_str_equal)};

    for (size_t at = 0, length; at < size; at += length + 1) {
        length = strcspn(text + at, "\r\n");
        g_autofree char *line = g_strndup(text + at, length);
        parse_line(fullness.spells, line);
    }
    return g_memdup2(&fullness, sizeof fullness);
}

char *fullness_format(const Fullness *fullness) {
    GString *text = g_string_new(HEADER);

    FOREACH (const Spell, spell, fullness->spells) {
        g_string_append_printf(text, "%s %s %" PRIu64 " %" PRIu64, spell->is_watch ? "watched" : "full", spell->subject,
                               spell->start / USEC_PER_SEC, (spell->end + USEC_PER_SEC - 1) / USEC_PER_SEC);
        for (Filler filler = 0; !spell->is_watch && filler < N_FILLERS; filler++)
            g_string_append_printf(text, " %.1f", spell->seconds[filler]);
        if (!spell->is_watch)
            g_string_append_printf(text, " %.1f%s%s", spell->lead, spell->leader ? " " : "",
                                   spell->leader ? spell->leader : "");
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, false);
}

void fullness_free(Fullness *fullness) {
    g_hash_table_unref(fullness->watches);
    g_ptr_array_unref(fullness->spells);
    g_free(fullness);
}

static void begin_watch(Fullness *fullness, const char *subject, uint64_t now) {
    Spell *spell = spell_add(fullness->spells, subject, now, now, true);

    g_hash_table_replace(fullness->watches, spell->subject, spell);
}

void fullness_catch_up(Fullness *fullness, uint64_t now) {
    g_autoptr(GPtrArray) subjects = sorted_keys(fullness->watches);

    FOREACH (const char, subject, subjects) {
        Spell *spell = g_hash_table_lookup(fullness->watches, subject);
        if (now >= spell->end && now <= spell->end + LONGEST_SILENCE)
            spell->end = now;
        else
            begin_watch(fullness, subject, now);
    }
}

void fullness_watch(Fullness *fullness, Resource resource, const char *disk, bool is_watched, uint64_t now) {
    g_autofree char *subject = subject_of(resource, disk);

    if (is_watched == (bool)g_hash_table_contains(fullness->watches, subject))
        return;
    fullness_catch_up(fullness, now);
    if (is_watched)
        begin_watch(fullness, subject, now);
    else
        g_hash_table_remove(fullness->watches, subject);
}

static Spell *find_ongoing(const Fullness *fullness, const char *subject, Filler filler, uint64_t start) {
    for (unsigned i = fullness->spells->len; i-- > 0;) {
        Spell *spell = fullness->spells->pdata[i];
        if (!spell->is_watch && spell->seconds[filler] > 0 && streq(spell->subject, subject))
            return start <= spell->end + PAUSE && spell->start / USEC_PER_HOUR == start / USEC_PER_HOUR ? spell : NULL;
    }
    return NULL;
}

void fullness_add(Fullness *fullness, Resource resource, const char *disk, Filling filling, uint64_t now) {
    g_autofree char *subject = subject_of(resource, disk), *unit = filling.unit ? text_printable(filling.unit) : NULL;
    Spell news = {subject, now - (uint64_t)(filling.seconds * USEC_PER_SEC), now, .leader = unit, filling.seconds};
    Spell *spell = find_ongoing(fullness, subject, filling.filler, news.start);

    news.seconds[filling.filler] = filling.seconds;
    absorb(spell ? spell : spell_add(fullness->spells, subject, news.start, now, false), &news);
}

static int compare_ends(const void *a, const void *b) {
    uint64_t x = (*(const Spell *const *)a)->end, y = (*(const Spell *const *)b)->end;

    return (x > y) - (x < y);
}

static void coarsen(Fullness *fullness, uint64_t now) {
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t count;
    g_autofree Spell **spells = (Spell **)g_ptr_array_steal(fullness->spells, &count);

    for (size_t i = 0; i < count; i++) {
        Spell *spell = spells[i];
        uint64_t step = spell->end + HOURLY_FOR < now ? USEC_PER_DAY : USEC_PER_HOUR;
        g_autofree char *key = g_strdup_printf("%s %" PRIu64, spell->subject, spell->start / step);
        bool is_past = !spell->is_watch && spell->end + FINE_FOR < now;
        Spell *sum = is_past ? g_hash_table_lookup(sums, key) : NULL;

        if (sum) {
            absorb(sum, spell);
            spell_free(spell);
            continue;
        }
        g_ptr_array_add(fullness->spells, spell);
        if (is_past)
            g_hash_table_insert(sums, g_steal_pointer(&key), spell);
    }
}

void fullness_compact(Fullness *fullness, uint64_t now) {
    GPtrArray *spells = fullness->spells;
    uint64_t horizon = now - MIN(now, KEPT_FOR);

    coarsen(fullness, now);
    g_ptr_array_sort(spells, compare_ends);
    for (unsigned i = 0; i < spells->len;) {
        const Spell *spell = spells->pdata[i];
        if (spell->end >= horizon && spells->len <= SPELLS_MAX)
            break;
        if (g_hash_table_lookup(fullness->watches, spell->subject) == spell) {
            i++;
            continue;
        }
        horizon = MAX(horizon, spell->end);
        g_ptr_array_remove_index(spells, i);
    }
    /* What has been dropped must not pass for a time with room. */
    FOREACH (Spell, spell, spells)
        if (spell->is_watch)
            spell->start = CLAMP(horizon, spell->start, spell->end);
}

static const char *judge(const double seconds[N_FILLERS], double full, double watched) {
    double telling = fmax(TELLING_SECONDS, TELLING_PART * full), often = fmax(telling, OFTEN * watched);
    bool has_neighbour = seconds[FILLER_JOBS] + seconds[FILLER_CULPRIT] >= telling;

    if (seconds[FILLER_SERVICES] >= often)
        return has_neighbour ? "both" : "too-small";
    return has_neighbour ? "neighbour" : full >= fmax(OFTEN * watched, 1) ? "unclear" : "room";
}

typedef struct Total {
    const char *subject;
    double seconds[N_FILLERS], watched;
    GHashTable *leads; /* a unit -> its seconds */
} Total;

static void total_free(void *total) {
    g_hash_table_unref(((Total *)total)->leads);
    g_free(total);
}

static void total_add(Total *total, const Spell *spell, uint64_t overlap) {
    double part = (double)overlap / (double)(spell->end - spell->start);

    total->watched += spell->is_watch ? (double)overlap / USEC_PER_SEC : 0;
    for (Filler filler = 0; filler < N_FILLERS; filler++)
        total->seconds[filler] += part * spell->seconds[filler];
    if (!spell->leader)
        return;
    if (!g_hash_table_contains(total->leads, spell->leader))
        g_hash_table_insert(total->leads, spell->leader, g_new0(double, 1));
    *(double *)g_hash_table_lookup(total->leads, spell->leader) += part * spell->lead;
}

static const char *find_leader(const Total *total, double full) {
    GHashTableIter iter = table_begin(total->leads);

    for (void *unit, *seconds; g_hash_table_iter_next(&iter, &unit, &seconds);)
        if (*(double *)seconds > full / 2)
            return unit;
    return NULL;
}

static GVariant *describe(const Total *sum) {
    static const char *const names[N_FILLERS] = {"jobs-usec", "culprits-usec", "services-usec", "unknown-usec"};
    bool is_disk = g_str_has_prefix(sum->subject, DISK_PREFIX);
    Dict dict = DICT_INIT;
    double full = 0;

    for (Filler filler = 0; filler < N_FILLERS; filler++)
        full += sum->seconds[filler];
    double watched = fmax(sum->watched, full);
    const char *verdict = judge(sum->seconds, full, watched);
    /* A service that has filled it for longer than the neighbours have would be taken for one of them. */
    bool may_name = !streq(verdict, "neighbour") || sum->seconds[FILLER_JOBS] + sum->seconds[FILLER_CULPRIT] > full / 2;

    dict_put_string(&dict, "resource", is_disk ? pressure_resources[RESOURCE_IO] : sum->subject);
    dict_put_string(&dict, "disk", is_disk ? sum->subject + strlen(DISK_PREFIX) : NULL);
    dict_put_string(&dict, "verdict", verdict);
    dict_put_number(&dict, "watched-usec", (uint64_t)(watched * USEC_PER_SEC));
    dict_put_number(&dict, "full-usec", (uint64_t)(full * USEC_PER_SEC));
    for (Filler filler = 0; filler < N_FILLERS; filler++)
        dict_put_number(&dict, names[filler], (uint64_t)(sum->seconds[filler] * USEC_PER_SEC));
    dict_put_string(&dict, "unit", may_name ? find_leader(sum, full) : NULL);
    return dict_end(&dict);
}

/* Disks come first, then the RAM, and then the CPUs. */
static int compare_subjects(const void *a, const void *b) {
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    int order = streq(x, "cpu") - streq(y, "cpu");

    return order != 0 ? order : strverscmp(x, y);
}

GPtrArray *fullness_sum(const Fullness *fullness, uint64_t since, uint64_t until) {
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, total_free);
    GPtrArray *resources = dict_list_new();

    FOREACH (const Spell, spell, fullness->spells) {
        uint64_t start = MAX(spell->start, since), end = MIN(spell->end, until);
        if (start >= end)
            continue;

        if (!g_hash_table_contains(totals, spell->subject)) {
            Total total = {spell->subject, .leads = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
            g_hash_table_insert(totals, spell->subject, g_memdup2(&total, sizeof total));
        }
        total_add(g_hash_table_lookup(totals, spell->subject), spell, end - start);
    }

    g_autoptr(GPtrArray) subjects = sorted_keys(totals);
    g_ptr_array_sort(subjects, compare_subjects);
    FOREACH (const char, subject, subjects)
        g_ptr_array_add(resources, describe(g_hash_table_lookup(totals, subject)));
    return resources;
}
