#include "config/value.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/quantity.h"
#include "base/text.h"
#include "config/cost.h"
#include "config/names.h"
#include "config/syntax.h"
#include "config/target.h"

char *value_format_number(KeyId key, uint64_t number) {
    if (number == UNLIMITED)
        return format_number(number);
    if (key == KEY_CPU_WEIGHT && number == CPU_WEIGHT_IDLE)
        return g_strdup("idle");

    switch (keys[key].kind) {
    case VALUE_TIMESPAN:
        return format_timespan(number);
    case VALUE_PERCENT:
        return format_percent(number);
    case VALUE_CHOICE:
        return g_strdup(keys[key].choices[number]);
    default:
        return format_number(number);
    }
}

char *value_describe_number(KeyId key, uint64_t number) {
    if (keys[key].kind == VALUE_MEMORY)
        return format_size(number, SIZE_BINARY);
    if (keys[key].kind == VALUE_BANDWIDTH)
        return format_size(number, SIZE_DECIMAL);
    return value_format_number(key, number);
}

static char *format_with(const Setting *setting, char *(*format)(KeyId key, uint64_t number)) {
    if (setting->unset)
        return g_strdup("");
    if (setting->refusal)
        return g_strdup(setting->text);
    if (setting->item && !keys[setting->key].per_device)
        return g_strdup(setting->item);
    if (setting->text)
        return syntax_quote_phrase(setting->text);

    g_autofree char *number = format(setting->key, setting->number);
    if (setting->item) {
        g_autofree char *path = syntax_quote(setting->item);
        return g_strconcat(path, " ", number, NULL);
    }
    if (setting->share > 0) {
        g_autofree char *share = format_percent(setting->share);
        return g_strconcat(share, setting->number == UNLIMITED ? NULL : " max=", number, NULL);
    }
    return g_steal_pointer(&number);
}

char *value_format(const Setting *setting) {
    return format_with(setting, value_format_number);
}

char *setting_describe(const Setting *setting) {
    g_autofree char *value = format_with(setting, value_describe_number);
    g_autofree char *origin = origin_format(setting->origin);
    return g_strdup_printf("%s=%s (%s)", keys[setting->key].name, value, origin);
}

static bool means_no_limit(const char *text) {
    return strcaseeq(text, "infinity") || strcaseeq(text, "max") || strcaseeq(text, "unlimited");
}

/* "10%" or "10% max=768M" */
static int parse_share(Setting *setting, const char *text, char **error) {
    const char *rest = strchr(text, '%') + 1;
    g_autofree char *percent = g_strndup(text, (size_t)(rest - text));
    int r = parse_percent(percent, &setting->share, error);
    if (r < 0)
        return r;
    if (setting->share > HUNDRED_PERCENT)
        return fail(error, -ERANGE, "%s is more than all of the RAM", percent);

    setting->number = UNLIMITED;
    rest += strspn(rest, " ,");
    if (*rest) {
        const char *equals = g_ascii_strncasecmp(rest, "max", 3) == 0 ? rest + 3 + strspn(rest + 3, " ") : "";
        if (*equals != '=')
            return fail(error, -EINVAL, "only a ceiling such as max=768M may follow a percentage, not \"%s\"", rest);
        const char *ceiling = equals + 1 + strspn(equals + 1, " ");
        if (!means_no_limit(ceiling))
            r = parse_size(ceiling, SIZE_BINARY, &setting->number, error);
    }
    if (setting->share == 0)
        setting->number = 0;
    return r;
}

static int parse_key_percent(Setting *setting, const char *text, char **error) {
    int r = parse_percent(text, &setting->number, error);
    if (r < 0)
        return r;
    if (!strchr(text, '%'))
        return fail(error, -EINVAL, "\"%s\" needs a %% sign", text);
    /* systemd 252 rounds the quota to a whole percent at its next reload. */
    if (setting->key == KEY_CPU_QUOTA && setting->number % ONE_PERCENT != 0)
        return fail(error, -EINVAL, "\"%s\" is not a whole percentage", text);
    return 0;
}

static int parse_by_kind(Setting *setting, const char *text, char **error) {
    switch (keys[setting->key].kind) {
    case VALUE_MEMORY:
        return strchr(text, '%') ? parse_share(setting, text, error)
                                 : parse_size(text, SIZE_BINARY, &setting->number, error);
    case VALUE_BANDWIDTH:
        return parse_bandwidth(text, &setting->number, error);
    case VALUE_IOPS:
        return parse_iops(text, &setting->number, error);
    case VALUE_TIMESPAN:
        return parse_timespan(text, USEC_PER_SEC, &setting->number, error);
    case VALUE_PERCENT:
        return parse_key_percent(setting, text, error);
    default:
        return parse_count(text, &setting->number, error);
    }
}

static int parse_number(Setting *setting, const char *text, char **error) {
    const Key *key = &keys[setting->key];

    if ((key->hard_limit || key->maximum == UNLIMITED) && means_no_limit(text)) {
        setting->number = UNLIMITED;
        return 0;
    }
    if (setting->key == KEY_CPU_WEIGHT && strcaseeq(text, "idle")) {
        setting->number = CPU_WEIGHT_IDLE;
        return 0;
    }

    int r = parse_by_kind(setting, text, error);
    if (r < 0)
        return r;

    bool low = setting->number < key->minimum;
    if (low || setting->number > key->maximum) {
        g_autofree char *bound = value_describe_number(setting->key, low ? key->minimum : key->maximum);
        return fail(error, -ERANGE,
                    low ? N_("%s is out of range: the minimum is %s%s") : N_("%s is out of range: the maximum is %s%s"),
                    text, bound, key->hard_limit && setting->number == 0 ? _(", and \"infinity\" means no limit") : "");
    }
    return 0;
}

static int parse_choice(Setting *setting, const char *text, char **error) {
    const char *const *choices = keys[setting->key].choices;
    bool yes;

    if (streq(choices[0], "no") && parse_boolean(text, &yes, NULL) >= 0)
        text = choices[yes];
    for (size_t i = 0; choices[i]; i++)
        if (strcaseeq(text, choices[i])) {
            setting->number = i;
            return 0;
        }

    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, -EINVAL, "\"%s\" is not one of %s", text, list);
}

static int parse_glob(Setting *setting, const char *text, char **error) {
    if (setting->key == KEY_MATCH_PATH && (strstr(text, " /") || strstr(text, ",/")))
        return fail(error, -EINVAL, "\"%.80s\" is a list: give one pattern, or a section for each", text);
    if (setting->key != KEY_MATCH_CLASS) {
        setting->text = g_strdup(text);
        return 0;
    }

    setting->text = g_strdelimit(g_ascii_strdown(text, -1), "_ ", '-');
    FOREACH_STRING (class, disk_classes)
        if (fnmatch(setting->text, class, FNM_NOESCAPE) == 0)
            return 0;
    g_autofree char *list = g_strjoinv(", ", (char **)disk_classes);
    return fail(error, -EINVAL, "\"%s\" matches none of %s", text, list);
}

static int parse_name(Setting *setting, const char *text, char **error) {
    setting->text = g_strdelimit(g_ascii_strdown(text, -1), "_", '-');
    if (setting->text[strspn(setting->text, G_CSET_a_2_z G_CSET_DIGITS "-")] || strlen(text) > 64)
        return fail(error, -EINVAL, "\"%.64s\" is not a name of letters, digits and dashes", text);
    return 0;
}

static int parse_scalar(Setting *setting, const char *text, char **error) {
    CostModel model;
    CostQos qos;
    int r;

    switch (keys[setting->key].kind) {
    case VALUE_CHOICE:
        return parse_choice(setting, text, error);
    case VALUE_GLOB:
        return parse_glob(setting, text, error);
    case VALUE_NAME:
        return parse_name(setting, text, error);
    case VALUE_COST_MODEL:
        r = cost_model_parse(text, &model, error);
        setting->text = r < 0 ? NULL : cost_model_format(&model);
        return r < 0 ? r : cost_model_check(&model, error);
    case VALUE_COST_QOS:
        r = cost_qos_parse(text, &qos, error);
        setting->text = r < 0 ? NULL : cost_qos_spell(&qos);
        return r < 0 ? r : cost_qos_check(&qos, text, error);
    default:
        return parse_number(setting, text, error);
    }
}

/* ".." stays: what it means depends on links. */
static char *tidy_path(const char *path) {
    GString *out = g_string_new(NULL);
    g_auto(GStrv) parts = text_split(path, "/");

    FOREACH_STRING (part, parts)
        if (!streq(part, "."))
            g_string_append_printf(out, "/%s", part);
    return g_string_free(out->len > 0 ? out : g_string_append_c(out, '/'), false);
}

static int parse_per_device(Setting *setting, char **words, char **error) {
    /* Quotes around the whole value, as in a shell. */
    g_auto(GStrv) inner = NULL;
    if (!words[1] && syntax_split(words[0], &inner, NULL) >= 0 && inner[0])
        words = inner;

    if (words[0][0] != '/' || !words[1])
        return fail(error, -EINVAL, "expected an absolute path or a device, then a value, as in \"/srv %s\"",
                    keys[setting->key].kind == VALUE_BANDWIDTH  ? "50M"
                    : keys[setting->key].kind == VALUE_TIMESPAN ? "25ms"
                                                                : "200");
    if (strlen(words[0]) >= PATH_MAX)
        return fail(error, -ENAMETOOLONG, "the path is too long");
    /* In "/mnt/disk 2 100M" the 2 may end the path or start the number. */
    if (words[2] && !words[1][strspn(words[1], G_CSET_DIGITS)] && g_ascii_isdigit(words[2][0]))
        return fail(error, -EINVAL,
                    "\"%.20s %.20s\" is ambiguous: write the number without blanks, and a path with blanks in quotes",
                    words[1], words[2]);

    setting->item = tidy_path(words[0]);
    g_autofree char *amount = g_strjoinv(" ", words + 1), *cause = NULL;
    int r = parse_number(setting, amount, &cause);
    if (r < 0)
        return fail(error, r, "%s%s", cause,
                    r == -EINVAL && words[2] ? _("; give one path a line, in quotes if it has blanks") : "");
    return 0;
}

/* A victim stays as it was typed, since a bare name may mean a slice, a service or a container. */
static int parse_names(KeyId key, const char *text, Origin origin, GPtrArray *settings, char **error) {
    g_auto(GStrv) names = text_split(text, " ,;");
    if (!names[0])
        return fail(error, -EINVAL, "\"%s\" names no service", text);

    FOREACH_STRING (name, names) {
        Setting *setting = setting_new(key, origin);
        g_ptr_array_add(settings, setting);
        int r = (key == KEY_UNITS ? service_name_parse : target_parse)(name, &setting->item, error);
        if (r < 0)
            return r;
        if (key == KEY_VICTIMS)
            replace_string(&setting->item, g_strdup(name));
    }
    return 0;
}

static int parse_command(Setting *setting, const char *text, char **error) {
    g_auto(GStrv) words = syntax_split_command(text);
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);

    if (!words[1] && strchr(words[0], ' '))
        return fail(error, -EINVAL, "\"%.80s\" is ambiguous: put no quotes around a whole command", words[0]);
    if (*words[0] != '/' && (!g_ascii_isalnum(*words[0]) || strpbrk(words[0], "/ =")))
        return fail(error, -EINVAL, "\"%.80s\" is neither an absolute path nor the name of a program", words[0]);
    FOREACH_STRING (word, words) {
        if (string_in(word, STRINGS("|", "||", "&", "&&", "<")) || word[strspn(word, G_CSET_DIGITS "&")] == '>')
            return fail(error, -EINVAL, "\"%.80s\" needs a shell, as in sh -c 'COMMAND'", word);
        g_ptr_array_add(quoted, *word ? syntax_quote(word) : g_strdup("\"\""));
    }
    setting->item = text_join(quoted, " ");
    return 0;
}

int value_parse(KeyId key, const char *text, Origin origin, GPtrArray *settings, char **error) {
    g_auto(GStrv) words = NULL;
    int r = syntax_split(text, &words, error);
    if (r < 0)
        return r;

    g_autofree char *joined = g_strjoinv(" ", words);
    if (!text_is_printable(joined))
        return fail(error, -EINVAL, "\"%.80s\" holds a control character or is not UTF-8", joined);

    g_autoptr(GPtrArray) parsed = settings_new();
    if ((key == KEY_UNITS || key == KEY_VICTIMS) && words[0])
        r = parse_names(key, joined, origin, parsed, error);
    else {
        Setting *setting = setting_new(key, origin);
        g_ptr_array_add(parsed, setting);
        setting->unset = !words[0] || !*g_strstrip(joined);
        if (!setting->unset)
            r = keys[key].per_device ? parse_per_device(setting, words, error)
                : key == KEY_EXEC    ? parse_command(setting, text, error)
                                     : parse_scalar(setting, joined, error);
    }
    if (r < 0)
        return r;

    g_ptr_array_extend_and_steal(settings, g_steal_pointer(&parsed));
    return 0;
}

int value_split_argument(const char *argument, char **ret_key, const char **ret_value, char **error) {
    const char *equals = strchr(argument, '=');
    g_autofree char *key = equals ? g_strstrip(g_strndup(argument, (size_t)(equals - argument))) : NULL;

    if (isempty(key))
        return fail(error, -EINVAL,
                    "Expected KEY=VALUE, found \"%s\". Put a value with blanks in quotes, as in "
                    "IOWriteBandwidthMax='/srv 50M'.",
                    argument);
    *ret_key = g_steal_pointer(&key);
    *ret_value = equals + 1;
    return 0;
}

int value_parse_mode(const char *text, Mode *ret, char **error) {
    Setting setting = {KEY_MODE};
    int r = parse_choice(&setting, text, error);

    *ret = (Mode)setting.number;
    return r;
}
