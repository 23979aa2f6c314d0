#include "cli/doctor/explanation.h"

#include "cli/client.h"
#include "disk/layer.h"
#include "disk/locate.h"
#include "disk/location.h"
#include "host/cgroup-tree.h"
#include "policy/rank.h"
#include "unit/attributes.h"
#include "unit/limits.h"
#include "unit/protection.h"

typedef struct Subject {
    const Inventory *inventory;
    const Host *host;
    const char *cgroup;
    Location *location; /* NULL without a path */
} Subject;

static Verdict judge_share(const Subject *s, GVariant *report, GVariant *share) {
    const char *control = dict_string(report, "WeightControl"), *group = dict_string(share, "group");

    if (s->host->homes[CONTROLLER_IO] == HOME_NONE)
        return verdict_new(REASON_CONTROLLER_MISSING, "there is no io controller");
    if (streq(control, "none"))
        return explain_missing_weights(report);
    if (streq(group, "/"))
        return verdict_in_state(STATE_PENDING, verdict_new(REASON_CONTROLLER_DISABLED,
                                                           "its I/O counts as the root cgroup's, which has no weight"));
    if (streq(control, "bfq"))
        return verdict_new(REASON_BFQ_WEIGHT, "BFQ's weights are flatter than the configured ones");
    if (disk_report_has_bfq(report))
        return verdict_new(REASON_BFQ_WITH_IOCOST, "BFQ shares out the disk too, by different weights");
    if (disk_report_has_only_profile(report) && report_is_in_force(report))
        return verdict_in_state(
            STATE_ENFORCED,
            verdict_new(REASON_CLASS_PROFILE,
                        "the disk has only its class profile, which rarely throttles; set AutoTune=yes"));
    return VERDICT_ENFORCED;
}

static GVariant *explain_share(const Subject *s, const Disk *disk, GVariant *report) {
    const char *control = dict_string(report, "WeightControl");
    g_autoptr(GVariant) share = cgroup_disk_share(s->host, s->cgroup, disk->device, streq(control, "bfq"));
    g_auto(Verdict) verdict = judge_share(s, report, share);
    Dict entry = DICT_INIT;

    dict_put_string(&entry, "disk", disk->name);
    dict_put_string(&entry, "enforced-by", verdict.state == STATE_ENFORCED ? control : "none");
    dict_put_verdict(&entry, &verdict);
    if (verdict.state == STATE_ENFORCED)
        dict_put_all(&entry, share);
    return dict_end(&entry);
}

static void add_limit(const Subject *s, KeyId key, const char *disk, dev_t device, GPtrArray *limits) {
    Limit limit = cgroup_tightest_limit(s->host, s->cgroup, key, device);
    if (limit.number == UNLIMITED)
        return;

    Dict entry = DICT_INIT;
    dict_put_string(&entry, "key", keys[key].name);
    dict_put_string(&entry, "disk", disk);
    dict_put_number(&entry, "value", limit.number);
    dict_put_string(&entry, "cgroup", limit.cgroup);
    dict_put_string(&entry, "enforced-by", cgroup_key_file(s->host, key));
    g_ptr_array_add(limits, dict_end(&entry));
}

static void add_caps(const Subject *s, const char *disk, dev_t device, GPtrArray *caps) {
    for (KeyId key = KEY_IO_READ_BANDWIDTH_MAX; key <= KEY_IO_WRITE_IOPS_MAX; key++)
        add_limit(s, key, disk, device, caps);
}

static void put_disks(const Subject *s, Dict *root) {
    g_autoptr(GPtrArray) shares = dict_list_new(), caps = dict_list_new();

    FOREACH (const Disk, disk, s->inventory->disks) {
        GVariant *report = s->inventory->reports->pdata[disk_index];
        bool real = disk->size > 0 && (disk->kind == DISK_REGULAR || disk->kind == DISK_NVME_MULTIPATH);
        bool beneath = s->location ? block_devices_contain(s->location->disks, disk->device)
                                   : real || dict_boolean(report, "Managed");

        if (beneath)
            g_ptr_array_add(shares, explain_share(s, disk, report));
        /* systemd caps a device that spans several disks as a whole. */
        if (beneath || !s->location || block_devices_contain(s->location->layers, disk->device))
            add_caps(s, disk->name, disk->device, caps);
    }
    dict_put_list(root, "Shares", shares);
    dict_put_list(root, "Caps", caps);
}

static Verdict judge_io(const Subject *s) {
    const Location *location = s->location ? s->location : &(Location){0};

    if (location->reason)
        return verdict_in_state(STATE_UNSUPPORTED, verdict_new(location->reason, "%s", location->message));
    if (!host_attributes_writeback(s->host))
        return verdict_new(REASON_BUFFERED_WRITES_ESCAPE,
                           "buffered writes escape shares and caps: writeback needs both io and memory on cgroup v2");
    if (location->unattributed)
        return verdict_new(REASON_BUFFERED_WRITES_ESCAPE,
                           "buffered writes escape shares and caps: %s charges them to no cgroup",
                           location->unattributed);
    FOREACH (const BlockDevice, layer, location->layers) {
        const LayerFault *fault = layer_fault(layer->number);
        if (fault)
            return verdict_new(fault->reason, "%s %s", _(fault->kind), _(fault->effect));
    }
    if (array_at(location->layers, 0))
        return verdict_in_state(STATE_ENFORCED,
                                verdict_new(REASON_STACKED, "attribution through the stack is unverified"));
    return VERDICT_ENFORCED;
}

/* Counts the levels below the one whose protection applies. With memory_recursiveprot, a level that sets none is passed
 * over. */
static unsigned count_heirs(const Subject *s, const GArray *levels, KeyId key) {
    unsigned heirs = levels->len;

    for (unsigned i = levels->len; i-- > 0;) {
        bool protected = memory_level_value(&g_array_index(levels, MemoryLevel, i), key) > 0;
        if (protected)
            heirs = i;
        else if (s->host->recursive_protection && heirs == i + 1 && heirs < levels->len)
            break;
    }
    return heirs;
}

/* Removes the first entries of the levels, up to the one that sets the key. */
static Verdict judge_protection(const Subject *s, GArray *levels, KeyId key, Dict *entry) {
    if (s->host->homes[CONTROLLER_MEMORY] == HOME_V1)
        return verdict_new(REASON_CGROUP_V1, "cgroup v1 has no %s", keys[key].kernel_file);
    if (s->host->homes[CONTROLLER_MEMORY] == HOME_NONE)
        return verdict_new(REASON_CONTROLLER_MISSING, "there is no memory controller");

    unsigned skipped = count_heirs(s, levels, key);
    g_array_remove_range(levels, 0, skipped);
    if (levels->len == 0)
        return verdict_new(REASON_NOT_SET, "neither it nor an ancestor has any");

    const char *holder = g_array_index(levels, MemoryLevel, 0).slice;
    uint64_t wanted = memory_level_value(&g_array_index(levels, MemoryLevel, 0), key);
    Protection protection = protection_effective(levels, key);
    dict_put_string(entry, "set-by", holder);
    dict_put_number(entry, "value", wanted);
    if (skipped > 0 && !s->host->recursive_protection)
        return verdict_new(REASON_PROTECTION_NOT_RECURSIVE,
                           "that of %s does not reach it: the cgroup mount lacks memory_recursiveprot", holder);

    dict_put_number(entry, "effective",
                    MIN(protection.effective, cgroup_tightest_limit(s->host, s->cgroup, KEY_MEMORY_MAX, 0).number));
    dict_put_boolean(entry, "shared", skipped > 0);
    if (protection.limited_by)
        return (Verdict){protection.effective > 0 ? STATE_ENFORCED : STATE_PENDING,
                         streq(protection.limited_by, holder) ? REASON_LIMITED_BY_MAX : REASON_LIMITED_BY_ANCESTOR,
                         protection_explain(&protection, wanted)};
    return VERDICT_ENFORCED;
}

static void put_memory(const Subject *s, Dict *root) {
    g_autoptr(GPtrArray) protections = dict_list_new(), limits = dict_list_new();

    for (KeyId key = KEY_MEMORY_MIN; key <= KEY_MEMORY_LOW; key++) {
        g_autoptr(GArray) levels = cgroup_memory_levels(s->host, s->cgroup);
        Dict entry = DICT_INIT;
        dict_put_string(&entry, "key", keys[key].name);
        g_auto(Verdict) verdict = judge_protection(s, levels, key, &entry);
        dict_put_verdict(&entry, &verdict);
        dict_put_string(&entry, "enforced-by", verdict.state == STATE_ENFORCED ? keys[key].kernel_file : "none");
        g_ptr_array_add(protections, dict_end(&entry));
    }
    for (KeyId key = KEY_MEMORY_HIGH; key <= KEY_MEMORY_SWAP_MAX; key++)
        add_limit(s, key, NULL, 0, limits);
    dict_put_list(root, "Protection", protections);
    dict_put_list(root, "MemoryLimits", limits);
}

/* A unit within a container or a user's manager has the rank of the system's unit that holds it. */
static void put_rank(const Subject *s, const GPtrArray *lineage, Dict *root) {
    const char *cgroup = "";

    FOREACH (const char, level, lineage)
        cgroup = cgroup_holds_units(cgroup) ? level : cgroup;

    g_auto(ServiceFacts) facts = {cgroup_unit(cgroup)};
    g_autoptr(sd_bus) bus = NULL;
    if (!rank_of(s->inventory->bindings, s->host, cgroup, &facts, false).reason && sd_bus_open_system(&bus) >= 0)
        job_run(bus, service_facts_task(&facts), NULL);
    facts.is_answered = true;

    Ranking ranking = rank_of(s->inventory->bindings, s->host, cgroup, &facts, false);
    Dict entry = DICT_INIT;
    dict_put_string(&entry, "rank", rank_name(ranking.rank));
    dict_put_string(&entry, "reason", ranking.reason);
    dict_put_string(&entry, "message", _(ranking.message));
    g_autoptr(GVariant) rank = dict_end(&entry);
    dict_put(root, "Rank", rank);
}

GVariant *explanation_new(const Inventory *inventory, const char *cgroup, const char *path) {
    g_autoptr(Location) location = path ? locate_path(path) : NULL;
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);
    const Subject s = {inventory, &inventory->host, cgroup, location};
    g_auto(Verdict) verdict = judge_io(&s);
    Dict root = DICT_INIT, io = DICT_INIT;

    dict_put_string(&root, "ControlGroup", cgroup);
    dict_put_string(&root, "Container", inventory_container(inventory, cgroup));
    dict_put_strings(&root, "Lineage", lineage);
    dict_put_string(&io, "path", path);
    dict_put_string(&io, "chain", location ? location->chain : NULL);
    dict_put_verdict(&io, &verdict);
    g_autoptr(GVariant) way = dict_end(&io);
    dict_put(&root, "IO", way);
    put_rank(&s, lineage, &root);
    put_disks(&s, &root);
    put_memory(&s, &root);
    return dict_end(&root);
}
