/* The kernel and how it was booted. */

#include "base/files.h"
#include "cli/doctor/exam.h"
#include "system/boot-loader.h"
#include "system/record.h"

#define MIGRATE _("slicectl migrate, then reboot")

static const char *describe_home(Exam *exam, Controller controller) {
    const Host *host = exam->host;

    if (host->homes[controller] == HOME_NONE)
        return say(exam, "%s is nowhere", controller_name(controller));
    return say(exam, "%s is on %s at %s", controller_name(controller), host->homes[controller] == HOME_V1 ? "v1" : "v2",
               host->homes[controller] == HOME_V1 ? host->v1_roots[controller] : host->cgroup_root);
}

static const char *fix_for_controller(Exam *exam, Controller controller, const char *line) {
    if (controller == CONTROLLER_MEMORY && raspberry_pi_file())
        return say(exam, "append cgroup_enable=memory to the single line of %s, then reboot", raspberry_pi_file());
    if (strstr(line, "cgroup_disable="))
        return MIGRATE;
    return controller == CONTROLLER_IO
               ? _("boot a kernel with CONFIG_BLK_CGROUP=y")
               : say(exam, "%s; if that does not help, boot a kernel with CONFIG_MEMCG=y", MIGRATE);
}

/* The daemon's own findings about the host, with what shows each and what mends it. */
static void complete(Exam *exam, const char *line, Diagnosis *d) {
    const Host *host = exam->host;
    const char *booted = say(exam, "the kernel command line is \"%s\"", line);

    if (string_in(d->reason, STRINGS("cgroup-v1", "cgroup-hybrid"))) {
        d->evidence = say(exam, "%s; %s", describe_home(exam, CONTROLLER_IO), describe_home(exam, CONTROLLER_MEMORY));
        d->fix = file_exists(REBOOT_FLAG) ? "reboot" : MIGRATE;
    } else if (g_str_has_suffix(d->reason, "-controller-missing")) {
        d->evidence = say(exam, "neither cgroup.controllers nor a v1 mount lists it; %s", booted);
        d->fix = fix_for_controller(exam, g_str_has_prefix(d->reason, "io") ? CONTROLLER_IO : CONTROLLER_MEMORY, line);
    } else if (streq(d->reason, "iocost-missing")) {
        d->evidence = say(exam, "%s/io.cost.qos does not exist", host->cgroup_root);
        d->fix = _("run sliced on the host itself, under a kernel with CONFIG_BLK_CGROUP_IOCOST=y");
    } else if (streq(d->reason, "protection-not-recursive")) {
        d->evidence = say(exam, "the options of %s in /proc/self/mountinfo lack it", host->cgroup_root);
        d->fix = verbatim(exam, "mount -o remount,memory_recursiveprot %s", host->cgroup_root);
    } else if (streq(d->reason, "pressure-unavailable")) {
        d->evidence = say(exam, "/proc/pressure/io cannot be read; %s", booted);
        d->fix = say(exam, "%s; it adds psi=1", MIGRATE);
    } else {
        d->evidence = say(exam, "%s exists", REBOOT_FLAG);
        d->fix = _("reboot, or slicectl migrate --undo");
    }
}

static void check_cgroup_pressure(Exam *exam, const char *line) {
    const Host *host = exam->host;

    if (host->pressure && host->cgroup_root && file_exists(verbatim(exam, "%s/init.scope", host->cgroup_root)) &&
        !file_exists(verbatim(exam, "%s/init.scope/io.pressure", host->cgroup_root)))
        diagnose(exam, &(Diagnosis){SEVERITY_WARNING, "pressure-unavailable", NULL,
                                    _("The kernel reports pressure for the host, but not for slices."),
                                    say(exam, "init.scope has no io.pressure; the kernel command line is \"%s\"", line),
                                    say(exam, "%s; it removes cgroup_disable=pressure", MIGRATE)});
}

static void check_kernel_age(Exam *exam) {
    const char *release = keep(exam, attribute_read("/proc/sys/kernel", "osrelease"));

    /* RHEL keeps the number while it takes over later kernels' code. */
    if (release && strverscmp(release, "5.15") < 0)
        diagnose(exam,
                 &(Diagnosis){strstr(release, ".el") ? SEVERITY_NOTE : SEVERITY_WARNING, "kernel-old", NULL,
                              _("Before Linux 5.15, reclaim can forget which pages were in use, which defeats memory "
                                "protection. Before 5.10, IOCost and swap also isolate less well."),
                              say(exam, "the kernel is %s", release),
                              _("boot Linux 5.15 or later, unless the vendor has backported those changes")});
}

void check_host(Exam *exam) {
    g_autoptr(GPtrArray) findings = findings_new();
    const char *line = keep(exam, running_command_line());

    host_check(exam->host, findings);
    reboot_flag_check(findings);
    FOREACH (const Finding, finding, findings) {
        Diagnosis diagnosis = {finding->severity, finding->reason, NULL, finding->message};
        complete(exam, line, &diagnosis);
        diagnose(exam, &diagnosis);
    }

    if (exam->host->mode == CGROUP_UNIFIED && arguments_ask_for_v1(line) && !file_exists(REBOOT_FLAG))
        diagnose(exam, &(Diagnosis){
                           SEVERITY_WARNING, "boot-argument-stale", NULL,
                           _("The kernel command line asks for cgroup v1. systemd ignores that, and from version 256 "
                             "on delays the boot by 30 seconds for it."),
                           say(exam, "the hierarchy is unified; the line is \"%s\"", line), "slicectl migrate"});
    check_cgroup_pressure(exam, line);
    check_kernel_age(exam);
}
