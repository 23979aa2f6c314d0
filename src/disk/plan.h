#pragma once

/* What to write for one disk.
 *
 * Each of its settings is a knob whose value is one line of text that can be compared, recorded and written back. */

#include "base/state.h"
#include "config/merge.h"
#include "disk/disk.h"
#include "host/host.h"

/* In the order in which they are set. They are restored in reverse. */
typedef enum Knob {
    KNOB_SCHEDULER,
    KNOB_NO_MERGES, /* never wanted, only restored after a loan */
    KNOB_MODEL,
    KNOB_QOS,
    KNOB_WBT,
    KNOB_REQUEST_SIZE, /* wanted only by self-tuning */
    KNOB_IO_STATS,     /* as nomerges */
    N_KNOBS,
} Knob;

extern const char *const knob_names[N_KNOBS];

/* How write-back throttling is written: the kernel's default, and off. */
#define WBT_DEFAULT "-1"
#define WBT_OFF "0"
/* The default of a rotational disk, in microseconds. */
#define WBT_ROTATIONAL "75000"

typedef struct Knobs {
    char *values[N_KNOBS]; /* NULL: none */
} Knobs;

void knobs_clear(Knobs *knobs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Knobs, knobs_clear)
bool knobs_empty(const Knobs *knobs);
bool knobs_equal(const Knobs *a, const Knobs *b);
void knobs_copy(Knobs *to, const Knobs *from);

/* NULL stands for the kernel's own choice. */
char *knob_format_model(const CostModel *model);
char *knob_format_qos(bool enabled, const CostQos *qos);

typedef struct DiskState {
    Knobs current;
    Knobs before;        /* from the record */
    Knobs tuned;         /* the ceiling that self-tuning asks for, if any; its request size is an upper bound */
    bool queue_known;    /* otherwise its scheduler and write-back throttling have not been read */
    bool knows_flushes;  /* the kernel's model has flushiops */
    bool foreign_model;  /* someone has attached one that is not linear */
    bool wbt_unrecorded; /* the record is from a release that let IOCost switch write-back throttling off */
} DiskState;

void disk_state_clear(DiskState *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiskState, disk_state_clear)

bool disk_state_has_iocost(const DiskState *state);
bool disk_state_has_bfq(const DiskState *state);

typedef enum ModelSource {
    MODEL_NONE,
    MODEL_CLASS,
    MODEL_HWDB,
    MODEL_FILE,
    MODEL_PERSISTENT,
    MODEL_RUNTIME,
    MODEL_LEARNED,
} ModelSource;

const char *model_source_name(ModelSource source);

typedef struct DiskPlan {
    Verdict skip;             /* it has no reason if the disk is managed */
    GPtrArray *settings;      /* those that won */
    const Solution *solution; /* if the model comes from the hardware database */
    ModelSource model_source;
    bool qos_skipped; /* CostQoS= would stop the disk */
    Knobs wanted;
    Knobs writes;

    CostModel model; /* as its source gives it */
    bool model_fits; /* it is a model of this disk, and no profile */

    AutoTune auto_tune;
    bool may_cap;    /* it cannot have IOCost, and may get a ceiling by moving caps */
    bool would_hold; /* it could get a ceiling, but for Mode=observe */
    uint64_t headroom;
    CostModel tuning_base; /* the model at its QoS's ceiling; what has been learned counts only while this stays */
    Knobs untuned;         /* what lifts a self-tuned ceiling; empty if the plan has none */
} DiskPlan;

/* A NULL policy takes everything back. */
void disk_plan(const Disk *disk, const DiskState *state, const Policy *policy, const Host *host, DiskPlan *ret);
void disk_plan_clear(DiskPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiskPlan, disk_plan_clear)

/* The model of the built-in profile. */
CostModel disk_class_model(const Disk *disk);

/* Whether the administrator has said so, as opposed to the default. */
bool disk_has_auto_tune_yes(const Disk *disk, const Policy *policy);

void disk_plan_list_changes(const Disk *disk, const DiskState *state, const DiskPlan *plan, GPtrArray *changes);
