#include "config/cost.h"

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

    if (parameter->parse(text, &value, &cause) < 0)
        return fail(error, -EINVAL, "%s: %s", parameter->name, cause);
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
        if (i == N_PARAMETERS)
            return refuse_parameter(parameters, pair, value, error);
        if (given & 1 << i)
            return fail(error, -EINVAL, "%s is given twice", parameters[i].name);
        int r = set_parameter(&parameters[i], value, values, error);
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
    return format_line(model_parameters, model);
}

char *cost_qos_format(const CostQos *qos) {
    return format_line(qos_parameters, qos);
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
