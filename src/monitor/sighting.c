#include "monitor/sighting.h"

#include <math.h>

#include "config/names.h"
#include "host/cgroup-tree.h"
#include "monitor/users.h"
#include "unit/unit-files.h"

/* A unit that does not grow and holds less of the RAM is only the largest of many. */
#define TELLING_MEMORY 0.4
/* Every small service loses a few pages to a leak. They are recorded only if they suffer. */
#define NOTABLE_SHELTER 0.03

static Party party_of(const Frame *frame, Resource resource, const Row *row, const Witness *witness) {
    const Row *host = frame->rows->pdata[0], *unit = resource == RESOURCE_IO ? row_principal(row) : row;
    Party party = {roster_title(witness->roster, cgroup_unit(unit->cgroup)), unit->cgroup};

    if (resource == RESOURCE_IO) {
        party.share = row->flood_share > 0    ? row->flood_share
                      : frame->disk->busy > 0 ? row->time / frame->disk->busy
                                              : 0;
        party.rate = rate_total(&row->bps);
        for (const Row *step = unit; step != row; step = step->parent)
            party.guessed = party.guessed || step->parent->children->len > 1;
    } else if (resource == RESOURCE_MEMORY) {
        party.share = row->memory / (double)frame->ram;
        party.rate = fmax(row == frame->leak ? row->lasting_growth : row->growth, 0);
    } else {
        party.share = host->cpus > 0 ? fmin(row->cpus / host->cpus, 1) : 0;
        party.rate = row->cpus;
    }
    return party;
}

static void name_culprits(const Frame *frame, Blame blame, const Witness *witness, Sighting *sighting) {
    Resource resource = sighting->resource;
    size_t count = 0;

    if (blame.cause == CAUSE_RAID_SYNC) {
        sighting->culprits[0] = (Party){frame->disk->raid.array, "", 1 - sighting->victim.share,
                                        traffic_bytes(frame->disk->traffic) / frame->disk->traffic.seconds};
        return;
    }
    if (blame.cause == CAUSE_MEMORY_USE && blame.culprit->memory < TELLING_MEMORY * (double)frame->ram)
        sighting->cause = CAUSE_UNCLEAR;
    if (sighting->cause == CAUSE_UNCLEAR)
        return;

    sighting->culprits[count++] = party_of(frame, resource, blame.culprit, witness);
    /* A limit may be a slice's, and is then not that of any unit in it. */
    if (cause_is_own_limit(blame.cause)) {
        sighting->culprits[0].name = roster_title(witness->roster, cgroup_unit(blame.culprit->cgroup));
        sighting->culprits[0].cgroup = blame.culprit->cgroup;
    }
    FOREACH (const Row, row, cause_is_own_limit(blame.cause) || resource == RESOURCE_MEMORY ? NULL : frame->rows) {
        bool is_accomplice = resource == RESOURCE_IO
                                 ? row->flood_share > 0
                                 : row_is_account(row, resource) && row->cpus >= blame.culprit->cpus / 3 &&
                                       row->yields_cpus == blame.culprit->yields_cpus;
        if (row != blame.victim && row != blame.culprit && is_accomplice && count < CULPRITS_MAX)
            sighting->culprits[count++] = party_of(frame, resource, row, witness);
    }
}

static bool is_sheltered(const Row *row, const Roles *roles) {
    return roles && roles->sheltered && g_hash_table_contains(roles->sheltered, row->cgroup);
}

static Response response_to(Blame blame, const Roles *roles) {
    Cause cause = blame.cause;
    if (cause_is_own_limit(cause))
        return RESPONSE_OWN_LIMIT;
    if (cause == CAUSE_RAID_SYNC)
        return RESPONSE_KERNEL_IO;
    if (blame.culprit == blame.victim->cpu_rival)
        return RESPONSE_HELD;
    if (is_sheltered(blame.victim, roles))
        return RESPONSE_SHELTERED;
    return roles ? roles->response : RESPONSE_NOT_AUTOMATIC;
}

/* Background work is meant to wait for others, and sliced's own helpers wait for the disk as they store an incident. */
static bool is_of_interest(Blame blame) {
    const char *cgroup = blame.victim->cgroup;

    if (streq(cgroup_unit(cgroup), OWN_SERVICE))
        return false;
    return cause_is_own_limit(blame.cause) || !cgroup_is_background(cgroup);
}

static void report(const Frame *frame, Resource resource, Blame blame, const Roles *roles, const Witness *witness) {
    bool is_rival = blame.culprit == blame.victim->cpu_rival;
    double stall = is_rival ? blame.victim->cpu_lost : blame.victim->stalled[resource];
    Sighting sighting = {resource,
                         blame.cause,
                         resource == RESOURCE_IO ? frame->disk->disk->name : NULL,
                         response_to(blame, roles),
                         party_of(frame, resource, blame.victim, witness),
                         .stall = isnan(stall) ? 0 : stall,
                         .unaided_stall =
                             roles && streq(roles->victim, blame.victim->cgroup) ? roles->unaided_stall : NAN,
                         .seconds = frame->seconds,
                         .requests = resource == RESOURCE_IO ? rate_total(&blame.victim->iops) : NAN,
                         .hurts = !cause_is_own_limit(blame.cause) && row_is_hurt(blame.victim, resource)};

    /* A busy service waits for its own threads, which is no reason to stop a job that has yielded. */
    if (is_rival)
        sighting.hurts = blame_for_row(frame, resource, blame.victim).culprit == blame.culprit;
    if (blame.culprit == frame->leak)
        sighting.seconds_left = frame->leak_seconds_left;

    if (blame.cause == CAUSE_DISK_HOG && frame_is_mostly_swap(frame))
        sighting.cause = CAUSE_SWAP;
    name_culprits(frame, blame, witness, &sighting);
    if (cause_is_own_limit(blame.cause) || !streq(sighting.culprits[0].cgroup, sighting.victim.cgroup))
        witness->saw(witness->data, &sighting);
}

static Blame blame_under_ceiling(const Frame *frame, const Row *row, const Roles *roles, const Witness *witness) {
    Blame blame = blame_for_row(frame, RESOURCE_IO, row);

    if (blame.cause == CAUSE_OWN_CAP || blame.cause == CAUSE_RAID_SYNC)
        return blame;
    if (row->flood_share > 0 || !row_is_account(row, RESOURCE_IO))
        return (Blame){0};

    bool is_victim = streq(row->cgroup, roles->victim) ||
                     witness->is_victim(witness->data, RESOURCE_IO, party_of(frame, RESOURCE_IO, row, witness).name);
    bool at_work =
        rate_total(&row->iops) + (streq(row->cgroup, roles->victim) ? row->iops_elsewhere : 0) >= STEADY_REQUESTS &&
        !row_is_swapped(row);
    return is_victim && at_work ? (Blame){CAUSE_DISK_HOG, row, frame->hog} : blame;
}

void sight_victims(const Frame *frame, Resource resource, const Roles *roles, const Witness *witness) {
    bool is_held = roles && roles->victim && frame->hog;

    FOREACH (const Row, row, frame->rows) {
        Blame blame = is_held ? blame_under_ceiling(frame, row, roles, witness) : blame_for_row(frame, resource, row);
        if (blame.cause == CAUSE_NONE && is_sheltered(row, roles) &&
            row->memory >= NOTABLE_SHELTER * (double)frame->ram)
            blame = (Blame){CAUSE_GROWTH, row, frame->leak};
        /* One that yields is meant to wait. */
        if (!cause_is_own_limit(blame.cause) && (row->cpu_rival || row->yields_cpus))
            blame = (Blame){row->yields_cpus ? CAUSE_NONE : CAUSE_CPU_HOG, row, row->cpu_rival};
        if (blame.cause != CAUSE_NONE && is_of_interest(blame))
            report(frame, resource, blame, roles, witness);
    }
}
