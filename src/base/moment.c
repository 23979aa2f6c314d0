#include "base/moment.h"

#include <time.h>

#include "base/quantity.h"

static int parse_relative(const char *span, int sign, uint64_t now, uint64_t *ret, char **error) {
    uint64_t usec;

    int r = parse_timespan(span, USEC_PER_SEC, &usec, error);
    if (r >= 0)
        *ret = sign < 0 ? now - MIN(usec, now) : add_saturating(now, usec);
    return r;
}

/* Returns what follows the day, which is today if the text names none. */
static const char *take_day(const char *text, struct tm *time) {
    static const char *const days[] = {"yesterday", "today", "tomorrow"};

    for (size_t i = 0; i < G_N_ELEMENTS(days); i++)
        if (g_ascii_strncasecmp(text, days[i], strlen(days[i])) == 0) {
            time->tm_mday += (int)i - 1;
            return text + strlen(days[i]);
        }
    FOREACH_STRING (format, STRINGS("%a %Y-%m-%d", "%Y-%m-%d")) {
        struct tm date = *time;
        const char *rest = strptime(text, format, &date);
        if (rest && date.tm_year >= 70 &&
            g_date_valid_dmy((GDateDay)date.tm_mday, (GDateMonth)(date.tm_mon + 1), (GDateYear)(date.tm_year + 1900))) {
            *time = date;
            return rest + (*rest == 'T');
        }
    }
    return text;
}

static bool parse_absolute(const char *text, uint64_t now, uint64_t *ret) {
    bool utc = g_str_has_suffix(text, " UTC") || g_str_has_suffix(text, "Z");
    time_t seconds = (time_t)(now / USEC_PER_SEC);
    struct tm day;

    if (!*text || !(utc ? gmtime_r : localtime_r)(&seconds, &day))
        return false;

    const char *rest = take_day(text, &day);
    FOREACH_STRING (format, STRINGS(" %H:%M:%S", " %H:%M", "")) {
        struct tm time = {.tm_mday = day.tm_mday, .tm_mon = day.tm_mon, .tm_year = day.tm_year, .tm_isdst = -1};
        const char *end = strptime(rest, format, &time);
        if (!end || !string_in(end, STRINGS("", " UTC", "Z")) || end == text)
            continue;
        seconds = utc ? timegm(&time) : mktime(&time);
        *ret = (uint64_t)MAX(seconds, 0) * USEC_PER_SEC;
        return true;
    }
    return false;
}

int moment_parse(const char *text, uint64_t now, uint64_t *ret, char **error) {
    g_autofree char *word = g_strstrip(g_strdup(text));

    if (strcaseeq(word, "now"))
        return parse_relative("0", 1, now, ret, error);
    if (*word == '-' || *word == '+' || *word == '@')
        return parse_relative(word + 1, *word == '-' ? -1 : 1, *word == '@' ? 0 : now, ret, error);
    if (g_str_has_suffix(word, " ago")) {
        *strrchr(word, ' ') = '\0';
        return parse_relative(word, -1, now, ret, error);
    }
    if (!parse_absolute(word, now, ret))
        return fail(error, -EINVAL, "\"%.60s\" is no time such as \"2026-12-29 03:00\", 03:00, yesterday or -2h", text);
    return 0;
}

char *moment_format(uint64_t usec, const char *format) {
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((int64_t)(usec / USEC_PER_SEC));

    return time ? g_date_time_format(time, format) : g_strdup("?");
}

char *moment_describe(uint64_t usec, uint64_t beside) {
    uint64_t distance = MAX(usec, beside) - MIN(usec, beside);

    return moment_format(usec, distance < 12 * USEC_PER_HOUR ? "%H:%M"
                               : distance < 6 * USEC_PER_DAY ? "%A %H:%M"
                                                             : "%Y-%m-%d");
}
