#include "base/text.h"

#include <fnmatch.h>

/* The length of the printable character at text, or 0. */
static size_t printable_length(const char *text) {
    gunichar c = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(c) || (c & 0xfffe) == 0xfffe || (c >= 0xfdd0 && c <= 0xfdef))
        return 0;

    switch (g_unichar_type(c)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT: /* can reverse the text around it */
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return 0;
    default:
        return (size_t)(g_utf8_next_char(text) - text);
    }
}

bool text_is_printable(const char *text) {
    for (size_t length; *text; text += length) {
        length = g_ascii_isprint(*text) ? 1 : printable_length(text);
        if (length == 0)
            return false;
    }
    return true;
}

char *text_printable(const char *text) {
    if (text_is_printable(text))
        return g_strdup(text);

    GString *out = g_string_new(NULL);
    while (*text) {
        size_t length = printable_length(text);
        if (length > 0)
            g_string_append_len(out, text, (gssize)length);
        else
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
    return g_string_free(out, false);
}

char **text_split(const char *text, const char *separators) {
    GPtrArray *pieces = g_ptr_array_new();

    while (text && *(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        g_ptr_array_add(pieces, g_strndup(text, length));
        text += length;
    }
    g_ptr_array_add(pieces, NULL);
    return (char **)g_ptr_array_free(pieces, false);
}

bool text_has_word(const char *text, const char *word) {
    g_auto(GStrv) words = text_split(text, " ,\t\n");
    return g_strv_contains((const char *const *)words, word);
}

bool text_matches_any(const char *text, const char *const *patterns) {
    FOREACH_STRING (pattern, patterns)
        if (fnmatch(pattern, text, 0) == 0)
            return true;
    return false;
}

char *text_join(const GPtrArray *strings, const char *separator) {
    GString *out = g_string_new(NULL);
    FOREACH (const char, string, strings)
        g_string_append_printf(out, "%s%s", string_index > 0 ? separator : "", string);
    return g_string_free(out, false);
}

char *text_list(const GPtrArray *strings, unsigned most) {
    g_autofree char *first = text_join(&(GPtrArray){strings->pdata, MIN(strings->len, most)}, ", ");

    return strings->len > most ? g_strdup_printf(_("%s and %u more"), first, strings->len - most)
                               : g_steal_pointer(&first);
}

char *text_shell_word(const char *text) {
    bool plain = *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@:/._-")];

    return plain ? g_strdup(text) : g_shell_quote(text);
}

size_t text_distance(const char *a, const char *b) {
    enum {
        LONGEST = 64
    };
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST || columns > LONGEST)
        return MAX(rows, columns);

    unsigned char cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = (unsigned char)(i + j);
                continue;
            }
            char x = g_ascii_tolower(a[i - 1]), y = g_ascii_tolower(b[j - 1]);
            int best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = MIN(best, cost[i - 1][j - 1] + (x != y));
            if (i > 1 && j > 1 && x == g_ascii_tolower(b[j - 2]) && y == g_ascii_tolower(a[i - 2]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[rows][columns];
}

const char *text_nearest(const char *name, const GPtrArray *candidates) {
    size_t least = strlen(name) >= 8 ? 3 : strlen(name) >= 3 ? 2 : 1;
    const char *nearest = NULL;

    FOREACH (const char, candidate, candidates) {
        size_t distance = streq(name, candidate) ? least : text_distance(name, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

bool text_find_number(const char *text, const char *name, uint64_t *ret) {
    size_t length = strlen(name);

    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, name, length) == 0 && (line[length] == ' ' || line[length] == ':')) {
            *ret = g_ascii_strtoull(line + length + 1, NULL, 10);
            return true;
        }
    }
    return false;
}

size_t text_width(const char *text) {
    size_t width = 0;

    for (const char *at = text; *at; at = g_utf8_find_next_char(at, NULL)) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        width += !g_unichar_validate(character)     ? 1
                 : g_unichar_iszerowidth(character) ? 0
                                                    : 1 + g_unichar_iswide(character);
    }
    return width;
}

void text_append_padded(GString *out, const char *text, int width) {
    int blanks = MAX(ABS(width) - (int)text_width(text), 0);
    g_string_append_printf(out, "%*s%s%*s", width < 0 ? blanks : 0, "", text, width < 0 ? 0 : blanks, "");
}

uint64_t text_sum_numbers(const char *text, const char *const *keys) {
    uint64_t sum = 0, number;

    FOREACH_STRING (key, keys)
        sum += text_find_number(text, key, &number) ? number : 0;
    return sum;
}
