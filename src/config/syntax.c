#include "config/syntax.h"

#include "base/files.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Text pasted from a page or a word processor brings no-break and thin spaces, above all before a % sign. */
static size_t blank_length(const char *text) {
    if (*text == ' ' || *text == '\t')
        return 1;

    gunichar c = g_utf8_get_char_validated(text, -1);
    return g_unichar_validate(c) && g_unichar_type(c) == G_UNICODE_SPACE_SEPARATOR
               ? (size_t)(g_utf8_next_char(text) - text)
               : 0;
}

static const char *skip_blanks(const char *text) {
    for (size_t length; (length = blank_length(text)) > 0;)
        text += length;
    return text;
}

static char *trimmed(const char *start, const char *end) {
    start = MIN(skip_blanks(start), end);
    for (const char *last; (last = g_utf8_find_prev_char(start, end)) && last + blank_length(last) == end;)
        end = last;
    return g_strndup(start, (size_t)(end - start));
}

/* If a quote opens at *cursor, moves past its end and appends what it holds. Returns 0 if none opens there. */
static int read_quoted(const char **cursor, GString *word) {
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (strncmp(*cursor, pairs[i][0], strlen(pairs[i][0])) != 0)
            continue;

        size_t closing = strlen(pairs[i][1]);
        for (const char *at = *cursor + strlen(pairs[i][0]); *at; at++) {
            if (strncmp(at, pairs[i][1], closing) == 0) {
                *cursor = at + closing;
                return 1;
            }
            /* Every other backslash stands for itself, as in the unit name foo\x2dbar. */
            if (i == 0 && at[0] == '\\' && (at[1] == '"' || at[1] == '\\'))
                at++;
            if (word)
                g_string_append_c(word, *at);
        }
        return -EINVAL;
    }
    return 0;
}

static int split(const char *value, bool keeps_empty, char ***ret_words, char **error) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (const char *at = skip_blanks(value); *at; at = skip_blanks(at)) {
        g_autoptr(GString) word = g_string_new(NULL);
        int r = read_quoted(&at, word);
        if (r < 0)
            return fail(error, r, "a quote is not closed");
        for (bool may_open = r > 0; *at && blank_length(at) == 0;) {
            /* "a","b" */
            if (may_open && read_quoted(&at, word) < 0)
                return fail(error, -EINVAL, "a quote is not closed");
            if (*at && blank_length(at) == 0)
                g_string_append_c(word, *at++);
            may_open = r > 0 && word->len > 0 && word->str[word->len - 1] == ',';
        }
        if (word->len > 0 || keeps_empty)
            g_strv_builder_add(words, word->str);
    }
    *ret_words = g_strv_builder_end(words);
    return 0;
}

int syntax_split(const char *value, char ***ret_words, char **error) {
    return split(value, false, ret_words, error);
}

char **syntax_split_command(const char *value) {
    char **words = NULL;

    split(value, true, &words, NULL);
    return words;
}

static bool is_plain(const char *text, const char *also) {
    for (const char *at = text; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("/._-:@*?+%=[]", *at) && !strchr(also, *at) &&
            !(at[0] == '\\' && at[1] == 'x'))
            return false;
    return true;
}

char *syntax_quote(const char *word) {
    if (is_plain(word, ""))
        return g_strdup(word);

    GString *out = g_string_new("\"");
    for (; *word; word++) {
        if (*word == '"' || *word == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *word);
    }
    return g_string_free(g_string_append_c(out, '"'), false);
}

char *syntax_quote_phrase(const char *phrase) {
    bool single_blanks = *phrase != ' ' && !g_str_has_suffix(phrase, " ") && !strstr(phrase, "  ");
    return single_blanks && is_plain(phrase, " ") ? g_strdup(phrase) : syntax_quote(phrase);
}

static const char *find_trailing_comment(const char *line) {
    const char *equals = strchr(line, '=');
    bool after_blank = false;

    for (const char *at = line; *at;) {
        if (after_blank && (*at == '#' || *at == ';'))
            return at;
        if ((after_blank || (equals && at == equals + 1)) && read_quoted(&at, NULL) > 0) {
            after_blank = false;
            continue;
        }
        size_t blank = blank_length(at);
        after_blank = blank > 0;
        at += MAX(blank, 1);
    }
    return NULL;
}

static void line_free(void *pointer) {
    Line *line = pointer;
    g_free(line->name);
    g_free(line->value);
    g_free(line->comment);
    g_free(line);
}

static Line *add_line(GPtrArray *lines, LineType type, unsigned number, char *name, char *value) {
    Line *line = g_new(Line, 1);
    *line = (Line){.type = type, .number = number, .name = name, .value = value};
    g_ptr_array_add(lines, line);
    return line;
}

static void add_logical_line(GPtrArray *lines, unsigned number, const GString *raw, const char *comment) {
    g_autofree char *text = trimmed(raw->str, raw->str + raw->len);
    const char *end = text + strlen(text), *equals = strchr(text, '=');

    if (!*text)
        return;
    if (*text == '[' && end[-1] == ']')
        add_line(lines, LINE_SECTION, number, trimmed(text + 1, end - 1), NULL);
    else if (*text == '[')
        add_line(lines, LINE_INVALID, number, NULL, g_strdup(_("a section header must end with \"]\"")));
    else if (equals && equals > text)
        add_line(lines, LINE_ASSIGNMENT, number, trimmed(text, equals), trimmed(equals + 1, end))->comment =
            g_strdup(comment);
    else
        add_line(lines, LINE_INVALID, number, NULL, g_strdup_printf(_("expected Key=value, found \"%.60s\""), text));
}

/* The byte-order mark tells iconv which order it is. */
static char *decode_utf16(const char *bytes, size_t size) {
    size_t length = 0;
    g_autofree char *text = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &length, NULL);

    return text && strlen(text) == length ? g_steal_pointer(&text) : NULL;
}

static char *decode(const char *bytes, size_t size) {
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return decode_utf16(bytes, size);
    if (size > 0 && bytes[size - 1] == '\x1a') /* DOS's end of file */
        size--;
    return memchr(bytes, '\0', size) ? NULL : g_strndup(bytes, size);
}

static char *next_physical_line(const char **cursor) {
    /* Not only at the start: files get concatenated. */
    const char *start = *cursor + (strncmp(*cursor, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    const char *end = start + strcspn(start, "\r\n");

    *cursor = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    return trimmed(start, end);
}

GPtrArray *syntax_read(const char *bytes, size_t size, SyntaxFlavour flavour) {
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    g_autofree char *text = decode(bytes, size);
    if (!text) {
        add_line(lines, LINE_INVALID, 1, NULL, g_strdup(_("this is not a text file")));
        return lines;
    }

    g_autoptr(GString) logical = g_string_new(NULL);
    unsigned number = 0, start = 0;
    for (const char *cursor = text; *cursor;) {
        g_autofree char *physical = next_physical_line(&cursor);
        number++;
        if (*physical == '#' || *physical == ';')
            continue;
        if (logical->len == 0)
            start = number;

        /* A quote may have opened on an earlier line, so the search starts at the first. */
        g_string_append(logical, physical);
        const char *found =
            flavour == SYNTAX_CONFIG && strpbrk(physical, "#;") ? find_trailing_comment(logical->str) : NULL;
        g_autofree char *comment = g_strdup(found);
        if (found) {
            g_autofree char *before = trimmed(logical->str, found);
            g_string_assign(logical, before);
        }

        if (*physical && logical->len > 0 && logical->str[logical->len - 1] == '\\') {
            logical->str[logical->len - 1] = ' ';
            continue;
        }
        add_logical_line(lines, start, logical, comment);
        g_string_truncate(logical, 0);
    }
    add_logical_line(lines, start, logical, NULL);
    return lines;
}

GPtrArray *unit_file_parse(GBytes *content, const char *section) {
    size_t size;
    const char *bytes = g_bytes_get_data(content, &size);
    GPtrArray *lines = syntax_read(bytes ? bytes : "", size, SYNTAX_UNIT_FILE);
    bool inside = false;
    for (unsigned i = 0; i < lines->len;) {
        const Line *line = lines->pdata[i];
        if (line->type == LINE_SECTION)
            inside = !section || streq(line->name, section);
        if (inside && line->type == LINE_ASSIGNMENT)
            i++;
        else
            g_ptr_array_remove_index(lines, i);
    }
    return lines;
}

GPtrArray *unit_file_read(const char *path, const char *section) {
    char *bytes = NULL;
    size_t size = 0;

    file_read(path, &bytes, &size);
    g_autoptr(GBytes) content = g_bytes_new_take(bytes, size);
    return unit_file_parse(content, section);
}

const char *lines_find(const GPtrArray *lines, const char *key) {
    const char *value = NULL;

    FOREACH (const Line, line, lines)
        if (streq(line->name, key))
            value = line->value;
    return value;
}
