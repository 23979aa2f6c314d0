#include "unit/enablement.h"

#include <sys/stat.h>

#include "host/undo.h"
#include "unit/unit-files.h"

#define RELEASED_FLAG RUNTIME_DIR "/released"

/* The link by which a target wants it, under the movable root, or NULL. */
static char *find_own_link(void) {
    g_autofree char *mask = NULL, *file = unit_file_find(OWN_SERVICE, &mask);
    if (streq(mask, "/dev/null"))
        return NULL;

    FOREACH_STRING (directory, unit_directories) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names) {
            if (!g_str_has_suffix(name, ".target.wants") && !g_str_has_suffix(name, ".target.requires"))
                continue;
            g_autofree char *link = g_strconcat(root_directory(), directory, "/", name, "/" OWN_SERVICE, NULL);
            if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
                return g_steal_pointer(&link);
        }
    }
    return NULL;
}

bool sliced_is_enabled(void) {
    g_autofree char *link = find_own_link();
    return link != NULL;
}

char *sliced_enablement(void) {
    g_autofree char *link = find_own_link();
    struct stat status;

    if (!link || lstat(link, &status) < 0)
        return NULL;
    return g_strdup_printf("%jd.%09ld", (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool released_flag_holds(const char *enablement) {
    g_autofree char *then = attribute_read(RELEASED_FLAG, NULL);

    return then && (!*then || !enablement || streq(then, enablement));
}

bool released_flag_is_set(void) {
    g_autofree char *enablement = sliced_enablement();

    return released_flag_holds(enablement);
}

int released_flag_set(bool released, const char *enablement, char **error) {
    return flag_set(RELEASED_FLAG, !released ? NULL : enablement ? enablement : "disabled", error);
}
