#pragma once

/* A calibration as a config drop-in, and as an entry for the hardware database. */

#include "cli/measure/calibrate.h"

typedef struct DropIn {
    Section *section; /* its Match keys */
    bool by_model;    /* it also applies to other disks of this model and firmware */
    bool stable;      /* it still means this disk after a reboot */
    char *path;
    char *undo; /* a command, once it is saved */
} DropIn;

/* Promised figures belong to one volume. */
DropIn drop_in_for(const Disk *disk, bool promised);
void drop_in_clear(DropIn *drop_in);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DropIn, drop_in_clear)

/* Fails if saving it would not put it in force, by the host's config and the daemon's report of the disk. */
int drop_in_check(const DropIn *drop_in, const Measurement *measurement);

/* A fixed one holds the disk under the chosen solution's ceiling at all times. Any other has AutoTune=yes. */
char *drop_in_text(const DropIn *drop_in, const Measurement *measurement, const Calibration *calibration,
                   SolutionId chosen, bool fixed);

/* An earlier file is kept as NAME.old. */
int drop_in_save(DropIn *drop_in, const char *text);

char *hwdb_entry_text(const Disk *disk, const Calibration *calibration);
