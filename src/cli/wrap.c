#include "cli/wrap.h"

#include <limits.h>
#include <sys/ioctl.h>

#include "base/text.h"

#define USUAL_WIDTH 80

unsigned terminal_width(FILE *stream) {
    struct winsize size;

    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0)
        return UINT_MAX;
    return size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}

unsigned page_width(void) {
    return terminal_width(stdout) == UINT_MAX ? USUAL_WIDTH : terminal_width(stdout);
}

static bool may_break_around(const char *at) {
    gunichar character = g_utf8_get_char_validated(at, -1);

    return g_unichar_validate(character) && g_unichar_iswide(character) && !g_unichar_ispunct(character);
}

/* Chinese has no blanks, and may break before any character but punctuation. */
static size_t word_length(const char *text) {
    const char *end = text + 1;

    while (*end && *end != ' ' && !may_break_around(end))
        end++;
    return (size_t)(end - text);
}

/* The codes of a colour take no room. */
static size_t visible_width(const char *word) {
    size_t width = text_width(word);

    for (const char *code = strchr(word, '\033'); code; code = strchr(code + 1, '\033'))
        width -= MIN(strcspn(code, "m") + 1, width);
    return width;
}

char *wrap(const char *head, const char *text, unsigned indent, unsigned width) {
    if (width == UINT_MAX)
        return g_strconcat(head, text, "\n", NULL);

    GString *out = g_string_new(head);
    size_t column = visible_width(head);
    for (const char *at = text; at[strspn(at, " ")];) {
        size_t blanks = strspn(at, " "), length = word_length(at + blanks);
        g_autofree char *word = g_strndup(at + blanks, length);

        if (at != text && column + blanks + visible_width(word) > width) {
            g_string_append_printf(out, "\n%*s%s", (int)indent, "", word);
            column = indent + visible_width(word);
        } else {
            g_string_append_len(out, at, (gssize)(blanks + length));
            column += blanks + visible_width(word);
        }
        at += blanks + length;
    }
    return g_string_free(g_string_append_c(out, '\n'), false);
}

void print_prose(unsigned indent, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *wrapped = wrap("", text, indent, terminal_width(stdout));
    fputs(wrapped, stdout);
}
