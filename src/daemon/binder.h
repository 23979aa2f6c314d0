#pragma once

/* Carries each change of the roster to the units that it concerns, and keeps the size of protections in step with the
 * use of memory. */

#include "daemon/units.h"

typedef struct Binder Binder;

Binder *binder_new(sd_event *event, Bindings *bindings, Units *units);
void binder_free(Binder *binder);

/* For the FollowerCallbacks: the first for each unit, and then the second. */
void binder_note_unit(Binder *binder, const char *unit, bool is_new);
void binder_catch_up(Binder *binder);

/* The protected units have changed. */
void binder_note_wards(Binder *binder);

/* A protected unit may be about to grow, as after its start. */
void binder_size_soon(Binder *binder);

/* For the slow tick. */
void binder_size(Binder *binder);
