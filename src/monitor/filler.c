#include "monitor/filler.h"

#include <math.h>

#include "monitor/blame.h"
#include "monitor/users.h"

#define SPARE_CPUS 0.1
/* Shares of all that is in use. A smaller unit counts as a service, since its rank would cost a call to systemd. */
#define WORTH_RANKING 0.01
/* Without a neighbour that takes less than this, it would be all but full still. */
#define TELLING_SHARE 0.15

typedef struct Part {
    double share, most;
    const char *largest;
} Part;

bool frame_lacks_memory(const Frame *frame) {
    FOREACH (const Row, row, frame->is_short_of_memory ? frame->rows : NULL)
        if (row_is_account(row, RESOURCE_MEMORY) && row_is_hurt(row, RESOURCE_MEMORY) && !row_binding_limit(row))
            return true;
    return false;
}

bool frame_lacks_cpus(const Frame *frame) {
    return frame->idle <= SPARE_CPUS;
}

static double share_of(const Frame *frame, Resource resource, const Row *row) {
    const Row *host = frame->rows->pdata[0];

    return resource == RESOURCE_IO       ? row->time / frame->disk->busy
           : resource == RESOURCE_MEMORY ? row->memory / (double)frame->ram
                                         : row->cpus / host->cpus;
}

static Filling filling_of(Filler filler, Part part) {
    return (Filling){filler, part.most >= part.share / 2 ? part.largest : NULL};
}

Filling frame_find_filler(const Frame *frame, Resource resource, RankFinder find_rank, BlameFinder is_blamed,
                          void *data) {
    Part parts[N_FILLERS] = {{0}};

    if (resource == RESOURCE_IO && (frame_is_mostly_swap(frame) || frame->disk->raid.array))
        return (Filling){FILLER_UNKNOWN};
    if (resource == RESOURCE_MEMORY && frame->leak_goes_on) {
        Ranking ranking = find_rank(data, frame->leak->cgroup);
        return (Filling){ranking.rank < RANK_SERVICE ? FILLER_JOBS : FILLER_CULPRIT, frame->leak->cgroup};
    }

    FOREACH (const Row, row, frame->rows) {
        double share = row_is_account(row, resource) ? share_of(frame, resource, row) : 0;
        if (!(share > 0))
            continue;

        const char *cgroup = resource == RESOURCE_IO ? row_principal(row)->cgroup : row->cgroup;
        Ranking ranking = share >= WORTH_RANKING ? find_rank(data, cgroup) : (Ranking){RANK_SERVICE, ""};
        Part *part = &parts[!ranking.reason                     ? FILLER_UNKNOWN
                            : ranking.rank < RANK_SERVICE       ? FILLER_JOBS
                            : is_blamed(data, resource, cgroup) ? FILLER_CULPRIT
                                                                : FILLER_SERVICES];
        *part = (Part){part->share + share, fmax(part->most, share), share > part->most ? cgroup : part->largest};
    }

    Filler neighbour = parts[FILLER_CULPRIT].share > parts[FILLER_JOBS].share ? FILLER_CULPRIT : FILLER_JOBS;
    if (parts[FILLER_CULPRIT].share + parts[FILLER_JOBS].share >= TELLING_SHARE)
        return filling_of(neighbour, parts[neighbour]);
    return parts[FILLER_SERVICES].share >= 0.5 ? filling_of(FILLER_SERVICES, parts[FILLER_SERVICES])
                                               : (Filling){FILLER_UNKNOWN};
}
