#include "daemon/binder.h"

#include "loop/timer.h"

/* While sizes change, they are looked at this often. The pause doubles until the slow tick takes over. */
#define SHORTEST_PAUSE (2 * USEC_PER_SEC)
#define LONGEST_PAUSE (32 * USEC_PER_SEC)

/* Sizing reads every protected unit, and takes at most a twentieth of the time however many of them come and go. */
#define REST_FACTOR 20

struct Binder {
    Bindings *bindings;
    Units *units;
    bool must_size;
    uint64_t pause, rested;
    sd_event_source *timer;
};

void binder_size_soon(Binder *binder) {
    binder->pause = SHORTEST_PAUSE;
    if (bindings_protect_any(binder->bindings))
        timer_no_later_than(binder->timer, now_monotonic() + binder->pause);
}

void binder_size(Binder *binder) {
    g_autoptr(GHashTable) changed = string_set_new();

    uint64_t began = now_monotonic();

    binder->must_size = false;
    bindings_size_protection(binder->bindings, changed);
    binder->rested = began + (now_monotonic() - began) * REST_FACTOR;
    FOREACH_VALUE (const char, unit, changed)
        units_follow(binder->units, unit, false);
    if (g_hash_table_size(changed) > 0)
        binder_size_soon(binder);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    Binder *binder = data;

    binder->pause = MAX(2 * binder->pause, SHORTEST_PAUSE);
    binder_size(binder);
    if (binder->pause <= LONGEST_PAUSE && bindings_protect_any(binder->bindings))
        timer_no_later_than(source, now_monotonic() + binder->pause);
    return 0;
}

void binder_note_unit(Binder *binder, const char *unit, bool is_new) {
    if (bindings_note_unit(binder->bindings, unit))
        binder->must_size = true;
    units_follow(binder->units, unit, is_new);
}

void binder_note_wards(Binder *binder) {
    binder->pause = 0;
    timer_no_later_than(binder->timer, binder->rested);
}

void binder_catch_up(Binder *binder) {
    if (binder->must_size)
        binder_note_wards(binder);
}

Binder *binder_new(sd_event *event, Bindings *bindings, Units *units) {
    Binder *binder = g_new(Binder, 1);

    *binder = (Binder){bindings, units, .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, binder)};
    return binder;
}

void binder_free(Binder *binder) {
    sd_event_source_disable_unref(binder->timer);
    g_free(binder);
}
