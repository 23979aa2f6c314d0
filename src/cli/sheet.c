#include "cli/sheet.h"

#include "base/text.h"
#include "cli/wrap.h"

/* A screen has 24, and the prompt needs the last. */
#define MOST_LINES 23

typedef struct Entry {
    Worth worth;
    char *lines;
    unsigned count;
} Entry;

static void entry_free(void *entry) {
    g_free(((Entry *)entry)->lines);
    g_free(entry);
}

Sheet sheet_new(unsigned width) {
    return (Sheet){width, g_ptr_array_new_with_free_func(entry_free)};
}

void sheet_clear(Sheet *sheet) {
    g_ptr_array_unref(sheet->entries);
}

void sheet_take(Sheet *sheet, Worth worth, char *lines) {
    Entry entry = {worth, lines};

    for (const char *end = strchr(lines, '\n'); end; end = strchr(end + 1, '\n'))
        entry.count++;
    g_ptr_array_add(sheet->entries, g_memdup2(&entry, sizeof entry));
}

void sheet_add(Sheet *sheet, Worth worth, const char *label, const char *format, ...) {
    g_autoptr(GString) head = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (label) {
        text_append_padded(head, label, LABEL_WIDTH - 1);
        g_string_append_c(head, ' ');
    }
    sheet_take(sheet, worth, wrap(head->str, text, label ? LABEL_WIDTH : 0, sheet->width));
}

void sheet_add_gap(Sheet *sheet) {
    sheet_take(sheet, ESSENTIAL, g_strdup("\n"));
}

char *sheet_format(const Sheet *sheet, const char *hint) {
    g_autoptr(GHashTable) left_out = g_hash_table_new(NULL, NULL);
    GString *text = g_string_new(NULL);
    unsigned lines = 0;

    FOREACH (const Entry, entry, sheet->entries)
        lines += entry->count;
    bool is_cut = hint && lines > MOST_LINES;
    for (Worth worth = WORTH_LITTLE; is_cut && worth < ESSENTIAL; worth++)
        for (unsigned i = sheet->entries->len; i-- > 0 && lines >= MOST_LINES;) {
            Entry *entry = sheet->entries->pdata[i];
            if (entry->worth == worth && g_hash_table_add(left_out, entry))
                lines -= entry->count;
        }

    FOREACH (const Entry, entry, sheet->entries)
        if (!g_hash_table_contains(left_out, entry) &&
            !(streq(entry->lines, "\n") && g_str_has_suffix(text->str, "\n\n")))
            g_string_append(text, entry->lines);
    if (g_hash_table_size(left_out) > 0)
        g_string_append_printf(text, "%s\n", hint);
    return g_string_free(text, false);
}
