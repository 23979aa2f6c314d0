/* From the lines of a config file to its sections. */

#include "base/finding.h"
#include "base/quantity.h"
#include "base/text.h"
#include "config/section.h"
#include "config/syntax.h"
#include "config/target.h"
#include "config/value.h"

/* A file of the wrong kind would otherwise give one for every line. */
#define ERRORS_MAX 20

typedef struct Parser {
    GPtrArray *sections;
    Section *section;
    bool skipping; /* the lines under a bad header */
    bool spoiled;  /* without its bad line, the section might match other disks */
    bool forced;
    uint64_t expires;
    Origin origin;
} Parser;

/* A [Disk] section without Match keys continues the last one of its name. */
static void inherit_matches(const GPtrArray *sections, Section *section) {
    for (size_t i = sections->len; i-- > 0;) {
        const Section *earlier = sections->pdata[i];
        if (earlier->type != SECTION_DISK || !streq(earlier->name, section->name))
            continue;

        int position = 0;
        FOREACH (const Setting, setting, earlier->settings)
            if (key_is_match(setting->key))
                g_ptr_array_insert(section->settings, position++, setting_ref(setting));
        return;
    }
}

static bool label_names_disk(const char *label) {
    return text_matches_any(label, STRINGS("/dev/*", "[sv]d[a-z]", "[sv]d[a-z][a-z]", "xvd[a-z]", "dasd[a-z]",
                                           "nvme[0-9]*n*[0-9]", "mmcblk[0-9]*", "dm-[0-9]*", "md[0-9]*", "loop[0-9]*",
                                           "[nr]bd[0-9]*", "nullb[0-9]*")) &&
           !strchr(label, ' ');
}

static void match_by_label(Section *section) {
    Setting *match = setting_new(KEY_MATCH_PATH, section->origin);
    match->text = g_strdup(section->name);
    g_ptr_array_insert(section->settings, 0, match);
}

static void finish_section(Parser *parser) {
    g_autoptr(Section) section = g_steal_pointer(&parser->section);
    if (!section || (parser->spoiled && section->type == SECTION_DISK))
        return;

    settings_drop_replaced(section->settings);

    FOREACH (Setting, setting, section->settings) {
        setting->forced = parser->forced;
        setting->expires = key_is_match(setting->key) ? NEVER : parser->expires;
    }
    if (section->type == SECTION_DISK && !section_has_match(section))
        inherit_matches(parser->sections, section);
    if (section->type == SECTION_DISK && !section_has_match(section) && label_names_disk(section->name))
        match_by_label(section);
    g_ptr_array_add(parser->sections, g_steal_pointer(&section));
}

static bool find_target_kind(const char *word, TargetKind *ret) {
    for (*ret = TARGET_SLICE; *ret <= TARGET_VM; (*ret)++)
        if (strcaseeq(word, target_section_word(*ret)))
            return true;
    return false;
}

static int start_section(Parser *parser, const char *header, char **error) {
    finish_section(parser);
    parser->skipping = true;
    parser->spoiled = parser->forced = false;
    parser->expires = NEVER;

    g_auto(GStrv) words = NULL;
    int r = syntax_split(header, &words, error);
    if (r < 0)
        return r;

    const char *type = words[0] ? words[0] : "";
    g_autofree char *name = words[0] ? g_strjoinv(" ", words + 1) : NULL, *target = NULL;
    TargetKind kind;
    if (find_target_kind(type, &kind)) {
        static const char *const examples[] = {"workload", "nginx.service", "web", "mail"};
        if (isempty(name))
            return fail(error, -EINVAL, "[%s] needs a name, as in [%s %s]", target_section_word(kind),
                        target_section_word(kind), examples[kind]);
        r = target_parse_as(kind, name, &target, error);
        if (r < 0)
            return r;
        parser->section = section_new(SECTION_TARGET, target, parser->origin);
    } else if (strcaseeq(type, "Disk")) {
        if (!text_is_printable(name))
            return fail(error, -EINVAL, "the name holds a control character or is not UTF-8");
        parser->section = section_new(SECTION_DISK, name, parser->origin);
    } else if (strcaseeq(type, "Host") || strcaseeq(type, "Notify")) {
        SectionType which = strcaseeq(type, "Host") ? SECTION_HOST : SECTION_NOTIFY;
        if (!isempty(name))
            return fail(error, -EINVAL, "[%s] takes no name", section_type_word(which));
        parser->section = section_new(which, "", parser->origin);
    } else
        return fail(error, -EINVAL,
                    "unknown section [%.60s]; expected [Slice NAME], [Unit NAME], [Container NAME], [VM NAME], "
                    "[Disk NAME], [Host] or [Notify]",
                    header);

    parser->skipping = false;
    return 0;
}

static int parse_force(Parser *parser, const char *value, char **error) {
    g_auto(GStrv) words = NULL;
    int r = syntax_split(value, &words, error);
    if (r < 0)
        return r;

    g_autofree char *text = g_strjoinv(" ", words), *cause = NULL;
    if (parse_boolean(*text ? text : "no", &parser->forced, &cause) < 0)
        return fail(error, -EINVAL, "Force=: %s", cause);
    return 0;
}

/* In "Units=a.service ; b.service" and "CostQoS=min=50 ; max=90" the semicolon may start a comment or part a list. */
static bool comment_may_continue_list(KeyId key, const char *comment) {
    g_auto(GStrv) words = comment && *comment == ';' ? text_split(comment, "; \t,") : NULL;
    if (!words || !words[0])
        return false;
    if (key == KEY_COST_MODEL || key == KEY_COST_QOS)
        return strchr(words[0], '=') || (words[1] && words[1][0] == '=');
    return (key == KEY_UNITS || key == KEY_VICTIMS) && g_str_has_suffix(words[0], ".service");
}

/* "; reboot" may be a second command, and "#ops" a chat's channel. */
static bool comment_may_continue_command(KeyId key, const char *comment) {
    return key == KEY_EXEC && comment && (*comment == ';' || g_ascii_isalnum(comment[1]));
}

static int check_match(const Section *section, const Setting *match, char **error) {
    const Setting *earlier = settings_find(section->settings, match->key);
    const char *name = keys[match->key].name;

    /* Dropping it would widen the section to other disks. */
    if (match->unset)
        return fail(error, -EINVAL, "%s= is empty: give a pattern, or remove the line", name);
    /* It may mean either, both or only the last. */
    if (earlier && !streq(earlier->text, match->text))
        return fail(error, -EINVAL, "%s= is given twice: give one pattern, or a section for each", name);
    return 0;
}

/* A stored file may have "500us" without its unit. Shorter numbers may be slips, and are still refused. */
static char *with_stored_units(const char *qos) {
    g_autoptr(GRegex) bare = g_regex_new("lat=[0-9]{3}(?= )", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(bare, qos, -1, 0, "\\0us", 0, NULL);
}

static int parse_assignment(Parser *parser, const Line *line, char **error) {
    if (!parser->section)
        return parser->skipping
                   ? 0
                   : fail(error, -EINVAL, "%.60s= stands before any header, such as [Slice NAME]", line->name);
    if (parser->section->type == SECTION_TARGET && strcaseeq(line->name, "Force"))
        return parse_force(parser, line->value, error);
    if (parser->origin.layer == LAYER_RUNTIME && streq(line->name, "Expires"))
        return parse_count(line->value, &parser->expires, error);

    KeyId key;
    int r = key_find(parser->section->type, line->name, &key, error);
    if (r < 0 || (r = section_check_key(parser->section, key, error)) < 0)
        return r;
    if (comment_may_continue_list(key, line->comment))
        return fail(error, -EINVAL, "%s=: \"%.60s\" is ambiguous: part a list by blanks, or start a comment with #",
                    keys[key].name, line->comment);
    if (comment_may_continue_command(key, line->comment))
        return fail(error, -EINVAL,
                    "Exec=: \"%.60s\" is ambiguous: put an argument in quotes, or start a comment with \"# \"",
                    line->comment);

    g_autoptr(GPtrArray) settings = settings_new();
    g_autofree char *cause = NULL;
    g_autofree char *stored =
        key == KEY_COST_QOS && parser->origin.layer > LAYER_FILE ? with_stored_units(line->value) : NULL;
    r = value_parse(key, stored ? stored : line->value, parser->origin, settings, &cause);
    if (r == UNSAFE_VALUE) {
        Setting *skipped = setting_new(key, parser->origin);
        skipped->text = g_strdup(line->value);
        skipped->refusal = g_steal_pointer(&cause);
        g_ptr_array_add(parser->section->settings, skipped);
        return 0;
    }
    if (r < 0)
        return fail(error, r, "%s=: %s", keys[key].name, cause);
    r = key_is_match(key) ? check_match(parser->section, settings_find(settings, key), error) : 0;
    if (r < 0)
        return r;

    settings_append(parser->section->settings, settings);
    return 0;
}

/* Where the good lines of a broken file count, a misspelt trial must not turn into the real thing. */
static void salvage_trial(const Parser *parser, const Line *lost) {
    const Key *mode = &keys[KEY_MODE];
    bool is_in_host = parser->section && parser->section->type == SECTION_HOST;

    if (strcaseeq(lost->name, mode->name) ? strcaseeq(lost->value, mode->choices[MODE_PROTECT])
                                          : !is_in_host || !strcaseeq(lost->value, mode->choices[MODE_OBSERVE]))
        return;

    Section *host = section_new(SECTION_HOST, "", parser->origin);
    value_parse(KEY_MODE, mode->choices[MODE_OBSERVE], parser->origin, host->settings, NULL);
    g_ptr_array_add(parser->sections, host);
}

bool sections_parse(GPtrArray *sections, const char *bytes, size_t size, const char *file, Layer layer,
                    GPtrArray *findings) {
    g_autoptr(GPtrArray) lines = syntax_read(bytes, size, SYNTAX_CONFIG);
    /* The other layers' lines are not the administrator's, and they move with every change. */
    Parser parser = {.sections = sections, .origin = {layer, layer == LAYER_FILE ? g_intern_string(file) : NULL, 0}};
    unsigned errors = 0;

    FOREACH (const Line, line, lines) {
        g_autofree char *error = NULL;
        parser.origin.line = parser.origin.file ? line->number : 0;

        if (line->type == LINE_SECTION)
            start_section(&parser, line->name, &error);
        else if (line->type == LINE_ASSIGNMENT)
            parse_assignment(&parser, line, &error);
        else
            error = g_strdup(line->value);

        if (line->type == LINE_ASSIGNMENT && (error || parser.skipping))
            salvage_trial(&parser, line);
        parser.spoiled = parser.spoiled || error;
        if (line->type == LINE_INVALID) {
            /* It may have been meant as a header. */
            finish_section(&parser);
            parser.skipping = true;
        }

        if (error)
            finding_about(findings_add(findings, REASON_CONFIG_INVALID, file, "%s:%u: %s", file, line->number, error),
                          0, error);
        if (error && ++errors == ERRORS_MAX)
            break;
    }
    finish_section(&parser);
    return errors == 0;
}
