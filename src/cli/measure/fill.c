#include "cli/measure/fill.h"

#include "base/quantity.h"
#include "cli/measure/progress.h"

static bool has_filled(const Measurement *measurement, const Load *load, const FillPlan *plan, Fill *fill) {
    JobSample last = series_last(load->series);
    bool steady = series_is_steady(load->series, plan->window);
    bool roomy = last.bytes >= (double)MIN(2 * SMALLEST_EXTENT, measurement->area.space);

    fill->bps = series_tail(load->series, steady ? plan->window : 2 * plan->window).bps;
    fill->cache_ran_out = series_find_drop(load->series, plan->window, &fill->drop);
    return last.seconds >= plan->longest || last.bytes >= plan->most_bytes ||
           (steady && roomy && last.seconds >= plan->shortest);
}

int fill_scratch_file(Measurement *measurement, const ScratchSlice *scratch, const FillPlan *plan, Fill *ret) {
    TestArea *area = &measurement->area;
    Job job = measurement_hog(measurement, (Pattern){.write = true, .size = area->large_size});
    Load *load;

    job.span = area->space;
    int r = test_area_reserve(area);
    if (r < 0 || (r = measurement_start(measurement, scratch, job, &load)) < 0)
        return r;
    do
        if ((r = measurement_run(measurement, 0.25)) < 0)
            return r;
    while (!has_filled(measurement, load, plan, ret));

    /* Requests end out of order, so the last few do not count. */
    uint64_t done = MIN((uint64_t)series_last(load->series).bytes, area->space);
    area->extent = (done - MIN(done, job.depth * job.pattern.size)) / MIB * MIB;
    if (area->extent < SMALLEST_EXTENT / 2) {
        g_autofree char *size = format_size(done, SIZE_BINARY);
        return give_up(-ETIMEDOUT, "%s took only %s in %.0f s, which is too little to measure on.", area->disk->name,
                       size, plan->longest);
    }
    return 0;
}
