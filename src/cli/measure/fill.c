#include "cli/measure/fill.h"

#include "base/quantity.h"
#include "cli/measure/progress.h"

static bool has_filled(const Rig *rig, const Load *load, const FillPlan *plan, Fill *fill) {
    Sample last = series_last(load->series);
    bool steady = series_is_steady(load->series, plan->window);
    bool roomy = last.bytes >= (double)MIN(2 * SMALLEST_EXTENT, rig->site.space);

    fill->bps = series_tail(load->series, steady ? plan->window : 2 * plan->window).bps;
    fill->cache_ran_out = series_find_drop(load->series, plan->window, &fill->drop);
    return last.seconds >= plan->longest || last.bytes >= plan->most_bytes ||
           (steady && roomy && last.seconds >= plan->shortest);
}

int fill_site(Rig *rig, const Room *room, const FillPlan *plan, Fill *ret) {
    Site *site = &rig->site;
    Job job = rig_hog(rig, (Pattern){.write = true, .size = site->large_size});
    Load *load;

    job.span = site->space;
    int r = site_reserve(site);
    if (r < 0 || (r = rig_start(rig, room, job, &load)) < 0)
        return r;
    do
        if ((r = rig_run(rig, 0.25)) < 0)
            return r;
    while (!has_filled(rig, load, plan, ret));

    /* Requests end out of order, so the last few do not count. */
    uint64_t done = MIN((uint64_t)series_last(load->series).bytes, site->space);
    site->extent = (done - MIN(done, job.depth * job.pattern.size)) / MIB * MIB;
    if (site->extent < SMALLEST_EXTENT / 2) {
        g_autofree char *size = format_size(done, SIZE_BINARY);
        return give_up(-ETIMEDOUT, "%s took only %s in %.0f s, which is too little to measure on.", site->disk->name,
                       size, plan->longest);
    }
    return 0;
}
