/* The kernel and how it was booted. */

#include "base/files.h"
#include "base/finding.h"
#include "cli/doctor/context.h"
#include "cli/migrate/boot-loader.h"
#include "host/undo.h"

#define MIGRATE _("slicectl migrate, then reboot")

static const char *describe_home(Context *context, Controller controller) {
    const Host *host = context->host;

    if (host->homes[controller] == HOME_NONE)
        return say(context, "%s is nowhere", controller_name(controller));
    return say(context, "%s is on %s at %s", controller_name(controller),
               host->homes[controller] == HOME_V1 ? "v1" : "v2",
               host->homes[controller] == HOME_V1 ? host->v1_roots[controller] : host->cgroup_root);
}

static const char *fix_for_controller(Context *context, Controller controller, const char *line) {
    if (controller == CONTROLLER_MEMORY && raspberry_pi_file())
        return say(context, "append cgroup_enable=memory to the single line of %s, then reboot", raspberry_pi_file());
    if (strstr(line, "cgroup_disable="))
        return MIGRATE;
    return controller == CONTROLLER_IO
               ? _("boot a kernel with CONFIG_BLK_CGROUP=y")
               : say(context, "%s; if that does not help, boot a kernel with CONFIG_MEMCG=y", MIGRATE);
}

/* The daemon's own findings about the host, with what shows each and what mends it. */
static void complete(Context *context, const char *line, Diagnosis *d) {
    const Host *host = context->host;
    const char *booted = say(context, "the kernel command line is \"%s\"", line);

    if (string_in(d->reason, STRINGS("cgroup-v1", "cgroup-hybrid"))) {
        d->evidence =
            say(context, "%s; %s", describe_home(context, CONTROLLER_IO), describe_home(context, CONTROLLER_MEMORY));
        d->fix = file_exists(REBOOT_FLAG) ? "reboot" : MIGRATE;
    } else if (g_str_has_suffix(d->reason, "-controller-missing")) {
        d->evidence = say(context, "neither cgroup.controllers nor a v1 mount lists it; %s", booted);
        d->fix =
            fix_for_controller(context, g_str_has_prefix(d->reason, "io") ? CONTROLLER_IO : CONTROLLER_MEMORY, line);
    } else if (streq(d->reason, "iocost-missing")) {
        d->evidence = say(context, "%s/io.cost.qos does not exist", host->cgroup_root);
        d->fix = _("run sliced on the host itself, under a kernel with CONFIG_BLK_CGROUP_IOCOST=y");
    } else {
        d->evidence = say(context, "%s exists", REBOOT_FLAG);
        d->fix = _("reboot, or slicectl migrate --undo");
    }
}

static void check_kernel_age(Context *context) {
    const char *release = keep(context, attribute_read("/proc/sys/kernel", "osrelease"));

    /* RHEL keeps the number while it takes over later kernels' code. */
    if (release && strverscmp(release, "5.15") < 0)
        diagnose(context,
                 &(Diagnosis){strstr(release, ".el") ? SEVERITY_NOTE : SEVERITY_WARNING, "kernel-old", NULL,
                              _("Before Linux 5.15, reclaim can forget which pages were in use, which defeats memory "
                                "protection. Before 5.10, IOCost and swap also isolate less well."),
                              say(context, "the kernel is %s", release),
                              _("boot Linux 5.15 or later, unless the vendor has backported those changes")});
}

void check_host(Context *context) {
    g_autoptr(GPtrArray) findings = findings_new();
    const char *line = keep(context, running_command_line());

    host_check(context->host, findings);
    reboot_flag_check(findings);
    FOREACH (const Finding, finding, findings) {
        if (gaps_contain(context->gaps, finding->reason))
            continue;
        Diagnosis diagnosis = {finding->severity, reason_token(finding->reason), NULL, finding->message};
        complete(context, line, &diagnosis);
        diagnose(context, &diagnosis);
    }

    if (context->host->mode == CGROUP_UNIFIED && arguments_ask_for_v1(line) && !file_exists(REBOOT_FLAG))
        diagnose(
            context,
            &(Diagnosis){SEVERITY_WARNING, "boot-argument-stale", NULL,
                         _("The kernel command line asks for cgroup v1. systemd ignores that, and from version 256 "
                           "on delays the boot by 30 seconds for it."),
                         say(context, "the hierarchy is unified; the line is \"%s\"", line), "slicectl migrate"});
    check_kernel_age(context);
}
