/* What sets up v1 at each boot, and fails once its controllers have left. */

#include "base/files.h"
#include "base/finding.h"
#include "base/text.h"
#include "cli/migrate/survey.h"
#include "host/detect.h"
#include "host/mounts.h"

#define FSTAB "/etc/fstab"
#define CGCONFIG "/etc/cgconfig.conf"

static void survey_fstab(GPtrArray *findings) {
    g_autoptr(MountTable) table = mounts_load_from(FSTAB);

    FOREACH (Mount, mount, table->mounts) {
        const char *target = mount->target, *options = mount->options;
        if (!streq(mount->type, "cgroup"))
            continue;

        /* systemd passes over what lies in its own mount. */
        bool vital = !path_is_within(target, CGROUP_MOUNT) && !text_has_word(options, "nofail") &&
                     !text_has_word(options, "noauto");
        findings_add(
            findings, REASON_V1_USER, FSTAB,
            vital ? N_("%s mounts cgroup v1 on %s. Remove that line: the mount fails if its controller is on v2, and "
                       "with it the boot.")
                  : N_("%s mounts cgroup v1 on %s. Remove that line: the mount fails if its controller is on v2."),
            FSTAB, target)
            ->severity = vital ? SEVERITY_ERROR : SEVERITY_WARNING;
    }
}

void survey_boot_files(GPtrArray *findings) {
    g_autofree char *cgconfig = attribute_read(CGCONFIG, NULL);

    survey_fstab(findings);
    if (cgconfig && g_regex_match_simple("(?m)^\\s*(mount|group)\\b", cgconfig, G_REGEX_RAW, 0))
        findings_add(findings, REASON_V1_USER, CGCONFIG, "%s sets up v1 cgroups for libcgroup.", CGCONFIG);
}
