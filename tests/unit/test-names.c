#include "base/text.h"
#include "config/names.h"
#include "support.h"

static const TextCase slices[] = {
    {"backup", "backup.slice"},
    {"Backup.SLICE", "Backup.slice"},
    {"Workload-DB", "workload-DB.slice"},
    {"a\\x2db", "a\\x2db.slice"},
    {"-", ROOT_SLICE},
    {"Init.Scope", INIT_SCOPE},
    {"", NULL},
    {".slice", NULL},
    {"..", NULL},
    {"a/b", NULL},
    {"a b", NULL},
    {"a\n[Unit]", NULL},
    {"a%i", NULL},
    {"-a", NULL},
    {"a-", NULL},
    {"a--b", NULL},
    {"a.service", NULL},
};

static void test_slices(const void *data) {
    const TextCase *row = data;
    g_autofree char *name = NULL;

    g_assert_cmpint(slice_name_parse(row->input, &name, NULL), ==, row->expected ? 0 : -EINVAL);
    g_assert_cmpstr(name, ==, row->expected);
}

static void test_each_user_is_pointed_to_systemd(void) {
    g_autofree char *name = NULL, *error = NULL;

    g_assert_cmpint(slice_name_parse("user-", &name, &error), ==, -EINVAL);
    assert_contains(error, "user-.slice.d");
}

static const TextCase services[] = {
    {"nginx", "nginx.service"},
    {"php8.2-fpm", "php8.2-fpm.service"},
    {"postgresql@", "postgresql@.service"},
    {"postgresql@15-main.Service", "postgresql@15-main.service"},
    {"@a", NULL},
    {"a.timer", NULL},
    {"../a", NULL},
    {"a*", NULL},
};

static void test_services(const void *data) {
    const TextCase *row = data;
    g_autofree char *name = NULL;

    g_assert_cmpint(service_name_parse(row->input, &name, NULL), ==, row->expected ? 0 : -EINVAL);
    g_assert_cmpstr(name, ==, row->expected);
}

static void test_long_name_is_refused(void) {
    g_autofree char *text = g_strnfill(250, 'a'), *name = NULL, *error = NULL;

    g_assert_cmpint(slice_name_parse(text, &name, &error), ==, -EINVAL);
    assert_contains(error, "longer than");
}

static const TextCase parents[] = {
    {"a-b-c.slice", "a-b.slice"},
    {"a\\x2db.slice", ROOT_SLICE},
    {INIT_SCOPE, ROOT_SLICE},
    {ROOT_SLICE, NULL},
};

static void test_parents(const void *data) {
    const TextCase *row = data;
    g_autofree char *parent = slice_parent(row->input);
    g_assert_cmpstr(parent, ==, row->expected);
}

static const TextCase templates[] = {{"a@b.service", "a@.service"}, {"a@.service", NULL}, {"a.service", NULL}};

static void test_templates(const void *data) {
    const TextCase *row = data;
    g_autofree char *template = service_template(row->input);
    g_assert_cmpstr(template, ==, row->expected);
}

static const TextCase lookalikes[] = {
    {"host-critical.slice", HOSTCRITICAL_SLICE},
    {"workloads.slice", WORKLOAD_SLICE},
    {"sytsem.slice", "system.slice"},
    {WORKLOAD_SLICE, NULL},
    {"hostcritical-a.slice", NULL},
    {"backup.slice", NULL},
};

static void test_lookalikes(const void *data) {
    const TextCase *row = data;
    g_assert_cmpstr(slice_name_lookalike(row->input), ==, row->expected);
}

static void test_nesting(void) {
    g_assert_true(slice_is_within("a-b-c.slice", "a.slice"));
    g_assert_true(slice_is_within("a.slice", "a.slice"));
    g_assert_true(slice_is_within("a.slice", ROOT_SLICE));
    g_assert_false(slice_is_within("ab.slice", "a.slice"));
    g_assert_false(slice_is_within("a.slice", "a-b.slice"));
    g_assert_false(slice_is_within("init-a.slice", INIT_SCOPE));
}

static void test_tree_order(void) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOREACH_STRING (name, STRINGS("ab.slice", "a-b-c.slice", "a.b.slice", "a-b.slice", "a.slice", ROOT_SLICE))
        g_ptr_array_add(names, (char *)name);

    g_ptr_array_sort(names, compare_slice_names);
    g_autofree char *order = text_join(names, " ");
    g_assert_cmpstr(order, ==, "-.slice a.slice a-b.slice a-b-c.slice a.b.slice ab.slice");
}

static void test_background(void) {
    g_assert_true(cgroup_is_background("/background.slice/a.service"));
    g_assert_true(cgroup_is_background("/user.slice/background-tar-7.scope"));
    g_assert_false(cgroup_is_background("/system.slice/background-worker.service"));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/names/slices", slices, test_slices);
    add_table("/names/services", services, test_services);
    add_table("/names/parents", parents, test_parents);
    add_table("/names/templates", templates, test_templates);
    add_table("/names/lookalikes", lookalikes, test_lookalikes);
    g_test_add_func("/names/long-name-is-refused", test_long_name_is_refused);
    g_test_add_func("/names/nesting", test_nesting);
    g_test_add_func("/names/each-user", test_each_user_is_pointed_to_systemd);
    g_test_add_func("/names/tree-order", test_tree_order);
    g_test_add_func("/names/background", test_background);
    return g_test_run();
}
