/* What runs in the wrong slice. */

#include "unit/placement.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/context.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "policy/load.h"

static const char *const data_services[] = {"postgresql*.service",
                                            "patroni.service",
                                            "mysql*.service",
                                            "mariadb*.service",
                                            "mongod.service",
                                            "redis*.service",
                                            "valkey*.service",
                                            "etcd.service",
                                            "ceph-osd@*.service",
                                            "ceph-mon@*.service",
                                            "cassandra.service",
                                            "elasticsearch.service",
                                            "opensearch.service",
                                            "kafka.service",
                                            "zookeeper.service",
                                            "influxdb.service",
                                            "clickhouse-server.service",
                                            "rabbitmq-server.service",
                                            "mssql-server.service",
                                            NULL};

static const Assignment *find_assignment(GHashTable *assignments, const char *unit) {
    g_autofree char *template = g_str_has_suffix(unit, ".service") ? service_template(unit) : NULL;
    const Assignment *assignment = g_hash_table_lookup(assignments, unit);
    return assignment || !template ? assignment : g_hash_table_lookup(assignments, template);
}

static void check_service(Context *context, const char *cgroup, GHashTable *assignments, GPtrArray *waiting) {
    const char *unit = cgroup_unit(cgroup);
    const Assignment *assignment = find_assignment(assignments, unit);

    /* An assignment to system.slice says that it is meant to be there. */
    if (assignment && !slice_is_within(assignment->slice, "system.slice"))
        g_ptr_array_add(waiting, (char *)unit);
    else if (!assignment && text_matches_any(unit, data_services))
        diagnose(
            context,
            &(Diagnosis){SEVERITY_WARNING, "service-unprotected", unit,
                         say(context,
                             "%s shares system.slice with backups and cron jobs, and is helped only once they hurt it.",
                             unit),
                         say(context, "its cgroup is %s", cgroup),
                         verbatim(context, "slicectl protect %s", shell_word(context, unit))});
}

/* Every new installation waits for a boot to move the default services, so those alone are only a note. */
static void report_waiting(Context *context, const GPtrArray *waiting, GHashTable *assignments) {
    Severity severity = SEVERITY_NOTE;

    FOREACH (const char, unit, waiting)
        if (find_assignment(assignments, unit)->source->origin.layer != LAYER_DEFAULT)
            severity = SEVERITY_WARNING;
    const char *list = keep(context, text_join(waiting, " "));

    if (waiting->len > 0)
        diagnose(context,
                 &(Diagnosis){
                     severity, "restart-needed", NULL,
                     _("Services that are assigned to another slice still run in system.slice."),
                     say(context, "in system.slice: %s", list),
                     _("with sliced enabled, restart each, or reboot for the bus and logind; if one stays, \"slicectl "
                       "slices\" names the file that holds it")});
}

static void report_containers(Context *context, const GPtrArray *containers) {
    if (containers->len > 0)
        diagnose(context,
                 &(Diagnosis){
                     SEVERITY_WARNING, "containers-unprotected", NULL,
                     _("Containers run in system.slice, with its low weight, and are helped only once they are hurt."),
                     say(context, "%u of them, such as %s", containers->len, (char *)containers->pdata[0]),
                     _("slicectl protect container:NAME, for those that matter")});
}

/* Without pam_systemd a login stays in the cgroup of the server. */
static void check_ssh_sessions(Context *context, const char *cgroup, const char *directory) {
    g_autofree char *list = attribute_read(directory, "cgroup.procs");
    g_auto(GStrv) pids = text_split(list, "\n");

    FOREACH_STRING (pid, pids) {
        const char *name = keep(context, attribute_read(verbatim(context, "/proc/%s", pid), "comm"));
        if (!name || g_str_has_prefix(name, "sshd"))
            continue;
        diagnose(
            context,
            &(Diagnosis){SEVERITY_WARNING, "ssh-sessions-critical", cgroup_unit(cgroup),
                         _("SSH sessions stay in hostcritical.slice, so whatever users run competes with sshd and the "
                           "journal, and under their protection."),
                         say(context, "process %s (%s) is in %s", pid, name, cgroup),
                         _("install pam_systemd (libpam-systemd), set \"UsePAM yes\" in /etc/ssh/sshd_config, and "
                           "restart sshd")});
        return;
    }
}

void check_placement(Context *context) {
    g_autoptr(Catalog) catalog = policy_read_catalog(context->inventory.policy);
    g_autoptr(GHashTable) assignments = assignments_from_policy(context->inventory.policy, catalog, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new(), containers = g_ptr_array_new();

    FOREACH (char, cgroup, context->cgroups) {
        g_autofree char *directory = g_strconcat(context->host->unit_root, cgroup, NULL);
        const char *unit = cgroup_unit(cgroup);

        if (path_is_within(cgroup, "/" HOSTCRITICAL_SLICE) && string_in(unit, STRINGS("ssh.service", "sshd.service")))
            check_ssh_sessions(context, cgroup, directory);
        if (!path_is_within(cgroup, "/system.slice") || !cgroup_is_system_unit(cgroup) ||
            !cgroup_is_populated(directory))
            continue;
        g_autoptr(GPtrArray) settings = bindings_settings(context->inventory.bindings, unit);
        /* With Protect=no, it is meant to have none. */
        if (settings_find(settings, KEY_PROTECT))
            continue;
        if (text_matches_any(unit, STRINGS("docker-*.scope", "libpod-*.scope", "cri-containerd-*.scope", "crio-*.scope",
                                           "nerdctl-*.scope")))
            g_ptr_array_add(containers, (char *)inventory_title(&context->inventory, cgroup));
        else
            check_service(context, cgroup, assignments, waiting);
    }
    report_waiting(context, waiting, assignments);
    if (!bindings_protect_any(context->inventory.bindings))
        report_containers(context, containers);
}
