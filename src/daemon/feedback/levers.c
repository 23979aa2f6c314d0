#include "daemon/feedback/levers.h"

#include "disk/layer.h"

/* In seconds. The verdict on a victim with few requests comes and goes. */
#define CLAIM_LINGER 3.0
/* In seconds. IOCost spreads requests more evenly than caps do, so a later flood gets that first again. */
#define SUSPICION_LINGER 300.0
/* The writes of a flood for each of its reads, from which they matter. */
#define NOTABLE_WRITES 0.25

bool lever_is_caps(const Disk *disk, const DiskPlan *plan) {
    return plan->may_cap && (disk->kind != DISK_STACKED || layer_fault(disk->device));
}

bool layer_may_hold(const TunedDisk *layer, const Disks *disks) {
    FOREACH (const BlockDevice, beneath, layer->beneath->disks) {
        const ManagedDisk *disk = disks_get(disks, beneath->name);
        if (!disk || !(disk->plan.may_cap || disk->plan.auto_tune == AUTO_TUNE_YES))
            return false;
    }
    return true;
}

void layer_suspect(TunedDisk *layer) {
    layer->suspect_until = now_seconds() + SUSPICION_LINGER;
}

/* The known faults are in writing, so a flood of reads is left to the disks. But those merge what a layer has split,
 * and IOCost books a merge as a debt, which is paid without the shares that others leave unused. */
static bool fault_meets_flood(const TunedDisk *layer) {
    const double *requests = layer->ceiling.harm.flood->last.requests;

    return requests[WRITES] > NOTABLE_WRITES * requests[READS] ||
           (layer->fault->splits_requests && prices_go_by_bytes(prices_of(layer->ceiling.last, 1)));
}

static bool could_help(const TunedDisk *disk) {
    return disk->ceiling.harm.is_done && caps_can_reach(&disk->ceiling.harm.flood->last) &&
           (!disk->beneath || now_seconds() < disk->suspect_until || (disk->fault && fault_meets_flood(disk)));
}

static bool lies_on(const TunedDisk *upper, const TunedDisk *lower) {
    return upper != lower && upper->beneath && location_includes(upper->beneath, lower->managed->disk->device);
}

/* A borrower has to measure the stack as it is. */
static bool lies_on_loan(const TunedDisk *layer, GHashTable *tuned) {
    FOREACH_VALUE (const TunedDisk, disk, tuned)
        if (disk->managed->loan && lies_on(layer, disk))
            return true;
    return false;
}

static bool claims_flood(TunedDisk *disk, GHashTable *tuned) {
    double now = now_seconds();

    if (!disk->writer || !disk->ceiling.may_hold || lies_on_loan(disk, tuned) ||
        (disk->frame && frame_is_mostly_swap(disk->frame)))
        disk->claim_until = 0;
    else if (disk->ceiling.state != CEILING_OFF || (disk->frame && could_help(disk)))
        disk->claim_until = now + CLAIM_LINGER;
    if (now < disk->claim_until && now < disk->suspect_until)
        layer_suspect(disk);
    return now < disk->claim_until;
}

void levers_choose(GHashTable *tuned) {
    g_autoptr(GPtrArray) claimants = g_ptr_array_new();

    FOREACH_VALUE (TunedDisk, disk, tuned)
        if (claims_flood(disk, tuned))
            g_ptr_array_add(claimants, disk);

    FOREACH_VALUE (TunedDisk, disk, tuned) {
        bool claims = g_ptr_array_find(claimants, disk, NULL), is_claimed = false, is_taken = false;

        FOREACH (const TunedDisk, upper, claimants)
            if (lies_on(upper, disk)) {
                is_claimed = true;
                is_taken = is_taken || ceiling_is_at_work(&upper->ceiling);
            }
        disk->ceiling.stands_aside = is_taken || (disk->writer && !claims);
        disk->ceiling.must_gain = is_claimed || disk->writer;
        disk->is_witness = !is_claimed && (claims || !disk->beneath);
    }
}
