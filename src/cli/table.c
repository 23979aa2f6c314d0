#include "cli/table.h"

#include "base/text.h"
#include "cli/colour.h"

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
    fprintf(fields.stream, "%*s%s %s\n", fields.indent, "", line->str, value);
}

Table *table_new(const char *const *headings) {
    Table *table = scols_new_table();
    if (!table)
        g_error("out of memory");

    scols_table_enable_colors(table, colour_of("enforced") != NULL);
    scols_table_set_column_separator(table, "  ");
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

void table_print(Table *table) {
    if (scols_table_is_empty(table))
        return;
    paragraph();
    scols_print_table(table);
}
