#include "config/cost.h"

#include <math.h>
#include <stddef.h>

#include "base/quantity.h"
#include "base/text.h"

#define N_PARAMETERS 6

typedef struct Parameter {
    const char *name;
    size_t offset;
    int (*parse)(const char *text, uint64_t *ret, char **error);
    uint64_t minimum, maximum;
} Parameter;

static int parse_latency(const char *text, uint64_t *ret, char **error) {
    return parse_timespan(text, 1, ret, error);
}

/* The kernel would take 0 and make that part of every request free, and it clamps or cuts the rest in silence. */
#define MODEL(name, parser)                                                                                            \
    { #name, offsetof(CostModel, name), parser, 1, INT64_MAX }
#define QOS(name, parser, minimum, maximum)                                                                            \
    { #name, offsetof(CostQos, name), parser, minimum, maximum }

static const Parameter model_parameters[N_PARAMETERS] = {
    MODEL(rbps, parse_bandwidth), MODEL(rseqiops, parse_iops), MODEL(rrandiops, parse_iops),
    MODEL(wbps, parse_bandwidth), MODEL(wseqiops, parse_iops), MODEL(wrandiops, parse_iops),
};

static const Parameter flush_parameter = {"flushiops", offsetof(CostModel, flushiops), parse_iops, 0, INT64_MAX};

static const Parameter qos_parameters[N_PARAMETERS] = {
    QOS(rpct, parse_percent, 0, HUNDRED_PERCENT),
    QOS(rlat, parse_latency, 0, UINT32_MAX),
    QOS(wpct, parse_percent, 0, HUNDRED_PERCENT),
    QOS(wlat, parse_latency, 0, UINT32_MAX),
    QOS(min, parse_percent, ONE_PERCENT, 10000 * ONE_PERCENT),
    QOS(max, parse_percent, ONE_PERCENT, 10000 * ONE_PERCENT),
};

static char *format_value(const Parameter *parameter, uint64_t value) {
    if (parameter->parse == parse_percent)
        return g_strdup_printf("%" PRIu64 ".%02" PRIu64, value / 100, value % 100);
    return format_number(value);
}

/* Splits into "name=value" pairs. A word that starts no pair belongs to the value before it, as in "min=50 %". */
static GPtrArray *split_pairs(const char *text) {
    g_autoptr(GString) tight = g_string_new(NULL);
    g_auto(GStrv) sides = g_strsplit(text, "=", -1);
    for (char **side = sides; *side; side++)
        g_string_append_printf(tight, "%s%s", side == sides ? "" : "=", g_strstrip(*side));
    /* A comma before a name separates; one before a digit is part of a number. */
    for (char *at = tight->str; *at; at++)
        if ((*at == ',' || *at == ';') && !g_ascii_isdigit(at[1]))
            *at = ' ';

    GPtrArray *pairs = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) words = text_split(tight->str, " \t\n");
    FOREACH_STRING (word, words) {
        if (strchr(word, '=') || pairs->len == 0)
            g_ptr_array_add(pairs, g_strdup(word));
        else {
            char **last = (char **)&pairs->pdata[pairs->len - 1];
            replace_string(last, g_strconcat(*last, " ", word, NULL));
        }
    }
    return pairs;
}

static bool is_device_number(const char *word) {
    size_t major = strspn(word, G_CSET_DIGITS);
    return major > 0 && word[major] == ':' && word[major + 1] &&
           !word[major + 1 + strspn(word + major + 1, G_CSET_DIGITS)];
}

static int set_parameter(const Parameter *parameter, const char *text, void *values, char **error) {
    g_autofree char *cause = NULL;
    uint64_t value;

    int r = parameter->parse(text, &value, &cause);
    if (r < 0)
        return fail(error, r == UNSAFE_VALUE ? r : -EINVAL, "%s: %s", parameter->name, cause);
    if (value < parameter->minimum || value > parameter->maximum) {
        bool low = value < parameter->minimum;
        g_autofree char *bound = format_value(parameter, low ? parameter->minimum : parameter->maximum);
        return fail(error, -ERANGE,
                    low ? N_("%s=%s is out of range: the minimum is %s")
                        : N_("%s=%s is out of range: the maximum is %s"),
                    parameter->name, text, bound);
    }
    G_STRUCT_MEMBER(uint64_t, values, parameter->offset) = value;
    return 0;
}

static int refuse_parameter(const Parameter *parameters, const char *name, const char *value, char **error) {
    if (strcaseeq(name, "enable"))
        return fail(error, -EINVAL, "enable=%s cannot be set; Manage=no leaves a disk alone", value);
    if (strcaseeq(name, "model"))
        return fail(error, -EINVAL, "model=%s is not supported; only the linear model is", value);

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < N_PARAMETERS; i++)
        g_ptr_array_add(names, (char *)parameters[i].name);
    g_autofree char *known = text_join(names, ", ");
    return fail(error, -EINVAL, "unknown parameter \"%.40s\"; expected %s", name, known);
}

/* Returns a bit for each parameter that was given. */
static int parse_line(const char *text, const Parameter *parameters, void *values, char **error) {
    g_autoptr(GPtrArray) pairs = split_pairs(text);
    int given = 0;

    FOREACH (char, pair, pairs) {
        g_autofree char *lower = g_ascii_strdown(pair, -1);
        if ((pair_index == 0 && is_device_number(pair)) ||
            string_in(lower, STRINGS("ctrl=user", "ctrl=auto", "model=linear", "enable=1")))
            continue;

        char *value = strchr(pair, '=');
        if (!value)
            return fail(error, -EINVAL, "expected name=value, found \"%.40s\"", pair);
        *value++ = '\0';

        size_t i = 0;
        while (i < N_PARAMETERS && !strcaseeq(pair, parameters[i].name))
            i++;
        if (i == N_PARAMETERS && (parameters != model_parameters || !strcaseeq(pair, flush_parameter.name)))
            return refuse_parameter(parameters, pair, value, error);

        const Parameter *parameter = i < N_PARAMETERS ? &parameters[i] : &flush_parameter;
        if (given & 1 << i)
            return fail(error, -EINVAL, "%s is given twice", parameter->name);

        int r = set_parameter(parameter, value, values, error);
        if (r < 0)
            return r;
        given |= 1 << i;
    }
    return given;
}

int cost_model_parse(const char *text, CostModel *ret, char **error) {
    CostModel model = {0};
    int given = parse_line(text, model_parameters, &model, error);
    if (given < 0)
        return given;

    for (size_t i = 0; i < N_PARAMETERS; i++)
        if (!(given & 1 << i))
            return fail(error, -EINVAL, "%s is missing; a model needs all six numbers", model_parameters[i].name);
    *ret = model;
    return 0;
}

int cost_qos_parse(const char *text, CostQos *ret, char **error) {
    CostQos qos = {.rlat = 25000, .wlat = 25000, .min = ONE_PERCENT, .max = 10000 * ONE_PERCENT};
    int given = parse_line(text, qos_parameters, &qos, error);
    if (given < 0)
        return given;
    if (given == 0)
        return fail(error, -EINVAL, "no parameter is given");
    if (qos.min > qos.max)
        return fail(error, -ERANGE, "min is above max");
    *ret = qos;
    return 0;
}

static char *format_line(const Parameter *parameters, const void *values) {
    GString *out = g_string_new(NULL);

    for (size_t i = 0; i < N_PARAMETERS; i++) {
        g_autofree char *value = format_value(&parameters[i], G_STRUCT_MEMBER(uint64_t, values, parameters[i].offset));
        g_string_append_printf(out, "%s%s=%s", i > 0 ? " " : "", parameters[i].name, value);
    }
    return g_string_free(out, false);
}

char *cost_model_format(const CostModel *model) {
    g_autofree char *line = format_line(model_parameters, model);
    return model->flushiops > 0 ? g_strdup_printf("%s flushiops=%" PRIu64, line, model->flushiops)
                                : g_steal_pointer(&line);
}

char *cost_qos_format(const CostQos *qos) {
    return format_line(qos_parameters, qos);
}

/* A promised bandwidth can lie well under what a fast disk's IOPS would move, but not this far. */
#define WIDEST_CONTRADICTION 256

static int check_direction(char direction, uint64_t bps, uint64_t sequential, uint64_t random, char **error) {
    uint64_t most = MAX(sequential, random), fewest = MIN(sequential, random);

    if (bps / (4096 / WIDEST_CONTRADICTION) < most)
        return fail(error, UNSAFE_VALUE,
                    "%cbps=%" PRIu64 " counts in bytes a second, which contradicts %" PRIu64
                    " IOPS of 4K; did you mean %" PRIu64 "%c?",
                    direction, bps, most, bps, bps < 100000 ? 'M' : 'K');
    if (bps < SLOWEST_BPS)
        return fail(error, UNSAFE_VALUE,
                    "%cbps=%" PRIu64 " is under 1M bytes a second, and would stop the disk; is a unit missing?",
                    direction, bps);
    if (fewest < SLOWEST_IOPS)
        return fail(error, UNSAFE_VALUE, "%c%siops=%" PRIu64 " is under %d, and would stop the disk; is a K missing?",
                    direction, fewest == random ? "rand" : "seq", fewest, SLOWEST_IOPS);
    return 0;
}

int cost_model_check(const CostModel *model, char **error) {
    int r = check_direction('r', model->rbps, model->rseqiops, model->rrandiops, error);
    return r < 0 ? r : check_direction('w', model->wbps, model->wseqiops, model->wrandiops, error);
}

bool cost_qos_stops_disk(const CostQos *qos, const CostModel *model) {
    uint64_t iops = MIN(MIN(model->rseqiops, model->rrandiops), MIN(model->wseqiops, model->wrandiops));

    /* A model at the floor may still get an ordinary ceiling. */
    return qos->max < HUNDRED_PERCENT / 4 && (percent_of(MIN(model->rbps, model->wbps), qos->max) < SLOWEST_BPS ||
                                              percent_of(iops, qos->max) < SLOWEST_IOPS);
}

/* A target that is always missed drives the rate down to min. A fast disk meets a few hundred microseconds, so those
 * are in doubt only where no min bounds the harm. */
static bool may_mean_milliseconds(const CostQos *qos, bool reads) {
    uint64_t usec = reads ? qos->rlat : qos->wlat;
    return (reads ? qos->rpct : qos->wpct) > 0 && usec > 0 && usec < (qos->min > ONE_PERCENT ? 100 : 1000);
}

int cost_qos_check(const CostQos *qos, const char *text, char **error) {
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autoptr(GPtrArray) pairs = split_pairs(lower);

    FOREACH (const char, pair, pairs)
        if (text_matches_any(pair, STRINGS("[rw]lat=*[0-9]")) && may_mean_milliseconds(qos, *pair == 'r'))
            return fail(error, UNSAFE_VALUE,
                        "%s is ambiguous: a bare number counts in microseconds. Write %sms or %sus", pair, pair, pair);
    return 0;
}

char *cost_qos_spell(const CostQos *qos) {
    g_autofree char *plain = cost_qos_format(qos);
    GString *text = g_string_new(plain);

    if (may_mean_milliseconds(qos, true))
        g_string_replace(text, " wpct=", "us wpct=", 1);
    if (may_mean_milliseconds(qos, false))
        g_string_replace(text, " min=", "us min=", 1);
    return g_string_free(text, false);
}

/* Requests that wait behind this many others are in a standing queue. */
static uint64_t queue_latency(uint64_t iops, uint64_t least) {
    return CLAMP(8 * USEC_PER_SEC / MAX(iops, 1), least, 250 * USEC_PER_MSEC);
}

/* A fixed rate without latency targets would be simpler, and has two faults. Beside a reader that comes and goes the
 * kernel overshoots it by a few percent, so a queue that has once formed never drains. And the kernel lowers a rate
 * that an earlier QoS left above the maximum only while a target is missed.
 *
 * Twice the longer latency is the kernel's period. Below 50 ms, the overshoot defeats the ceiling. */
CostQos cost_qos_with_ceiling(const CostModel *model, uint64_t vrate) {
    return (CostQos){.rpct = 90 * ONE_PERCENT,
                     .rlat = queue_latency(model->rrandiops, 5 * USEC_PER_MSEC),
                     .wpct = 90 * ONE_PERCENT,
                     .wlat = queue_latency(model->wrandiops, 25 * USEC_PER_MSEC),
                     .min = vrate * 85 / HUNDRED_PERCENT * ONE_PERCENT,
                     .max = vrate};
}

bool cost_qos_is_at_floor(const CostQos *qos, uint64_t vrate) {
    return qos->min < qos->max && vrate <= qos->min + qos->min / 100;
}

uint64_t model_number_scaled(uint64_t number, double factor) {
    return MAX((uint64_t)llround((double)number * factor), 1);
}

CostModel model_scaled(const CostModel *model, double factor) {
    return (CostModel){model_number_scaled(model->rbps, factor),
                       model_number_scaled(model->rseqiops, factor),
                       model_number_scaled(model->rrandiops, factor),
                       model_number_scaled(model->wbps, factor),
                       model_number_scaled(model->wseqiops, factor),
                       model_number_scaled(model->wrandiops, factor),
                       model->flushiops ? model_number_scaled(model->flushiops, factor) : 0};
}
