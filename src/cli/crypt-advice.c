#include "cli/crypt-advice.h"

#include "base/files.h"
#include "base/text.h"
#include "disk/udev.h"

#define OPTION "no-write-workqueue"

enum {
    NAME,
    SOURCE,
    KEY,
    OPTIONS,
    N_FIELDS
};

/* The fields of a device's line, or NULL. On some distributions, only root may read the file. */
static char **find_entry(const char *name) {
    g_autofree char *text = attribute_read("/etc", "crypttab");
    g_auto(GStrv) lines = text_split(text, "\r\n");

    FOREACH_STRING (line, lines) {
        g_auto(GStrv) fields = text_split(line, " \t");
        if (streq(fields[NAME], name) && fields[SOURCE])
            return g_steal_pointer(&fields);
    }
    return NULL;
}

static const char *field_of(char **entry, unsigned field) {
    return entry && field < g_strv_length(entry) && !string_in(entry[field], STRINGS("-", "none")) ? entry[field]
                                                                                                   : NULL;
}

static void append_word(GString *command, const char *prefix, const char *word) {
    g_autofree char *quoted = g_shell_quote(word);

    g_string_append_printf(command, " %s%s", prefix, quoted);
}

char *advise_on_crypt(const BlockDevice *layer) {
    g_autoptr(GString) command = g_string_new("cryptsetup refresh");
    g_autofree char *discards = device_property(layer->number, "SLICED_DM_DISCARDS");
    g_auto(GStrv) entry = find_entry(layer->name), options = text_split(field_of(entry, OPTIONS), ",");
    const char *key = field_of(entry, KEY);
    bool has_option = false;

    /* A refresh drops each flag that it is not given. */
    if (discards)
        g_string_append(command, " --allow-discards");
    FOREACH_STRING (option, options) {
        if (g_str_has_prefix(option, "header="))
            append_word(command, "--header=", strchr(option, '=') + 1);
        if (streq(option, "no-read-workqueue"))
            g_string_append(command, " --perf-no_read_workqueue");
        key = g_str_has_prefix(option, "keyscript=") ? NULL : key;
        has_option = has_option || streq(option, OPTION);
    }
    if (key && *key == '/' && !g_str_has_prefix(key, "/dev/"))
        append_word(command, "--key-file=", key);
    append_word(command, "--perf-no_write_workqueue ", layer->name);

    if (has_option)
        return g_strdup(command->str);
    if (!entry)
        return g_strdup_printf(_("%s, and add no-write-workqueue to its options in /etc/crypttab"), command->str);
    return g_strdup_printf(_("%s, and make its line in /etc/crypttab: %s %s %s %s%s%s"), command->str, entry[NAME],
                           entry[SOURCE], entry[KEY] ? entry[KEY] : "none", *options ? entry[OPTIONS] : "",
                           *options ? "," : "", OPTION);
}
