/* GRUB on Debian and Ubuntu. The administrator's files stay as they are: a drop-in that sorts last filters what they
 * have set, and is its own record. Normal entries get GRUB_CMDLINE_LINUX and then GRUB_CMDLINE_LINUX_DEFAULT, so adding
 * to the first could not outweigh the second. */

#include "base/files.h"
#include "base/program.h"
#include "base/text.h"
#include "cli/migrate/boot-loader.h"

#define DEFAULTS "/etc/default/grub"
#define DROP_IN DEFAULTS ".d/zz-sliced.cfg"
#define MENU "/boot/grub/grub.cfg"
#define READ_PATIENCE_SECONDS 60

/* As grub-mkconfig reads them. */
static const char read_script[] =
    "for file in \"$1\" \"$1\".d/*.cfg; do if [ -e \"$file\" ]; then . \"$file\" >&2; fi; done\n"
    "printf '%s\\036' \"$GRUB_CMDLINE_LINUX\" \"$GRUB_CMDLINE_LINUX_DEFAULT\" \"$sliced_removed\" \"$sliced_added\"";

static const char filter_script[] = "\n"
                                    "sliced_without() (\n"
                                    "    set -f\n"
                                    "    line=$(printf ' %s ' \"$1\" | tr '\\t\\n' '  ')\n"
                                    "    for argument in $sliced_removed $sliced_added; do\n"
                                    "        while [ \"${line#*\" $argument \"}\" != \"$line\" ]; do\n"
                                    "            line=\"${line%%\" $argument \"*} ${line#*\" $argument \"}\"\n"
                                    "        done\n"
                                    "    done\n"
                                    "    line=${line# }\n"
                                    "    printf '%s' \"${line% }\"\n"
                                    ")\n"
                                    "GRUB_CMDLINE_LINUX=\"$sliced_added $(sliced_without \"$GRUB_CMDLINE_LINUX\")\"\n"
                                    "GRUB_CMDLINE_LINUX_DEFAULT=$(sliced_without \"$GRUB_CMDLINE_LINUX_DEFAULT\")\n";

static int read_grub(BootConfig *config, char **error) {
    g_autofree char *defaults = rooted(DEFAULTS), *output = NULL;
    int r =
        program_run(STRINGS("/bin/sh", "-c", read_script, DEFAULTS, defaults), READ_PATIENCE_SECONDS, &output, error);
    if (r < 0)
        return r;

    g_auto(GStrv) values = g_strsplit(output, "\036", -1);
    if (g_strv_length(values) != 5)
        return fail(error, -EBADMSG, "%s ends the shell that reads it", DEFAULTS);

    g_ptr_array_add(config->lines, g_strjoin(" ", values[0], values[1], NULL));
    g_ptr_array_add(config->lines, g_strdup(values[0]));
    argument_edit_clear(&config->ours);
    config->ours = argument_edit_parse(values[2], values[3]);
    config->edited = file_exists(DROP_IN);
    return 0;
}

static char *quoted_list(const GPtrArray *arguments) {
    g_autofree char *list = text_join(arguments, " ");
    return g_shell_quote(list);
}

static int put_drop_in(const ArgumentEdit *edit, char **error) {
    g_autofree char *removed = quoted_list(edit->removed), *added = quoted_list(edit->added);
    g_autofree char *text =
        g_strdup_printf("# sliced, format 1: written by \"slicectl migrate\".\n"
                        "# To undo: \"slicectl migrate --undo\", or remove this file and run update-grub.\n"
                        "sliced_removed=%s\nsliced_added=%s\n%s",
                        removed, added, argument_edit_is_empty(edit) ? "" : filter_script);

    int r = file_replace(DROP_IN, text);
    return r < 0 ? fail(error, r, "cannot write %s: %s", DROP_IN, g_strerror(-r)) : 0;
}

/* It replaces the menu in one step, and only if that has passed its syntax check. The locale stays the caller's:
 * GRUB_DEFAULT can name a translated title. */
static int update_menu(char **error) {
    g_autofree char *program = program_find("update-grub"), *proxmox = program_find(PROXMOX_BOOT_TOOL);

    int r = program_run(STRINGS(program), 0, NULL, error);
    return r >= 0 && boots_through_proxmox() ? program_run(STRINGS(proxmox, "refresh"), 0, NULL, error) : r;
}

/* A file that sorts later, or a menu that is made in some other way, would void the edit without a word. */
static int check_menu(const ArgumentEdit *edit, char **error) {
    g_autofree char *menu = attribute_read(MENU, NULL);
    g_auto(GStrv) lines = text_split(menu, "\n");

    FOREACH_STRING (line, lines) {
        g_autoptr(GPtrArray) words = arguments_split(line);
        bool boots_linux =
            string_in(array_at(words, 0), STRINGS("linux", "linuxefi", "linux16", "module", "module2")) &&
            strstr(line, "root=");
        if (boots_linux && argument_edit_is_applied(edit, line))
            return 0;
        if (boots_linux)
            break;
    }
    return fail(error, -EBADMSG,
                "the first entry of %s did not get the arguments; look for what sets GRUB_CMDLINE_LINUX after %s", MENU,
                DROP_IN);
}

/* A drop-in that does nothing stays until the menu is made, as the sign of an undo that has to be finished. */
static int write_grub(const BootConfig *config, const ArgumentEdit *edit, char **error) {
    int r = put_drop_in(edit, error);
    if (r < 0)
        return r;

    r = update_menu(error);
    /* The refresh may have failed after the menu was made. */
    bool updated = r >= 0 || boots_through_proxmox();
    if (r >= 0 && !argument_edit_is_empty(edit))
        r = check_menu(edit, error);
    if (r < 0)
        put_drop_in(&config->ours, NULL);
    if (r < 0 && updated)
        update_menu(NULL);

    if (r < 0 ? !config->edited : argument_edit_is_empty(edit))
        file_remove(DROP_IN);
    return r;
}

static void describe_grub(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    g_ptr_array_add(steps, g_strdup_printf(argument_edit_is_empty(edit) ? _("remove %s") : _("write %s"), DROP_IN));
    g_ptr_array_add(steps, g_strdup("update-grub"));
    if (boots_through_proxmox())
        g_ptr_array_add(steps, g_strdup(PROXMOX_BOOT_TOOL " refresh"));
}

const BootLoader grub_loader = {"grub", "GRUB", read_grub, write_grub, describe_grub};
