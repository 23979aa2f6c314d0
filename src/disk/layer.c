#include "disk/layer.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"
#include "disk/udev.h"

#define LOSES_OWNER N_("reissues requests without their cgroup, and those escape shares and caps")

static const LayerFault parity = {REASON_STACK_LOSES_OWNER, N_("parity RAID"), LOSES_OWNER, .caps_suffice = true};
static const LayerFault integrity = {REASON_STACK_LOSES_OWNER, "dm-integrity", LOSES_OWNER};
static const LayerFault cache = {REASON_STACK_LOSES_OWNER, N_("a device-mapper cache"), LOSES_OWNER};
static const LayerFault vdo = {REASON_STACK_LOSES_OWNER, "VDO", LOSES_OWNER};
static const LayerFault bcache = {REASON_STACK_LOSES_OWNER, "bcache", LOSES_OWNER};
static const LayerFault drbd = {REASON_STACK_LOSES_OWNER, "DRBD", LOSES_OWNER};

static const LayerFault thin = {REASON_STACK_SHARES_QUEUE, "dm-thin",
                                N_("makes a victim's writes wait behind a flood's, in one queue for the whole pool"),
                                .caps_suffice = true, .splits_requests = true};
static const LayerFault queued_crypt = {REASON_STACK_SHARES_QUEUE, "dm-crypt",
                                        N_("makes a victim's writes wait behind a flood's, in one queue"),
                                        REMEDY_SKIP_WORKQUEUE, true};
static const LayerFault unknown_crypt = {
    REASON_STACK_SHARES_QUEUE, "dm-crypt",
    N_("makes a victim's writes wait behind a flood's unless it has no_write_workqueue, and udev has not looked"),
    REMEDY_ASK_UDEV, true};

/* Only root may read a table, so 65-sliced.rules notes what matters of it. */
static const LayerFault *fault_by_table(const char *target) {
    return streq(target, "crypt")         ? &queued_crypt
           : streq(target, "thin-pool")   ? &thin
           : streq(target, "parity-raid") ? &parity
           : streq(target, "integrity")   ? &integrity
           : streq(target, "cache")       ? &cache
           : streq(target, "vdo")         ? &vdo
                                          : NULL;
}

/* Until that rule has run, the names that cryptsetup and LVM give have to do. */
static const LayerFault *fault_by_uuid(const char *uuid) {
    if (text_matches_any(uuid, STRINGS("CRYPT-INTEGRITY-*", "CRYPT-SUBDEV-*")))
        return &integrity;
    if (g_str_has_prefix(uuid, "CRYPT-") && !g_str_has_prefix(uuid, "CRYPT-VERITY-"))
        return &unknown_crypt;
    return text_matches_any(uuid, STRINGS("LVM-*-tpool")) ? &thin : NULL;
}

const LayerFault *layer_fault(dev_t device) {
    g_autofree char *link = g_strdup_printf("/sys/dev/block/%u:%u", major(device), minor(device)), *sysfs = NULL;

    /* All of the faults are in writing. */
    if (path_canonical(link, &sysfs) < 0 || attribute_number(sysfs, "ro", 0) == 1)
        return NULL;

    g_autofree char *level = attribute_read(sysfs, "md/level"), *uuid = attribute_read(sysfs, "dm/uuid");
    const char *name = path_name(sysfs);
    if (g_str_has_prefix(name, "dm-")) {
        g_autofree char *target = device_property(device, "SLICED_DM_TARGET");
        return target ? fault_by_table(target) : fault_by_uuid(uuid ? uuid : "");
    }
    if (string_in(level, STRINGS("raid4", "raid5", "raid6")))
        return &parity;
    return g_str_has_prefix(name, "bcache") ? &bcache : g_str_has_prefix(name, "drbd") ? &drbd : NULL;
}
