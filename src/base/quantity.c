#include <sys/sysmacros.h>

#include "base/quantity.h"

#include "base/text.h"

#define DIGITS "0123456789"
#define FRACTION_DIGITS_MAX 9

/* whole + numerator / denominator */
typedef struct Decimal {
    uint64_t whole, numerator, denominator;
} Decimal;

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

static bool read_digits(const char **cursor, uint64_t *number) {
    for (; g_ascii_isdigit(**cursor); (*cursor)++)
        if (!g_uint64_checked_mul(number, *number, 10) ||
            !g_uint64_checked_add(number, *number, (uint64_t)(**cursor - '0')))
            return false;
    return true;
}

static bool at_thousands_group(const char *text) {
    return *text && strchr(",_' ", *text) && strspn(text + 1, DIGITS) == 3;
}

/* "1,5" and "1,000,000" have one reading each. "1,500" has two and is refused. */
static int read_decimal(const char *text, const char **cursor, Decimal *ret, char **error) {
    const char *at = skip_blanks(*cursor);
    Decimal number = {.denominator = 1};

    if (*at == '-' && g_ascii_isdigit(at[1]))
        return fail(error, -ERANGE, "\"%s\" is negative", text);
    at += *at == '+';
    size_t leading = strspn(at, DIGITS);
    if (leading == 0 && !(*at == '.' && g_ascii_isdigit(at[1])))
        return fail(error, -EINVAL, "\"%s\" is not a number", text);

    bool fits = read_digits(&at, &number.whole);
    bool grouped = leading <= 3 && number.whole > 0 && at_thousands_group(at);
    if (grouped && *at == ',' && !at_thousands_group(at + 4) && at[4] != '.')
        return fail(error, -EINVAL, "the comma in \"%s\" is ambiguous: leave it out, or write a decimal point", text);
    while (fits && grouped && at_thousands_group(at)) {
        at++;
        fits = read_digits(&at, &number.whole);
    }
    if (!fits)
        return fail(error, -ERANGE, "\"%s\" is too large", text);

    if ((*at == '.' || *at == ',') && g_ascii_isdigit(at[1])) {
        size_t digits = strspn(++at, DIGITS);
        if (digits > FRACTION_DIGITS_MAX)
            return fail(error, -EINVAL, "\"%s\" has too many decimals", text);
        read_digits(&at, &number.numerator);
        while (digits-- > 0)
            number.denominator *= 10;
    }

    *cursor = skip_blanks(at);
    *ret = number;
    return 0;
}

/* "2.000" is two thousand in much of the world. */
static bool is_whole(Decimal number) {
    return number.numerator == 0 && number.denominator != 1000;
}

/* Rounds down. UINT64_MAX is kept free to mean "no limit". */
static int scale(const char *text, Decimal number, uint64_t unit, uint64_t *ret, char **error) {
    uint64_t fraction = unit / number.denominator * number.numerator +
                        unit % number.denominator * number.numerator / number.denominator;
    uint64_t product;

    if (!g_uint64_checked_mul(&product, number.whole, unit) || add_saturating(product, fraction) == UINT64_MAX)
        return fail(error, -ERANGE, "\"%s\" is too large", text);
    *ret = product + fraction;
    return 0;
}

static uint64_t read_multiplier(const char **cursor, SizeBase base) {
    static const char prefixes[] = "KMGTPE";
    const char *prefix = **cursor ? strchr(prefixes, g_ascii_toupper(**cursor)) : NULL;
    uint64_t multiplier = 1;

    if (!prefix)
        return 1;
    (*cursor)++;
    if (g_ascii_tolower(**cursor) == 'i' && !strcaseeq(*cursor, "iops")) {
        base = SIZE_BINARY;
        (*cursor)++;
    }
    for (const char *step = prefixes; step <= prefix; step++)
        multiplier *= base;
    return multiplier;
}

static int parse_scaled(const char *text, SizeBase base, const char *const *endings, const char *example, uint64_t *ret,
                        char **error) {
    const char *at = text;
    Decimal number;
    int r = read_decimal(text, &at, &number, error);
    if (r < 0)
        return r;

    uint64_t multiplier = read_multiplier(&at, base);
    g_auto(GStrv) words = text_split(at, " \t\n");
    g_autofree char *tight = g_strjoinv("", words), *ending = g_ascii_strdown(tight, -1);
    if (*ending && !string_in(ending, endings))
        return fail(error, -EINVAL, "\"%s\" has an unknown unit: write it like %s", text, example);
    if (multiplier == 1 && !is_whole(number))
        return fail(error, -EINVAL, "\"%s\" is not a whole number", text);
    return scale(text, number, multiplier, ret, error);
}

int parse_count(const char *text, uint64_t *ret, char **error) {
    const char *at = text;
    Decimal number;
    int r = read_decimal(text, &at, &number, error);
    if (r < 0)
        return r;
    if (*at || !is_whole(number))
        return fail(error, -EINVAL, "\"%s\" is not a whole number", text);
    return scale(text, number, 1, ret, error);
}

int parse_size(const char *text, SizeBase base, uint64_t *ret, char **error) {
    return parse_scaled(text, base, STRINGS("b", "bytes"), _("512M or 1.5G"), ret, error);
}

int parse_bandwidth(const char *text, uint64_t *ret, char **error) {
    int r =
        parse_scaled(text, SIZE_DECIMAL, STRINGS("b", "bytes", "/s", "b/s", "bytes/s", "/sec", "b/sec", "bytes/sec"),
                     _("50M or 50MiB/s, in bytes"), ret, error);

    /* Only an upper-case prefix with a lower-case b, as in Mb, suggests bits. */
    const char *prefix = strpbrk(text, "KMGTPE"), *unit = prefix ? skip_blanks(prefix + 1 + (prefix[1] == 'i')) : "";
    if (r >= 0 && unit[0] == 'b' && unit[1] != 'y')
        return fail(error, UNSAFE_VALUE, "\"%s\" is ambiguous: it may mean bits. Give bytes, as in 100M or 100MB/s",
                    text);
    return r;
}

int parse_iops(const char *text, uint64_t *ret, char **error) {
    return parse_scaled(text, SIZE_DECIMAL, STRINGS("iops", "/s", "/sec"), _("500 or 10K"), ret, error);
}

int parse_percent(const char *text, uint64_t *ret, char **error) {
    const char *at = text;
    Decimal number;
    int r = read_decimal(text, &at, &number, error);
    if (r < 0)
        return r;
    if (*skip_blanks(at + (*at == '%')))
        return fail(error, -EINVAL, "\"%s\" is not a percentage", text);
    if (number.numerator * ONE_PERCENT % number.denominator != 0)
        return fail(error, -EINVAL, "\"%s\" has more than two decimals", text);
    return scale(text, number, ONE_PERCENT, ret, error);
}

static const struct {
    uint64_t usec;
    const char *names[7]; /* the first is printed */
} time_units[] = {
    {USEC_PER_DAY * 7, {"w", "week", "weeks"}},
    {USEC_PER_DAY, {"d", "day", "days"}},
    {USEC_PER_HOUR, {"h", "hr", "hour", "hours"}},
    {USEC_PER_MINUTE, {"min", "m", "minute", "minutes"}},
    {USEC_PER_SEC, {"s", "sec", "second", "seconds"}},
    {USEC_PER_MSEC, {"ms", "msec", "millisecond", "milliseconds"}},
    {1, {"us", "usec", "µs", "μs", "microsecond", "microseconds"}},
};

static uint64_t find_time_unit(const char *name, size_t length) {
    /* To systemd a capital M is a month. */
    if (length == 1 && *name == 'M')
        return 0;

    g_autofree char *lower = g_ascii_strdown(name, (gssize)length);
    for (size_t i = 0; i < G_N_ELEMENTS(time_units); i++)
        if (string_in(lower, time_units[i].names))
            return time_units[i].usec;
    return 0;
}

int parse_timespan(const char *text, uint64_t bare_unit, uint64_t *ret, char **error) {
    const char *at = text;
    uint64_t total = 0;

    do {
        bool first = at == text;
        Decimal number;
        int r = read_decimal(text, &at, &number, error);
        if (r < 0)
            return r;

        size_t length = strcspn(at, DIGITS " \t");
        uint64_t unit = first && !*at ? bare_unit : find_time_unit(at, length), term;
        if (unit == 0)
            return fail(error, -EINVAL, "\"%s\" is not a time span: write it like 25ms, 90s or 1h 30min", text);
        if (unit == 1 && !is_whole(number))
            return fail(error, -EINVAL, "\"%s\" is not a whole number of microseconds", text);
        r = scale(text, number, unit, &term, error);
        if (r < 0)
            return r;
        total = add_saturating(total, term);
        at = skip_blanks(at + length);
    } while (*at);

    if (total == UINT64_MAX)
        return fail(error, -ERANGE, "\"%s\" is too large", text);
    *ret = total;
    return 0;
}

int parse_boolean(const char *text, bool *ret, char **error) {
    g_autofree char *lower = g_ascii_strdown(text, -1);

    if (string_in(lower, STRINGS("yes", "y", "true", "on", "1")))
        *ret = true;
    else if (string_in(lower, STRINGS("no", "n", "false", "off", "0")))
        *ret = false;
    else
        return fail(error, -EINVAL, "\"%s\" is neither yes nor no", text);
    return 0;
}

char *format_number(uint64_t number) {
    return number == UNLIMITED ? g_strdup("infinity") : g_strdup_printf("%" PRIu64, number);
}

char *format_percent(uint64_t hundredths) {
    uint64_t whole = hundredths / 100, rest = hundredths % 100;

    if (rest == 0)
        return g_strdup_printf("%" PRIu64 "%%", whole);
    if (rest % 10 == 0)
        return g_strdup_printf("%" PRIu64 ".%" PRIu64 "%%", whole, rest / 10);
    return g_strdup_printf("%" PRIu64 ".%02" PRIu64 "%%", whole, rest);
}

char *format_timespan(uint64_t usec) {
    GString *out = g_string_new(usec == 0 ? "0s" : NULL);

    for (size_t i = 0; usec > 0 && i < G_N_ELEMENTS(time_units); i++)
        if (usec >= time_units[i].usec) {
            g_string_append_printf(out, "%s%" PRIu64 "%s", out->len > 0 ? " " : "", usec / time_units[i].usec,
                                   time_units[i].names[0]);
            usec %= time_units[i].usec;
        }
    return g_string_free(out, false);
}

char *format_size(uint64_t bytes, SizeBase base) {
    if (bytes == UNLIMITED || bytes < base)
        return format_number(bytes);

    const char *prefix = "KMGTPE";
    uint64_t unit = base;
    for (; (double)bytes / (double)unit >= base - 0.05; prefix++)
        unit *= base;

    uint64_t tenths = (uint64_t)((double)bytes * 10 / (double)unit + 0.5);
    if (tenths % 10 == 0)
        return g_strdup_printf("%" PRIu64 "%c", tenths / 10, *prefix);
    return g_strdup_printf("%" PRIu64 ".%" PRIu64 "%c", tenths / 10, tenths % 10, *prefix);
}

char *format_rate(double bytes) {
    g_autofree char *size = format_size(bytes > 0 ? (uint64_t)bytes : 0, SIZE_DECIMAL);
    int digits = (int)strspn(size, G_CSET_DIGITS ".");

    return g_strdup_printf("%.*s %sB/s", digits, size, size[digits] == 'K' ? "k" : size + digits);
}

uint64_t percent_of(uint64_t whole, uint64_t hundredths) {
    return whole / HUNDRED_PERCENT * hundredths + whole % HUNDRED_PERCENT * hundredths / HUNDRED_PERCENT;
}

const char *parse_device_number(const char *line, dev_t *ret) {
    char *end;

    if (!g_ascii_isdigit(*line))
        return NULL;
    unsigned major = (unsigned)g_ascii_strtoull(line, &end, 10);
    if (*end != ':' || !g_ascii_isdigit(end[1]))
        return NULL;
    *ret = makedev(major, (unsigned)g_ascii_strtoull(end + 1, &end, 10));
    return end + strspn(end, " ");
}

char *format_rough_timespan(uint64_t usec) {
    uint64_t step = usec > 10 * USEC_PER_MINUTE ? USEC_PER_MINUTE : USEC_PER_SEC;

    return format_timespan((usec + step / 2) / step * step);
}
