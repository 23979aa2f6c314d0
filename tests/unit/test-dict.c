/* The search in a dictionary reads GVariant's format, whose offsets grow with the dictionary. */

#include "base/dict.h"
#include "support.h"

static const size_t paddings[] = {0, 1, 7, 190, 200, 210, 300, 65400, 65500, 70000};

static void test_each_key_is_found(const void *row) {
    g_autofree char *padding = g_strnfill(*(const size_t *)row, 'x');
    Dict builder = DICT_INIT;

    dict_put_string(&builder, "idle", padding);
    dict_put_number(&builder, "id", 7);
    dict_put_boolean(&builder, "i", true);

    g_autoptr(GVariant) dict = dict_end(&builder), changed = dict_with(dict, "id", g_variant_new_uint64(8)),
                        longer = dict_with(changed, "new", g_variant_new_string("last"));
    g_assert_cmpstr(dict_string(dict, "idle"), ==, padding);
    g_assert_cmpuint(dict_number(dict, "id"), ==, 7);
    g_assert_true(dict_boolean(dict, "i"));
    g_assert_cmpstr(dict_string(dict, "id"), ==, "");
    g_assert_null(dict_value(dict, "idler", "s"));

    g_assert_cmpuint(g_variant_n_children(longer), ==, 4);
    g_assert_cmpuint(dict_number(longer, "id"), ==, 8);
    g_assert_cmpstr(dict_string(longer, "new"), ==, "last");
}

static void test_an_empty_one_has_no_key(void) {
    Dict builder = DICT_INIT;
    g_autoptr(GVariant) dict = dict_end(&builder);

    g_assert_null(dict_value(dict, "", "s"));
    g_assert_null(dict_value(NULL, "id", "t"));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/dict/sizes", paddings, test_each_key_is_found);
    g_test_add_func("/dict/empty", test_an_empty_one_has_no_key);
    return g_test_run();
}
