#include "cli/table.h"

#include "base/text.h"
#include "cli/colour.h"
#include "cli/wrap.h"

#define GAP "  "

static const char *colour_of(const char *word) {
    if (!colour_is_wanted())
        return NULL;
    if (string_in(word, STRINGS("enforced", "active", "passed")))
        return "\033[32m";
    if (string_in(word, STRINGS("pending", "overridden", "unsupported", "released", "warning")))
        return "\033[33m";
    return string_in(word, STRINGS("failed", "degraded", "error")) ? "\033[1;31m" : NULL;
}

static char *in_colour_of(const char *word, const char *text) {
    return colour_of(word) ? g_strconcat(colour_of(word), text, "\033[0m", NULL) : g_strdup(text);
}

char *coloured(const char *word) {
    return in_colour_of(word, word);
}

char *coloured_severity(const char *name) {
    /* The translation of nothing is the catalog's header. */
    return in_colour_of(name, *name ? _(name) : name);
}

void print_field(Fields fields, const char *label, const char *format, ...) {
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_padded(line, label ? _(label) : "", fields.width - 1);

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *value = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);
    g_autofree char *head = g_strdup_printf("%*s%s ", fields.indent, "", line->str);
    g_autofree char *text = wrap(head, value, (unsigned)(fields.indent + fields.width), terminal_width(fields.stream));
    fputs(text, fields.stream);
}

Table *table_new(const char *const *headings) {
    Table *table = scols_new_table();
    if (!table)
        g_error("out of memory");

    scols_table_enable_colors(table, colour_of("enforced") != NULL);
    scols_table_set_column_separator(table, GAP);
    /* Nothing is cut to fit a terminal, and reports are printable already. */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_enable_noencoding(table, true);
    FOREACH_STRING (heading, headings)
        scols_table_new_column(table, _(heading + (*heading == '>')), 0, *heading == '>' ? SCOLS_FL_RIGHT : 0);
    return table;
}

void table_add(Table *table, const char *const *cells) {
    struct libscols_line *line = scols_table_new_line(table, NULL);

    for (size_t i = 0; line && i < scols_table_get_ncols(table); i++) {
        scols_line_set_data(line, i, isempty(cells[i]) ? "-" : cells[i]);
        if (colour_of(cells[i]))
            scols_cell_set_color(scols_line_get_cell(line, i), colour_of(cells[i]));
    }
}

void paragraph(void) {
    static bool started;
    if (started)
        putchar('\n');
    started = true;
}

static const char *cell_text(Table *table, size_t row, size_t column) {
    return scols_cell_get_data(scols_line_get_cell(scols_table_get_line(table, row), column));
}

static const char *heading_of(Table *table, size_t column) {
    return scols_cell_get_data(scols_column_get_header(scols_table_get_column(table, column)));
}

/* Returns how many columns stay, which is at least one. */
static size_t hide_what_does_not_fit(Table *table, size_t room) {
    size_t used = 0, kept = 0;

    for (size_t column = 0; column < scols_table_get_ncols(table); column++) {
        size_t width = text_width(heading_of(table, column));
        for (size_t row = 0; row < scols_table_get_nlines(table); row++)
            width = MAX(width, text_width(cell_text(table, row, column)));
        used += width + (column > 0 ? strlen(GAP) : 0);
        if (column == 0 || used <= room)
            kept++;
        else
            scols_column_set_flags(scols_table_get_column(table, column), SCOLS_FL_HIDDEN);
    }
    return kept;
}

/* What does not fit follows each row as text. */
static void print_narrow(Table *table, size_t kept) {
    char *printed = NULL;

    scols_print_table_to_string(table, &printed);
    g_auto(GStrv) lines = g_strsplit(printed ? printed : "", "\n", -1);
    free(printed);
    for (size_t i = 0; lines[i] && i <= scols_table_get_nlines(table); i++) {
        g_autoptr(GString) rest = g_string_new(NULL);

        for (size_t column = kept; i > 0 && column < scols_table_get_ncols(table); column++)
            if (!streq(cell_text(table, i - 1, column), "-"))
                g_string_append_printf(rest, "%s%s: %s", rest->len > 0 ? "; " : "", heading_of(table, column),
                                       cell_text(table, i - 1, column));
        puts(g_strchomp(lines[i]));

        g_autofree char *text = rest->len > 0 ? wrap("    ", rest->str, 4, terminal_width(stdout)) : g_strdup("");
        fputs(text, stdout);
    }
}

void table_print(Table *table) {
    if (scols_table_is_empty(table))
        return;
    paragraph();

    size_t kept = hide_what_does_not_fit(table, terminal_width(stdout));
    if (kept < scols_table_get_ncols(table))
        print_narrow(table, kept);
    else
        scols_print_table(table);
}
