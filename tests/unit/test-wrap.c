/* Text that fits the width of a terminal, and its height. */

#include <limits.h>

#include "cli/sheet.h"
#include "cli/wrap.h"
#include "support.h"

#define RED(text) "\033[1;31m" text "\033[0m"

static const struct Wrapping {
    const char *head, *text;
    unsigned indent, width;
    const char *expected;
} wrappings[] = {
    {"", "", 0, 10, "\n"},
    {"", "one two three", 0, 7, "one two\nthree\n"},
    {"", "one two three", 0, 6, "one\ntwo\nthree\n"},
    {"", "a  b   three ", 0, 8, "a  b\nthree\n"},
    {"Disk: ", "one two three", 6, 13, "Disk: one two\n      three\n"},
    /* A name has to survive being copied. */
    {"", "see systemd-journald.service now", 2, 10, "see\n  systemd-journald.service\n  now\n"},
    {"Disk: ", "/dev/mapper/root", 6, 10, "Disk: /dev/mapper/root\n"},
    {"", "one two", 4, 1, "one\n    two\n"},
    {"Disk: ", "one two three", 6, UINT_MAX, "Disk: one two three\n"},
    {"", "größer als üblich", 0, 10, "größer als\nüblich\n"},
    /* A Chinese character takes two columns, and no line begins with punctuation. */
    {"", "磁盘已经满了", 0, 7, "磁盘已\n经满了\n"},
    {"", "磁盘满，请等待。", 0, 6, "磁盘\n满，请\n等待。\n"},
    {"", "服务 db.service 在等待", 0, 12, "服务\ndb.service\n在等待\n"},
    {"", RED("one") " " RED("two") " three", 0, 7, RED("one") " " RED("two") "\nthree\n"},
    {"", RED("one") " " RED("two"), 0, 6, RED("one") "\n" RED("two") "\n"},
    {RED("Bad:") " ", "one two three", 5, 12, RED("Bad:") " one two\n     three\n"},
};

static void test_wrapping(const void *data) {
    const struct Wrapping *row = data;
    g_autofree char *text = wrap(row->head, row->text, row->indent, row->width);

    g_assert_cmpstr(text, ==, row->expected);
}

static void test_labels_have_a_column(void) {
    g_auto(Sheet) sheet = sheet_new(20);

    sheet_add(&sheet, ESSENTIAL, NULL, "All is well on this host.");
    sheet_add_gap(&sheet);
    sheet_add(&sheet, WORTH_SOME, "Disks", "%d of them are managed", 2);
    sheet_add(&sheet, WORTH_SOME, "内存", "ok");

    g_autofree char *text = sheet_format(&sheet, "hint");
    g_assert_cmpstr(
        text, ==,
        "All is well on this\nhost.\n\nDisks     2 of them\n          are\n          managed\n内存      ok\n");
}

/* A character is a line: l, s, m and e, in either case, by its worth, and _ for a gap. T is an entry of three lines
 * that is worth little, and ? is the hint. */
static const struct Screen {
    const char *entries, *shown, *hint;
} screens[] = {
    {"EEEEEEEEEEmmmmmsssssLll", "EEEEEEEEEEmmmmmsssssLll", "?"},
    /* The hint needs a line too, and the last of the least goes first. */
    {"LlEEEEEEEEEEmmmmmsssssll", "LlEEEEEEEEEEmmmmmsssss?", "?"},
    {"lllSssssmmmmmEEEEEEEEEEEEEEEE", "SmmmmmEEEEEEEEEEEEEEEE?", "?"},
    {"lsmmEEEEEEEEEEEEEEEEEEEEE", "mEEEEEEEEEEEEEEEEEEEEE?", "?"},
    {"TEEEEEEEEEEEEEEEEEEEEE", "EEEEEEEEEEEEEEEEEEEEE?", "?"},
    {"E_llll_EEEEEEEEEEEEEEEEEEE", "E_EEEEEEEEEEEEEEEEEEE?", "?"},
    {"EEEEEEEEEEEEEEEEEEEEEEEEEm", "EEEEEEEEEEEEEEEEEEEEEEEEE?", "?"},
    {"EEEEEEEEEEEEEEEEEEEEEEEEE", "EEEEEEEEEEEEEEEEEEEEEEEEE", "?"},
    {"lllllllllllllllllllllllll", "lllllllllllllllllllllllll", NULL},
};

static void test_screen(const void *data) {
    const struct Screen *row = data;
    g_auto(Sheet) sheet = sheet_new(80);
    g_autoptr(GString) expected = g_string_new(NULL);

    for (const char *entry = row->entries; *entry; entry++)
        if (*entry == '_')
            sheet_add_gap(&sheet);
        else if (*entry == 'T')
            sheet_take(&sheet, WORTH_LITTLE, g_strdup("T\nT\nT\n"));
        else
            sheet_add(&sheet, (Worth)strcspn("lsme", (char[]){g_ascii_tolower(*entry), 0}), NULL, "%c", *entry);
    for (const char *line = row->shown; *line; line++)
        g_string_append_printf(expected, "%.*s\n", *line != '_', line);

    g_autofree char *text = sheet_format(&sheet, row->hint);
    g_assert_cmpstr(text, ==, expected->str);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/wrap/wrapping", wrappings, test_wrapping);
    g_test_add_func("/sheet/labels-have-a-column", test_labels_have_a_column);
    add_table("/sheet/screen", screens, test_screen);
    return g_test_run();
}
