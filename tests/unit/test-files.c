#include <sys/stat.h>

#include "base/files.h"
#include "support.h"

static void assert_holds(const char *path, const char *expected) {
    g_autofree char *text = attribute_read(path, NULL);
    g_assert_cmpstr(text, ==, expected);
}

static mode_t mode_of(const char *path) {
    g_autofree char *real = rooted(path);
    struct stat status;

    g_assert_no_errno(lstat(real, &status));
    return status.st_mode;
}

static void test_anyone_may_read(void) {
    scratch_root_enter();
    mode_t old = umask(0077);
    g_assert_cmpint(file_replace("/a/b/file", "text"), ==, 0);
    g_assert_cmpuint(umask(old), ==, 0077);

    g_assert_cmpuint(mode_of("/a") & 0777, ==, 0755);
    g_assert_cmpuint(mode_of("/a/b") & 0777, ==, 0755);
    g_assert_cmpuint(mode_of("/a/b/file") & 0777, ==, 0644);
}

static void test_a_link_is_written_through(void) {
    scratch_root_enter();
    scratch_link("/etc/link", "../elsewhere/file");
    g_assert_cmpint(file_replace("/etc/link", "text"), ==, 0);
    g_assert_true(S_ISLNK(mode_of("/etc/link")));
    assert_holds("/elsewhere/file", "text");
}

static void test_failures_give_their_errno(void) {
    scratch_root_enter();
    scratch_write("/folder/file", "old");
    g_assert_cmpint(file_replace("/folder", "new"), ==, -EISDIR);
    g_assert_cmpint(file_replace("/folder/file/below", "new"), ==, -ENOTDIR);
    assert_holds("/folder/file", "old");
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/files/modes", test_anyone_may_read);
    g_test_add_func("/files/link", test_a_link_is_written_through);
    g_test_add_func("/files/errno", test_failures_give_their_errno);
    return g_test_run();
}
