/* Tells the loaders apart, and has the steps for those that are not edited. */

#include "cli/migrate/boot-loader.h"

#include "base/files.h"
#include "base/program.h"
#include "base/text.h"

#define LOADER_INFO "/sys/firmware/efi/efivars/LoaderInfo-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
#define EFI_ATTRIBUTES_SIZE 4
#define KERNEL_CMDLINE "/etc/kernel/cmdline"

BootConfig boot_config_new(void) {
    return (BootConfig){g_ptr_array_new_with_free_func(g_free), argument_edit_new()};
}

void boot_config_clear(BootConfig *config) {
    g_clear_pointer(&config->lines, g_ptr_array_unref);
    argument_edit_clear(&config->ours);
}

char *running_command_line(void) {
    g_autofree char *line = attribute_read("/proc", "cmdline");
    g_autoptr(GPtrArray) arguments = arguments_split(line), kept = g_ptr_array_new();

    FOREACH (char, argument, arguments)
        if (!g_str_has_prefix(argument, "BOOT_IMAGE=") && !g_str_has_prefix(argument, "initrd="))
            g_ptr_array_add(kept, argument);
    return text_join(kept, " ");
}

bool boots_through_proxmox(void) {
    g_autofree char *program = program_find(PROXMOX_BOOT_TOOL);
    return program && file_exists("/etc/kernel/proxmox-boot-uuids");
}

static int read_running(BootConfig *config, char **error) {
    g_ptr_array_add(config->lines, running_command_line());
    return 0;
}

static char *quoted_result(const BootConfig *config, const ArgumentEdit *edit) {
    g_autofree char *line = argument_edit_apply(edit, config->lines->pdata[0]);
    return g_shell_quote(line);
}

static int read_systemd_boot(BootConfig *config, char **error) {
    FOREACH_STRING (path, STRINGS(KERNEL_CMDLINE, "/usr/lib/kernel/cmdline")) {
        char *line = attribute_read(path, NULL);
        if (line) {
            g_ptr_array_add(config->lines, line);
            return 0;
        }
    }
    /* The file is the whole line, so a new one must start from the running one, or root= is lost. */
    return read_running(config, error);
}

static void describe_systemd_boot(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    g_autofree char *line = quoted_result(config, edit);
    g_autoptr(GPtrArray) versions = directory_list("/lib/modules");
    unsigned kernels = 0;

    if (file_exists(KERNEL_CMDLINE))
        g_ptr_array_add(steps, g_strdup("cp " KERNEL_CMDLINE " " KERNEL_CMDLINE ".old"));
    g_ptr_array_add(steps, g_strdup_printf("printf '%%s\\n' %s >" KERNEL_CMDLINE, line));
    /* kernel-install would not reach its boot partitions. */
    if (boots_through_proxmox()) {
        g_ptr_array_add(steps, g_strdup(PROXMOX_BOOT_TOOL " refresh"));
        return;
    }

    FOREACH (const char, version, versions) {
        g_autofree char *beside = g_strconcat("/lib/modules/", version, "/vmlinuz", NULL);
        g_autofree char *in_boot = g_strconcat("/boot/vmlinuz-", version, NULL);
        g_autofree char *initrd = g_strconcat("/boot/initrd.img-", version, NULL);
        if (!file_exists(beside) && !file_exists(in_boot))
            continue;
        g_ptr_array_add(steps, g_strjoin(" ", "kernel-install add", version, file_exists(beside) ? beside : in_boot,
                                         file_exists(initrd) ? initrd : NULL, NULL));
        kernels++;
    }
    if (kernels == 0)
        g_ptr_array_add(steps, g_strdup(_("# Run \"kernel-install add VERSION IMAGE\" for each installed kernel.")));
    g_ptr_array_add(steps, g_strdup(_("# A signed unified kernel image has to be rebuilt and signed again.")));
}

/* The old place still holds a file that says that it has moved. */
const char *raspberry_pi_file(void) {
    FOREACH_STRING (path, STRINGS("/boot/firmware/cmdline.txt", "/boot/cmdline.txt"))
        if (file_exists(path))
            return path;
    return NULL;
}

/* Not the running line: the firmware adds arguments, cgroup_disable=memory among them, that no file holds. */
static int read_raspberry_pi(BootConfig *config, char **error) {
    char *text = attribute_read(raspberry_pi_file(), NULL);
    if (!text)
        return fail(error, -EIO, "cannot read %s", raspberry_pi_file());

    text[strcspn(text, "\r\n")] = '\0';
    g_ptr_array_add(config->lines, text);
    return 0;
}

static void describe_raspberry_pi(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    g_autofree char *line = quoted_result(config, edit);

    g_ptr_array_add(steps, g_strdup_printf("cp %s %s.old", raspberry_pi_file(), raspberry_pi_file()));
    g_ptr_array_add(steps, g_strdup(_("# The file must stay a single line.")));
    g_ptr_array_add(steps, g_strdup_printf("printf '%%s\\n' %s >%s", line, raspberry_pi_file()));
}

static void add_options(GString *command, const char *option, const GPtrArray *arguments) {
    FOREACH (const char, argument, arguments) {
        g_autofree char *quoted = g_shell_quote(argument);
        g_string_append_printf(command, " %s=%s", option, quoted);
    }
}

static void describe_ostree(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    GString *command = g_string_new("rpm-ostree kargs");

    add_options(command, "--delete-if-present", edit->removed);
    add_options(command, "--append-if-missing", edit->added);
    g_ptr_array_add(steps, g_string_free(command, false));
}

static void describe_other(const BootConfig *config, const ArgumentEdit *edit, GPtrArray *steps) {
    g_ptr_array_add(steps,
                    g_strdup(_("# In the boot loader's config, or in the hypervisor's if that loads the kernel:")));
    FOREACH (const char, argument, edit->removed)
        g_ptr_array_add(steps, g_strdup_printf(_("# remove %s"), argument));
    FOREACH (const char, argument, edit->added)
        g_ptr_array_add(steps, g_strdup_printf(_("# add %s"), argument));
}

static const BootLoader systemd_boot = {"systemd-boot", "systemd-boot", read_systemd_boot, NULL, describe_systemd_boot};
static const BootLoader raspberry_pi = {"raspberry-pi", N_("the Raspberry Pi's firmware"), read_raspberry_pi, NULL,
                                        describe_raspberry_pi};
static const BootLoader ostree = {"ostree", "ostree", read_running, NULL, describe_ostree};
static const BootLoader other = {"other", N_("an unknown loader"), read_running, NULL, describe_other};

static bool booted_by_systemd_boot(void) {
    g_autofree char *bytes = NULL;
    size_t size;
    if (file_read(LOADER_INFO, &bytes, &size) < 0 || size <= EFI_ATTRIBUTES_SIZE)
        return false;

    /* GRUB sets the variable too. */
    g_autofree char *name = g_utf16_to_utf8((const gunichar2 *)(bytes + EFI_ATTRIBUTES_SIZE),
                                            (long)(size - EFI_ATTRIBUTES_SIZE) / 2, NULL, NULL, NULL);
    return name && g_str_has_prefix(name, "systemd-boot");
}

/* GRUB may be installed and unused. It always passes this argument, but so does syslinux. */
static bool booted_by_grub(void) {
    g_autofree char *line = attribute_read("/proc", "cmdline");

    FOREACH_STRING (path, STRINGS("/boot/extlinux/extlinux.conf", "/boot/extlinux.conf", "/extlinux.conf",
                                  "/boot/syslinux/syslinux.cfg"))
        if (file_exists(path))
            return false;
    return line && strstr(line, "BOOT_IMAGE=");
}

const BootLoader *boot_loader_detect(void) {
    g_autofree char *update_grub = program_find("update-grub"), *grubby = program_find("grubby");

    if (file_exists("/run/systemd/container"))
        return NULL;
    if (file_exists("/run/ostree-booted"))
        return &ostree;
    if (booted_by_systemd_boot())
        return &systemd_boot;
    if (booted_by_grub() && update_grub && (file_exists("/boot/grub/grub.cfg") || boots_through_proxmox()))
        return &grub_loader;
    if (raspberry_pi_file())
        return &raspberry_pi;
    return booted_by_grub() && grubby ? &grubby_loader : &other;
}
