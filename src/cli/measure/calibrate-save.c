#include "cli/measure/calibrate-save.h"

#include "base/files.h"
#include "base/finding.h"
#include "cli/client.h"
#include "cli/load-policy.h"
#include "cli/measure/progress.h"
#include "cli/show.h"
#include "disk/hwdb.h"

#define DROP_IN_DIRECTORY "/etc/sliced/sliced.conf.d"
#define LONGEST_NAME 60
/* A disk's own calibration beats that of its model. */
#define MODEL_RANK 70
#define IDENTITY_RANK 75

DropIn drop_in_for(const Disk *disk, bool promised) {
    DropIn drop_in = {.by_model = !promised && disk_model_is_telling(disk), .stable = true};
    Origin origin = {.layer = LAYER_FILE};

    drop_in.section =
        drop_in.by_model ? disk_model_section(disk, origin) : disk_own_section(disk, origin, &drop_in.stable);

    /* Names that differ only in what a file name cannot hold must not share a file. */
    const char *name = drop_in.section->name;
    g_autofree char *plain =
        g_strcanon(g_strndup(name, LONGEST_NAME), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
    g_autofree char *spaced = g_strdelimit(g_strdup(name), " ", '_');
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    drop_in.path =
        g_strdup_printf(DROP_IN_DIRECTORY "/%d-calibrated-%s%s%.*s.conf", drop_in.by_model ? MODEL_RANK : IDENTITY_RANK,
                        plain, streq(plain, spaced) ? "" : "-", streq(plain, spaced) ? 0 : 8, hash);
    return drop_in;
}

void drop_in_clear(DropIn *drop_in) {
    g_clear_pointer(&drop_in->section, section_unref);
    g_clear_pointer(&drop_in->path, g_free);
    g_clear_pointer(&drop_in->undo, g_free);
}

static bool outranks(Origin origin, const DropIn *drop_in) {
    if (origin.layer != LAYER_FILE)
        return origin.layer > LAYER_FILE;
    return strstr(origin.file, ".conf.d/") && strcmp(path_name(origin.file), path_name(drop_in->path)) > 0;
}

static int refuse_hidden(const DropIn *drop_in, const Disk *disk, const Setting *setting) {
    g_autofree char *source = origin_format(setting->origin);
    g_autofree char *cure = setting->origin.layer == LAYER_FILE
                                ? g_strdup(_("Remove it there"))
                                : g_strdup_printf(_("Run \"slicectl reset-disk %s CostModel CostQoS\""), disk->name);

    return give_up(-EEXIST, "%s= from %s ranks above %s, and would hide the calibration. %s, or add --no-save.",
                   keys[setting->key].name, source, drop_in->path, cure);
}

int drop_in_check(const DropIn *drop_in, const Measurement *measurement) {
    const Disk *disk = measurement->area.disk;
    g_autoptr(GPtrArray) findings = findings_new();

    if (!drop_in->stable)
        return give_up(-ENXIO,
                       "%s has no identity that outlasts a reboot, so nothing can be saved for it. Add --no-save.",
                       disk->name);
    if (!dict_boolean(measurement->report, "Managed"))
        return give_up(-EPERM,
                       "sliced does not manage %s, so a calibration would not apply: %s. Add --no-save to "
                       "measure all the same.",
                       disk->name, dict_string(measurement->report, "Message"));

    g_autoptr(Locations) locations = locations_new();
    g_autoptr(Config) config = load_config((char *[]){NULL}, findings);
    g_autoptr(Policy) policy = check_config(config, &measurement->host, locations, findings);
    if (!policy) {
        complain_of(findings);
        return give_up(-EINVAL, "Mend the config first: no reload could apply a calibration.");
    }
    FOREACH (const Section, section, policy->disks)
        FOREACH (const Setting, setting, disk_matches(disk, section) ? section->settings : NULL)
            if ((setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS) && outranks(setting->origin, drop_in))
                return refuse_hidden(drop_in, disk, setting);
    return 0;
}

/* This is also true if BFQ is gone only because of the file that this drop-in replaces. */
static bool needs_scheduler(const DropIn *drop_in, GVariant *report) {
    g_autoptr(GPtrArray) settings = dict_list(report, "Settings");

    FOREACH (GVariant, setting, settings)
        if (streq(dict_string(setting, "key"), keys[KEY_SCHEDULER].name) &&
            streq(dict_string(setting, "file"), drop_in->path))
            return true;
    return disk_report_has_bfq(report);
}

char *drop_in_text(const DropIn *drop_in, const Measurement *measurement, const Calibration *calibration,
                   SolutionId chosen, bool fixed) {
    g_autoptr(GPtrArray) sections = sections_new();
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *date = g_date_time_format(now, "%F"), *model = cost_model_format(&calibration->model);

    g_ptr_array_add(sections, section_ref(drop_in->section));
    g_autofree char *matches = sections_print(sections, WITHOUT_EXPIRY);
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "# Measured by \"slicectl calibrate\" on %s%s.\n%sCostModel=%s\n", date,
                           measurement->area.directory ? "" : "; the write figures are estimates", matches, model);
    if (needs_scheduler(drop_in, measurement->report))
        g_string_append(text, "# BFQ would share out the disk by other weights.\nScheduler=none\n");

    if (!fixed)
        g_string_append(text, "# A ceiling only while somebody needs one. Without this line, CostQoS= holds at all "
                              "times.\nAutoTune=yes\n");

    g_string_append(text, "\n# For another solution, swap the comment signs and run \"slicectl reload\".\n");
    for (SolutionId id = 0; id < N_SOLUTIONS; id++) {
        g_autofree char *qos = cost_qos_format(&calibration->qos[id]);
        g_string_append_printf(text, "# %s: %.0f%% of the throughput, p99 %.1f ms\n%sCostQoS=%s\n", solution_names[id],
                               calibration->solutions[id].throughput * 100, calibration->solutions[id].p99 * 1000,
                               id == chosen ? "" : "#", qos);
    }
    return g_string_free(text, false);
}

int drop_in_save(DropIn *drop_in, const char *text) {
    g_autofree char *earlier = NULL, *backup = g_strconcat(drop_in->path, ".old", NULL);

    int r = file_read(drop_in->path, &earlier, NULL);
    r = r == -ENOENT ? 0 : r < 0 ? r : file_replace(backup, earlier);
    if (r < 0 || (r = file_replace(drop_in->path, text)) < 0)
        return give_up(r, "Cannot save %s: %s", drop_in->path, g_strerror(-r));

    drop_in->undo = earlier ? g_strdup_printf("mv %s %s && slicectl reload", backup, drop_in->path)
                            : g_strdup_printf("rm %s && slicectl reload", drop_in->path);
    return 0;
}

char *hwdb_entry_text(const Disk *disk, const Calibration *calibration) {
    g_autofree char *model = cost_model_format(&calibration->model);
    g_autofree char *names = g_strjoinv(" ", (char **)solution_names);
    g_autofree char *name = glob_escape(disk_model(disk)), *firmware = glob_escape(disk->firmware);
    GString *text = g_string_new(NULL);

    /* udev spells the blanks of some buses as underscores. */
    g_string_append_printf(text, "block:*:name:%s:fwrev:%s:\n IOCOST_SOLUTIONS=%s\n", g_strdelimit(name, " _#", '?'),
                           *firmware ? g_strdelimit(firmware, " _#", '?') : "*", names);
    for (SolutionId id = 0; id < N_SOLUTIONS; id++) {
        g_autofree char *suffix = hwdb_solution_suffix(solution_names[id]),
                        *qos = cost_qos_format(&calibration->qos[id]);
        g_string_append_printf(text, " IOCOST_MODEL_%s=%s\n IOCOST_QOS_%s=%s\n", suffix, model, suffix, qos);
    }
    return g_string_free(text, false);
}
