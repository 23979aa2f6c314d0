#include "monitor/growth.h"

#include <math.h>

#define NOTABLE_OF_RAM 0.01
#define LARGEST_NOTABLE (256.0 * MIB)
/* No two neighbours are further apart than this share of their age, unless the surveys were. */
#define RESOLUTION (1.0 / 16)
#define LONGEST_HISTORY (30 * 86400.0)
/* A rise is steady if each quarter of its time has this share of its gain. A leak may be slower at night. */
#define LEAST_PER_QUARTER 0.1
#define STORED_TYPE "(a(ddd)a(aytda(ddd)))"

static Point *point_of(const Series *series, size_t index) {
    return &g_array_index(series, Point, index);
}

double series_at(const Series *series, double time) {
    size_t after = 0, end = series->len - 1;

    while (after < end)
        if (point_of(series, (after + end) / 2)->time < time)
            after = (after + end) / 2 + 1;
        else
            end = (after + end) / 2;

    const Point *b = point_of(series, after), *a = after > 0 && time < b->time ? b - 1 : NULL;
    return a ? a->size + (b->size - a->size) * (time - a->time) / (b->time - a->time) : b->size;
}

double series_mean(const Series *series, double from, double to) {
    const int steps = 16;
    double sum = 0;

    for (int i = 0; i < steps; i++)
        sum += series_at(series, from + (to - from) * (i + 0.5) / steps);
    return sum / steps;
}

static void series_add(Series **slot, double time, double size) {
    Series *series = *slot = *slot ? *slot : g_array_new(false, false, sizeof(Point));

    g_array_append_vals(series, &(Point){time, size, size}, 1);
    for (size_t i = series->len - 1; i-- > 1;) {
        Point *point = point_of(series, i), *next = point + 1;

        if (next->time - point[-1].time <= RESOLUTION * (time - next->time)) {
            next->peak = fmax(next->peak, point->peak);
            g_array_remove_index(series, (unsigned)i);
        }
    }
    if (time - point_of(series, 0)->time > LONGEST_HISTORY)
        g_array_remove_index(series, 0);
}

static void holder_free(void *pointer) {
    Holder *holder = pointer;

    g_free(holder->cgroup);
    g_clear_pointer(&holder->held, g_array_unref);
    g_free(holder);
}

static GHashTable *holders_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, holder_free);
}

Growth growth_new(double ram) {
    return (Growth){ram, holders_new()};
}

void growth_clear(Growth *growth) {
    g_clear_pointer(&growth->holders, g_hash_table_unref);
    g_clear_pointer(&growth->room, g_array_unref);
}

double growth_notable(const Growth *growth) {
    return fmin(NOTABLE_OF_RAM * growth->ram, LARGEST_NOTABLE);
}

static int compare_holdings(const void *a, const void *b) {
    double x = ((const Holding *)a)->size, y = ((const Holding *)b)->size;

    return (x < y) - (x > y);
}

static Holder *holder_new(const Holding *holding, double earlier, double last_survey) {
    Holder holder = {g_strdup(holding->cgroup), holding->life, holding->started};

    if (!isnan(earlier))
        series_add(&holder.held, last_survey, earlier);
    return g_memdup2(&holder, sizeof holder);
}

void growth_add(Growth *growth, GArray *holdings, double room, double now) {
    g_autoptr(GHashTable) old = growth->holders;

    growth->holders = holders_new();
    g_array_sort(holdings, compare_holdings);
    for (size_t i = 0; i < MIN(holdings->len, HOLDERS_MAX); i++) {
        const Holding *holding = &g_array_index(holdings, Holding, i);
        Holder *holder = g_hash_table_lookup(old, holding->cgroup);

        if (holder && holder->life == holding->life)
            g_hash_table_steal(old, holding->cgroup);
        else if (growth->room)
            holder = holder_new(holding, holder ? 0 : holding->earlier, series_last(growth->room).time);
        else
            holder = holder_new(holding, NAN, now);
        holder->allowance = holding->allowance;
        series_add(&holder->held, now, holding->size);
        g_hash_table_insert(growth->holders, holder->cgroup, holder);
    }
    series_add(&growth->room, now, room);
}

static bool is_steady(const Series *series, Point from, Point to) {
    double level = from.size;

    for (int quarter = 1; quarter <= 4; quarter++) {
        double next = series_at(series, from.time + (to.time - from.time) * quarter / 4);

        if (next - level < LEAST_PER_QUARTER * (to.size - from.size))
            return false;
        level = next;
    }
    return true;
}

Rise holder_rise(const Holder *holder) {
    Point last = series_last(holder->held);
    Rise best = {0};
    double peak = 0;

    for (const Point *from = point_of(holder->held, 0); from->time < last.time; from++) {
        peak = fmax(peak, from->peak);
        /* Of two that gain as much, the shorter leaves out the time before the growth. */
        if (last.size > from->size && last.size - from->size >= best.gain && is_steady(holder->held, *from, last))
            best = (Rise){last.time - from->time, last.size - from->size, last.size - peak};
    }
    for (size_t i = 1; i < holder->held->len; i++)
        if (last.time - point_of(holder->held, i - 1)->time <= best.seconds)
            best.longest_gap =
                fmax(best.longest_gap, point_of(holder->held, i)->time - point_of(holder->held, i - 1)->time);
    return best;
}

static GVariant *series_pack(const Series *series) {
    return g_variant_new_fixed_array(G_VARIANT_TYPE("(ddd)"), series->data, series->len, sizeof(Point));
}

char *growth_format(const Growth *growth) {
    GVariantBuilder holders = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(aytda(ddd))"));

    FOREACH_VALUE (const Holder, holder, growth->holders)
        g_variant_builder_add(&holders, "(^aytd@a(ddd))", holder->cgroup, (guint64)holder->life, holder->started,
                              series_pack(holder->held));

    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new("(@a(ddd)a(aytda(ddd)))", series_pack(growth->room), &holders));
    return g_base64_encode(g_variant_get_data(all), g_variant_get_size(all));
}

static Series *series_unpack(GVariant *packed, double now) {
    size_t count;
    const Point *points = g_variant_get_fixed_array(packed, &count, sizeof *points);

    for (size_t i = 0; i < count; i++)
        if (!isfinite(points[i].time + points[i].size + points[i].peak) ||
            points[i].time >= (i + 1 < count ? points[i + 1].time : now))
            return NULL;
    return count > 0 ? g_array_append_vals(g_array_new(false, false, sizeof(Point)), points, (unsigned)count) : NULL;
}

void growth_restore(Growth *growth, const char *text, double now) {
    size_t size;
    void *bytes = g_base64_decode(text, &size);
    g_autoptr(GVariant) all =
        g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(STORED_TYPE), bytes, size, false, g_free, bytes));
    g_autoptr(GVariant) room = NULL;
    g_autoptr(GVariantIter) holders = NULL;
    const char *cgroup;
    guint64 life;
    double started;
    GVariant *held;

    g_variant_get(all, "(@a(ddd)a(aytda(ddd)))", &room, &holders);
    growth->room = series_unpack(room, now);
    while (growth->room && g_variant_iter_next(holders, "(^&aytd@a(ddd))", &cgroup, &life, &started, &held)) {
        Holder *holder =
            g_memdup2(&(Holder){g_strdup(cgroup), life, started, .held = series_unpack(held, now)}, sizeof *holder);

        g_variant_unref(held);
        if (holder->held)
            g_hash_table_replace(growth->holders, holder->cgroup, holder);
        else
            holder_free(holder);
    }
}
