#include <systemd/sd-daemon.h>

#include "daemon/status.h"

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "host/pressure.h"
#include "host/undo.h"
#include "loop/timer.h"

/* While a thousand slices are being set up, each would otherwise send the whole list of findings again. */
#define BUSY_INTERVAL (250 * USEC_PER_MSEC)
/* So publishing takes at most a twentieth of the time, however slow the host is. */
#define BUSY_PAUSE_FACTOR 20

/* The shortest that an unprivileged process may ask for. */
#define TRIGGER_WINDOW (2 * USEC_PER_SEC)

struct Status {
    const Host *host;
    PolicyStore *store;
    const Units *units;
    const Targets *targets;
    const Disks *disks;
    const IncidentStore *incidents;
    const Courier *courier;
    StatusPublished published;
    void *data;

    bool changed, settled, unlogged;
    uint64_t next_while_busy;
    sd_event_source *timer;
    WatchSet *reboot_watch;
    int trigger_error;

    const char *state, *mode;
    GPtrArray *findings, *logged;
    char *summary; /* as systemd has it */
};

GVariant *manager_status_to_dict(const ManagerStatus *status) {
    Dict report = DICT_INIT;

    dict_put_string(&report, "Version", PROJECT_VERSION);
    dict_put_string(&report, "State", status->state);
    dict_put_string(&report, "Mode", status->mode);
    dict_put_strings(&report, "Reasons", status->reasons);
    dict_put_host(&report, status->host);
    dict_put_findings(&report, "Findings", status->findings);
    return dict_end(&report);
}

static int compare_subjects(const void *a, const void *b) {
    return g_strcmp0((*(const Finding *const *)a)->subject, (*(const Finding *const *)b)->subject);
}

static GPtrArray *gather_findings(const Status *status) {
    GPtrArray *findings = findings_new();
    g_autoptr(GPtrArray) parts = findings_new();
    const GPtrArray *of_policy = policy_store_is_released(status->store) ? NULL : policy_store_findings(status->store);

    host_check(status->host, findings);
    reboot_flag_check(findings);
    if (status->trigger_error < 0)
        findings_add(findings, REASON_PRESSURE_TRIGGER_REFUSED, NULL, "The kernel refuses a pressure trigger: %s.",
                     g_strerror(-status->trigger_error));
    findings_extend(findings, policy_store_config_findings(status->store));
    findings_extend(findings, incident_store_findings(status->incidents));
    findings_extend(findings, courier_findings(status->courier));

    /* A unit reports these two itself, and from fresher facts. */
    FOREACH (const Finding, finding, of_policy)
        if (finding->reason != REASON_FILESYSTEM_UNSUPPORTED && finding->reason != REASON_NEEDS_FORCE)
            findings_add_copy(parts, finding);
    units_list_findings(status->units, parts);
    targets_list_findings(status->targets, parts);
    disks_list_findings(status->disks, parts);
    g_ptr_array_sort(parts, compare_subjects);
    g_ptr_array_extend_and_steal(findings, g_steal_pointer(&parts));

    disks_check_profiles(status->disks, findings);
    return findings;
}

static const char *message_id(const Finding *finding) {
    if (finding->reason == REASON_CONFIG_INVALID)
        return MESSAGE_CONFIG_INVALID;
    if (finding->reason == REASON_OVERRIDDEN)
        return MESSAGE_OVERRIDDEN;
    if (finding->severity != SEVERITY_ERROR)
        return MESSAGE_FINDING;
    return finding->subject ? MESSAGE_NOT_ENFORCED : MESSAGE_DEGRADED;
}

/* Each finding is logged once for as long as it lasts, and again if it gets worse. */
static void log_news(Status *status) {
    static const int priorities[] = {
        [SEVERITY_ERROR] = LOG_ERR, [SEVERITY_WARNING] = LOG_WARNING, [SEVERITY_NOTE] = LOG_INFO};
    g_autoptr(GPtrArray) logged = status->logged;
    g_autoptr(GHashTable) known = g_hash_table_new(finding_hash, finding_is_same);

    FOREACH (Finding, finding, logged)
        g_hash_table_add(known, finding);
    FOREACH (const Finding, finding, status->findings) {
        const Finding *earlier = g_hash_table_lookup(known, finding);
        if (!earlier || finding->severity < earlier->severity)
            log_event(priorities[finding->severity], message_id(finding), finding->subject, "%s", finding->message);
    }
    status->logged = g_ptr_array_ref(status->findings);
    status->unlogged = false;
}

static void tell_systemd(Status *status, const ManagerStatus *now) {
    g_autofree char *list = text_join(now->reasons, ", ");
    g_autofree char *summary = g_strconcat("STATUS=", now->state, streq(now->mode, "observe") ? ", only observing" : "",
                                           *list ? ": " : "", list, NULL);

    if (!streq(summary, status->summary))
        sd_notify(false, summary);
    replace_string(&status->summary, g_steal_pointer(&summary));
}

static void publish(Status *status) {
    g_autoptr(GPtrArray) findings = gather_findings(status), reasons = g_ptr_array_new();

    FOREACH (const Finding, finding, findings)
        if (finding->severity == SEVERITY_ERROR && !strings_contain(reasons, reason_token(finding->reason)))
            g_ptr_array_add(reasons, (char *)reason_token(finding->reason));

    const char *state = policy_store_is_released(status->store) ? "released" : reasons->len > 0 ? "degraded" : "active";
    const char *mode = keys[KEY_MODE].choices[policy_observes(policy_store_policy(status->store))];
    if (status->findings && streq(state, status->state) && streq(mode, status->mode) &&
        findings_read_alike(findings, status->findings))
        return;

    ManagerStatus now = {status->host, state, mode, reasons, findings};
    status->published(status->data, &now);
    tell_systemd(status, &now);
    g_clear_pointer(&status->findings, g_ptr_array_unref);
    status->findings = g_steal_pointer(&findings);
    status->state = state;
    status->mode = mode;
    status->unlogged = true;
}

void status_flush(Status *status) {
    uint64_t began = now_monotonic();

    if (status->changed) {
        status->changed = false;
        publish(status);
        status->next_while_busy = began + MAX(BUSY_INTERVAL, (now_monotonic() - began) * BUSY_PAUSE_FACTOR);
    }
    if (status->settled && status->unlogged)
        log_news(status);
    timer_set(status->timer, NEVER);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *status) {
    status_flush(status);
    return 0;
}

static void schedule(Status *status) {
    if (status->changed || (status->settled && status->unlogged))
        timer_no_later_than(status->timer, status->settled ? AT_ONCE : status->next_while_busy);
}

void status_mark(Status *status) {
    status->changed = true;
}

void status_set_settled(Status *status, bool settled) {
    status->settled = settled;
    schedule(status);
}

static void on_reboot_flag(void *status) {
    status_mark(status);
    schedule(status);
}

/* Older kernels give triggers only to a process with CAP_SYS_RESOURCE, so no client can try this in our place. */
static int try_trigger(const Host *host) {
    g_autofree char *file = pressure_file(host, NULL, "memory");
    auto_close int fd = host->pressure ? pressure_open_trigger(file, "some", TRIGGER_WINDOW, TRIGGER_WINDOW) : -1;

    return host->pressure ? MIN(fd, 0) : 0;
}

Status *status_new(sd_event *event, const Host *host, Inotify *inotify, PolicyStore *store, const Units *units,
                   const Targets *targets, const Disks *disks, const IncidentStore *incidents, const Courier *courier,
                   StatusPublished published, void *data) {
    Status *status = g_new(Status, 1);

    *status = (Status){host,
                       store,
                       units,
                       targets,
                       disks,
                       incidents,
                       courier,
                       published,
                       data,
                       .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, status),
                       .reboot_watch = watch_set_new(inotify, on_reboot_flag, status),
                       .trigger_error = try_trigger(host),
                       .logged = findings_new()};
    watch_existence(status->reboot_watch, REBOOT_FLAG);
    return status;
}

void status_free(Status *status) {
    sd_event_source_disable_unref(status->timer);
    watch_set_free(status->reboot_watch);
    g_clear_pointer(&status->findings, g_ptr_array_unref);
    g_ptr_array_unref(status->logged);
    g_free(status->summary);
    g_free(status);
}
