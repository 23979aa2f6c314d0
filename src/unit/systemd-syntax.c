#include "unit/systemd-syntax.h"

#include <limits.h>

#include "base/text.h"
#include "config/setting.h"

#define BLANKS " \t\n\r"

/* 365.25 days, of which a month is a twelfth. */
#define USEC_PER_YEAR (8766 * USEC_PER_HOUR)

static const char *skip_blanks(const char *text) {
    return text + strspn(text, BLANKS);
}

/* Reads an integer with an optional sign, and moves the cursor past it. */
static bool take_integer(const char **cursor, unsigned base, uint64_t *ret) {
    const char *start = skip_blanks(*cursor);
    char *end;

    errno = 0;
    *ret = g_ascii_strtoull(start, &end, base);
    *cursor = end;
    return errno == 0 && end > start && (*start != '-' || *ret == 0);
}

/* The prefix gives the base, so a weight of 0100 is 64. */
static bool parse_integer(const char *text, uint64_t *ret) {
    unsigned base = 0;

    text = skip_blanks(text);
    if (text[0] == '0' && text[1] && strchr("bBoO", text[1])) {
        base = g_ascii_tolower(text[1]) == 'b' ? 2 : 8;
        text += 2;
    }
    return take_integer(&text, base, ret) && !*text;
}

/* Gives hundredths of a percent. Each sign allows as many decimals as that can hold. */
static bool parse_share(const char *text, uint64_t *ret) {
    static const struct {
        const char *sign;
        uint64_t scale;
    } signs[] = {{"%", 100}, {"‰", 10}, {"‱", 1}};

    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (!g_str_has_suffix(text, signs[i].sign))
            continue;

        g_autofree char *number = g_strndup(text, strlen(text) - strlen(signs[i].sign));
        g_auto(GStrv) parts = g_strsplit(number, ".", 2);
        uint64_t step = signs[i].scale;
        if (!parts[0] || !parse_integer(parts[0], ret) || *ret > INT_MAX || streq(parts[1], ""))
            return false;

        *ret *= step;
        for (const char *digit = parts[1]; digit && *digit; digit++) {
            step /= 10;
            if (!g_ascii_isdigit(*digit) || step == 0)
                return false;
            *ret += step * (uint64_t)g_ascii_digit_value(*digit);
        }
        return *ret <= INT_MAX;
    }
    return false;
}

/* Reads "12", "12." or "12.5". */
static bool take_decimal(const char **cursor, uint64_t *ret_whole, double *ret_fraction) {
    uint64_t decimals = 0;

    *ret_fraction = 0;
    if (*skip_blanks(*cursor) == '-' || !take_integer(cursor, 10, ret_whole))
        return false;
    if (**cursor != '.')
        return true;

    size_t count = strspn(++*cursor, G_CSET_DIGITS);
    if (count > 0 && !take_integer(cursor, 10, &decimals))
        return false;
    for (*ret_fraction = (double)decimals; count > 0; count--)
        *ret_fraction /= 10;
    return true;
}

/* A sum such as "1G 512M". Suffixes are capitals and come in falling order, and a bare number can only be last. */
static bool parse_size_sum(const char *text, uint64_t base, uint64_t *ret) {
    static const char suffixes[] = "EPTGMKB";
    const char *allowed = suffixes;

    *ret = 0;
    do {
        uint64_t whole, factor = 1, term;
        double fraction;
        if (!allowed || !take_decimal(&text, &whole, &fraction))
            return false;

        text = skip_blanks(text);
        const char *suffix = *text ? strchr(allowed, *text) : NULL;
        for (const char *at = suffix; at && *at != 'B'; at++)
            factor *= base;
        text += suffix != NULL;
        allowed = suffix ? suffix + 1 : NULL;

        if (!g_uint64_checked_mul(&term, whole, factor) || (fraction > 0 && whole >= UINT64_MAX / factor) ||
            !g_uint64_checked_add(ret, *ret, term + (uint64_t)(fraction * (double)factor)))
            return false;
    } while (*text);
    return true;
}

/* Takes the longest unit that the text starts with, and returns its microseconds. Without one, it is seconds. */
static uint64_t take_time_unit(const char **cursor) {
    static const struct {
        const char *names[5];
        uint64_t usec;
    } units[] = {
        {{"us", "usec", "\u00b5s", "\u03bcs"}, 1},         {{"ms", "msec"}, USEC_PER_MSEC},
        {{"s", "sec", "second", "seconds"}, USEC_PER_SEC}, {{"m", "min", "minute", "minutes"}, USEC_PER_MINUTE},
        {{"h", "hr", "hour", "hours"}, USEC_PER_HOUR},     {{"d", "day", "days"}, USEC_PER_DAY},
        {{"w", "week", "weeks"}, 7 * USEC_PER_DAY},        {{"M", "month", "months"}, USEC_PER_YEAR / 12},
        {{"y", "year", "years"}, USEC_PER_YEAR},
    };
    const char *text = skip_blanks(*cursor);
    uint64_t usec = USEC_PER_SEC;
    size_t longest = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        FOREACH_STRING (name, units[i].names)
            if (g_str_has_prefix(text, name) && strlen(name) > longest) {
                longest = strlen(name);
                usec = units[i].usec;
            }
    *cursor = text + longest;
    return usec;
}

/* Adds one term, such as "2.5ms" or ".5". */
static bool add_time_term(const char **cursor, uint64_t *sum) {
    uint64_t whole = 0;
    if (**cursor == '-' || (**cursor != '.' && !take_integer(cursor, 10, &whole)))
        return false;

    bool has_point = **cursor == '.';
    const char *decimals = *cursor + has_point, *end = decimals + strspn(decimals, G_CSET_DIGITS);
    *cursor = end;
    uint64_t unit = take_time_unit(cursor);
    /* A term ends with a unit or a blank, so "1.2.3" is no sum. */
    if ((has_point && end == decimals) || (*cursor == end && *end) || whole > INT64_MAX || whole >= UNLIMITED / unit)
        return false;

    uint64_t term = whole * unit;
    for (; decimals < end; decimals++) {
        unit /= 10;
        term += unit * (uint64_t)g_ascii_digit_value(*decimals);
    }
    return g_uint64_checked_add(sum, *sum, term) && *sum != UNLIMITED;
}

static bool parse_time_sum(const char *text, uint64_t *ret) {
    *ret = 0;
    for (; *text; text = skip_blanks(text))
        if (!add_time_term(&text, ret))
            return false;
    return true;
}

static bool parse_memory(Setting *setting, const char *text) {
    uint64_t share;

    if (parse_share(text, &share) && share <= HUNDRED_PERCENT) {
        setting->share = share;
        setting->number = share > 0 ? UNLIMITED : 0;
    } else if (!parse_size_sum(text, 1024, &setting->number) || setting->number == UNLIMITED)
        return false;
    return setting->number > 0 || (setting->key != KEY_MEMORY_HIGH && setting->key != KEY_MEMORY_MAX);
}

static bool parse_choice(Setting *setting, const char *text) {
    for (setting->number = 0; keys[setting->key].choices[setting->number]; setting->number++)
        if (streq(text, keys[setting->key].choices[setting->number]))
            return true;
    return false;
}

/* Only weights have the same range in systemd as in our config. */
static bool parse_number(Setting *setting, const char *text) {
    const Key *key = &keys[setting->key];
    uint64_t *number = &setting->number;

    if (streq(text, "infinity")) {
        *number = UNLIMITED;
        return key->kind == VALUE_MEMORY || key->kind == VALUE_TIMESPAN || key_is_io_max(setting->key);
    }
    if (streq(text, "idle")) {
        *number = CPU_WEIGHT_IDLE;
        return setting->key == KEY_CPU_WEIGHT;
    }

    switch (key->kind) {
    case VALUE_MEMORY:
        return parse_memory(setting, text);
    case VALUE_BANDWIDTH:
    case VALUE_IOPS:
        return parse_size_sum(text, 1000, number) && *number > 0;
    case VALUE_TIMESPAN:
        return parse_time_sum(text, number);
    case VALUE_PERCENT:
        return parse_share(text, number) && (setting->key == KEY_CPU_QUOTA ? *number > 0 : *number <= HUNDRED_PERCENT);
    case VALUE_CHOICE:
        return parse_choice(setting, text);
    default:
        return parse_integer(text, number) && *number >= key->minimum && *number <= key->maximum;
    }
}

/* Quotes may open anywhere in the word. A backslash keeps the next character as it is, even inside quotes. */
static char *take_word(const char **cursor) {
    g_autoptr(GString) word = g_string_new(NULL);
    const char *at = *cursor;
    char quote = '\0';

    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == quote)
            quote = '\0';
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else if (*at == '\\' && !*++at)
            return NULL;
        else
            g_string_append_c(word, *at);
    }
    *cursor = skip_blanks(at);
    return quote ? NULL : g_string_free(g_steal_pointer(&word), false);
}

/* Turns "%%" into "%". Fails on a specifier such as %i, whose meaning depends on the unit and on systemd's version. */
static bool unescape_percent_signs(GString *path) {
    for (size_t i = 0; i < path->len; i++) {
        if (path->str[i] == '%' && g_ascii_isalnum(path->str[i + 1]))
            return false;
        if (path->str[i] == '%' && path->str[i + 1] == '%')
            g_string_erase(path, (gssize)i, 1);
    }
    return true;
}

static int parse_path(Setting *setting, const char *word) {
    g_auto(GStrv) parts = text_split(word, "/");
    g_autoptr(GString) path = g_string_new(NULL);

    FOREACH_STRING (part, parts) {
        /* Newer versions of systemd drop ".." at the root, and older ones ignore the line. */
        if (streq(part, "..") && path->len == 0 && *word == '/')
            return -EOPNOTSUPP;
        if (streq(part, "..") || strlen(part) > NAME_MAX)
            return -EINVAL;
        if (!streq(part, "."))
            g_string_append_printf(path, "/%s", part);
    }
    if (!*word || path->len >= PATH_MAX)
        return -EINVAL;
    if (*word != '/' || !unescape_percent_signs(path) || !text_is_printable(path->str))
        return -EOPNOTSUPP;

    setting->item = g_strdup(path->len > 0 ? path->str : "/");
    return 0;
}

static int parse_value(Setting *setting, const char *text) {
    if (!*text) {
        setting->unset = true;
        /* The one property that an empty value does not reset. */
        return setting->key == KEY_OOM_PREFERENCE ? -EINVAL : 0;
    }
    if (!keys[setting->key].per_device)
        return parse_number(setting, text) ? 0 : -EINVAL;

    g_autofree char *word = take_word(&text);
    return word && *text && parse_number(setting, text) ? parse_path(setting, word) : -EINVAL;
}

int systemd_value_parse(KeyId key, const char *text, GPtrArray *settings) {
    g_autoptr(Setting) setting = setting_new(key, (Origin){0});

    g_assert(key < N_PROPERTY_KEYS);
    int r = g_utf8_validate(text, -1, NULL) ? parse_value(setting, text) : -EINVAL;
    if (r < 0)
        return r;

    g_ptr_array_add(settings, g_steal_pointer(&setting));
    return 0;
}
