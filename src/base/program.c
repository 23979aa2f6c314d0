#include "base/program.h"

#include "base/files.h"

char *program_find(const char *name) {
    FOREACH_STRING (directory, STRINGS("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")) {
        g_autofree char *path = g_strconcat(root_directory(), directory, "/", name, NULL);
        if (access(path, X_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* The alarm outlasts the exec. */
static void set_alarm(void *seconds) {
    alarm(*(unsigned *)seconds);
}

int program_run(const char *const *command, unsigned seconds, char **ret_output, char **error) {
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char *output = NULL, *complaints = NULL;
    g_autoptr(GError) failure = NULL;
    int status;

    /* After "su" without "-", the administrator's PATH lacks the programs that these call in turn. */
    environment =
        g_environ_setenv(environment, "PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", true);
    /* Output is asked for to be parsed. */
    if (ret_output)
        environment = g_environ_setenv(environment, "LC_ALL", "C", true);

    if (!g_spawn_sync(NULL, (char **)command, environment, G_SPAWN_DEFAULT, set_alarm, &seconds, &output, &complaints,
                      &status, &failure) ||
        !g_spawn_check_exit_status(status, &failure))
        return fail(error, -EIO, "%s failed: %s", path_name(command[0]),
                    isempty(complaints) ? failure->message : g_strstrip(complaints));
    if (ret_output)
        *ret_output = g_steal_pointer(&output);
    return 0;
}
