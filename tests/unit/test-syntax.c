#include "config/syntax.h"
#include "support.h"

/* "NUMBER:[NAME]", "NUMBER:NAME=VALUE" or "NUMBER:!CAUSE", parted by bars. */
static void assert_lines(const char *bytes, size_t size, SyntaxFlavour flavour, const char *expected) {
    g_autoptr(GPtrArray) lines = syntax_read(bytes, size, flavour);
    g_autoptr(GString) out = g_string_new(NULL);

    FOREACH (const Line, line, lines) {
        g_string_append_printf(out, "%s%u:", line_index > 0 ? "|" : "", line->number);
        if (line->type == LINE_SECTION)
            g_string_append_printf(out, "[%s]", line->name);
        else if (line->type == LINE_ASSIGNMENT)
            g_string_append_printf(out, "%s=%s", line->name, line->value);
        else
            g_string_append_printf(out, "!%s", line->value);
    }
    g_assert_cmpstr(out->str, ==, expected);
}

static const TextCase files[] = {
    {"", ""},
    {"[S]\nK=v", "1:[S]|2:K=v"},
    {"[S]\r\n\r\nK=v\r\n", "1:[S]|3:K=v"},
    {"[S]\rK=v\r\x1a", "1:[S]|2:K=v"},
    {"\ufeff[S]\n\ufeff[T]\n", "1:[S]|2:[T]"},
    {"\t[ S ] \n\tK \t= v\t\n", "1:[S]|2:K=v"},
    {"\u00a0K\u202f=\u2009v\u3000\u00a0", "1:K=v"},
    {"K=voilà", "1:K=voilà"}, /* ends in the second byte of a no-break space */
    {"K=v \xa0", "1:K=v \xa0"},
    {"# a\n ; b\n# caf\xe9\nK=v", "4:K=v"},
    {"[S] # it's\nK=v ; \"why\nL=w\t#x", "1:[S]|2:K=v|3:L=w"},
    {"K=a#b;c", "1:K=a#b;c"},
    {"K=\"a #b\" # c", "1:K=\"a #b\""},
    {"K= # nothing", "1:K="},
    {"K=a=b", "1:K=a=b"},
    {"K=a\\\n  b\nL=c", "1:K=a b|3:L=c"},
    {"K=a\\ \r\n# left out \\\r\nb\r\n", "1:K=a b"},
    {"K=a\\ # first\nb # second", "1:K=a b"},
    {"K=a\\\n\nL=b\\", "1:K=a|3:L=b"},
    {"# a comment does not go on \\\nK=v", "2:K=v"},
    {"[S\nK=v", "1:!a section header must end with \"]\"|2:K=v"},
    {"K: v", "1:!expected Key=value, found \"K: v\""},
    {"=v", "1:!expected Key=value, found \"=v\""},
};

static void test_files(const void *data) {
    const TextCase *row = data;
    assert_lines(row->input, strlen(row->input), SYNTAX_CONFIG, row->expected);
}

#define BYTES(literal) (literal), sizeof(literal) - 1

static void test_encodings(void) {
    assert_lines(BYTES("\xff\xfeK\0=\0\xe4\0\r\0\n\0"), SYNTAX_CONFIG, "1:K=ä");
    assert_lines(BYTES("\xfe\xff\0K\0=\0\xe4"), SYNTAX_CONFIG, "1:K=ä");
    assert_lines(BYTES("\xff\xfeK\0="), SYNTAX_CONFIG, "1:!this is not a text file");
    assert_lines(BYTES("\xff\xfeK\0=\0\0\0v\0"), SYNTAX_CONFIG, "1:!this is not a text file");
    assert_lines(BYTES("K=v\n\0\0\0"), SYNTAX_CONFIG, "1:!this is not a text file");
}

static void test_unit_files_have_no_trailing_comments(void) {
    assert_lines(BYTES("K=v # w"), SYNTAX_UNIT_FILE, "1:K=v # w");
}

static const TextCase values[] = {
    {" a \t b ", "a|b"},
    {"\"a b\" 'c d' “e f” ‘g’", "a b|c d|e f|g"},
    {"\"a\\\"b\\\\\"", "a\"b\\"},
    {"\"a\\x2db\" c\\x2dd", "a\\x2db|c\\x2dd"},
    {"3.5\" it's", "3.5\"|it's"},
    {"\"a\",\"b\"", "a,b"},
    {"\"\"", ""},
    {"\"a b", NULL},
    {"\"a\",\"b", NULL},
};

static void test_words(const void *data) {
    const TextCase *row = data;
    g_auto(GStrv) words = NULL;
    g_autofree char *joined = syntax_split(row->input, &words, NULL) < 0 ? NULL : g_strjoinv("|", words);
    g_assert_cmpstr(joined, ==, row->expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/syntax/files", files, test_files);
    add_table("/syntax/words", values, test_words);
    g_test_add_func("/syntax/encodings", test_encodings);
    g_test_add_func("/syntax/unit-files-have-no-trailing-comments", test_unit_files_have_no_trailing_comments);
    return g_test_run();
}
