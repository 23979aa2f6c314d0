#include "monitor/forecast.h"

#include <math.h>

/* In seconds. Anything faster is over before a person could act, and most services warm up within that time. */
#define SHORTEST_LEAK 900.0
/* A service that fills a pool looks like a leak until it levels off, and pools are seldom sized to take nearly all that
 * is left. So growth is projected only for this share of the time that it has lasted. */
#define FURTHEST_PROJECTION 0.2
#define DAY 86400.0
#define STEPS 64

typedef struct Line {
    double level, slope; /* at the end of its time */
} Line;

/* Through the means of the first and the last third, which noise hardly moves. */
static Line fit(const Series *series, double seconds) {
    double now = series_last(series).time, early = series_mean(series, now - seconds, now - seconds * 2 / 3),
           late = series_mean(series, now - seconds / 3, now), slope = (late - early) / (seconds * 2 / 3);

    return (Line){late + slope * seconds / 6, slope};
}

/* What is left to the leak around some time, whatever it holds itself. */
static double space_at(const Growth *growth, const Holder *leak, double time, double span) {
    return series_mean(growth->room, time - span / 2, time + span / 2) +
           series_mean(leak->held, time - span / 2, time + span / 2);
}

/* How much the others will have given back or taken by then. Most hosts do tomorrow what they did today. Without a day
 * to go by, the present trend is all there is, and half of that is the safer guess. */
static double change_of_space(const Growth *growth, const Holder *leak, double ahead, double seconds_grown) {
    double now = series_last(growth->room).time, span = fmin(seconds_grown, DAY) / 8;

    if (g_array_index(growth->room, Point, 0).time < now - DAY - span)
        return space_at(growth, leak, now - DAY + fmod(ahead, DAY), span) - space_at(growth, leak, now - DAY, span);
    return (space_at(growth, leak, now - span / 2, span) - space_at(growth, leak, now - 1.5 * span, span)) / span *
           ahead / 2;
}

static Forecast project(const Growth *growth, const Holder *leak, bool is_known) {
    Rise rise = holder_rise(leak);
    double now = series_last(leak->held).time;

    /* Across a gap, a single step looks steady. And one that saws up and down has been there before. */
    if (rise.seconds < SHORTEST_LEAK || rise.longest_gap > rise.seconds / 4 ||
        rise.excess < fmax(rise.gain / 2, growth_notable(growth)))
        return (Forecast){0};

    Line whole = fit(leak->held, rise.seconds), recent = fit(leak->held, rise.seconds / 4);
    double smoothing = fmin(rise.seconds, DAY) / 32;
    double room = space_at(growth, leak, now - smoothing / 2, smoothing) - recent.level;
    double rate = (whole.slope + recent.slope) / 2, horizon = rise.seconds * FURTHEST_PROJECTION * (is_known ? 2 : 1);

    /* It has to get there at the slower of its rates, and with no help from the others. */
    if (fmax(room, 0) >= fmin(whole.slope, recent.slope) * horizon || leak->allowance < room)
        return (Forecast){0};

    for (int step = 0; step < 4 * STEPS; step++) {
        double ahead = horizon * step / STEPS;

        if (rate * ahead >=
            room + CLAMP(room, 0, growth->hidden_room) + change_of_space(growth, leak, ahead, rise.seconds))
            return (Forecast){leak, now - rise.seconds, rate, ahead};
    }
    return (Forecast){0};
}

Forecast growth_forecast(const Growth *growth, const char *warned_of) {
    Forecast soonest = {0};

    FOREACH_VALUE (const Holder, holder, growth->holders) {
        Forecast forecast = project(growth, holder, streq(holder->cgroup, warned_of));

        if (forecast.leak && (!soonest.leak || forecast.seconds_left < soonest.seconds_left))
            soonest = forecast;
    }
    return soonest;
}
