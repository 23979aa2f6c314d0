#pragma once

/* Every config key, and what it is called in systemd and in the kernel. */

#include "base/basics.h"

typedef enum SectionType {
    SECTION_TARGET,
    SECTION_DISK,
    SECTION_HOST,
    SECTION_NOTIFY,
} SectionType;

typedef enum KeyId {
    KEY_IO_WEIGHT,
    KEY_IO_DEVICE_WEIGHT,
    KEY_IO_READ_BANDWIDTH_MAX,
    KEY_IO_WRITE_BANDWIDTH_MAX,
    KEY_IO_READ_IOPS_MAX,
    KEY_IO_WRITE_IOPS_MAX,
    KEY_IO_DEVICE_LATENCY_TARGET,
    KEY_MEMORY_MIN,
    KEY_MEMORY_LOW,
    KEY_MEMORY_HIGH,
    KEY_MEMORY_MAX,
    KEY_MEMORY_SWAP_MAX,
    KEY_CPU_WEIGHT,
    KEY_CPU_QUOTA,
    KEY_OOM_SWAP,
    KEY_OOM_PRESSURE,
    KEY_OOM_PRESSURE_LIMIT,
    KEY_OOM_PREFERENCE,
    N_PROPERTY_KEYS, /* those above are unit properties */

    KEY_PROTECT = N_PROPERTY_KEYS,
    KEY_BACKGROUND,
    KEY_AUTO_PROTECT,
    KEY_ON_PRESSURE,
    KEY_UNITS,

    KEY_MATCH_MODEL,
    KEY_MATCH_FIRMWARE,
    KEY_MATCH_SERIAL,
    KEY_MATCH_WWID,
    KEY_MATCH_PATH,
    KEY_MATCH_CLASS,
    KEY_COST_MODEL,
    KEY_COST_QOS,
    KEY_SOLUTION,
    KEY_SCHEDULER,
    KEY_MANAGE,
    KEY_AUTO_TUNE,
    KEY_HEADROOM,

    KEY_MODE,

    KEY_EXEC,
    KEY_MIN_DURATION,
    KEY_VICTIMS,
    N_KEYS,
} KeyId;

/* Sets of keys are masks. */
#define KEY_BIT(key) (UINT64_C(1) << (key))
#define ALL_KEYS UINT64_MAX

typedef enum ValueKind {
    VALUE_COUNT,
    VALUE_MEMORY, /* bytes, or a share of RAM with a ceiling */
    VALUE_BANDWIDTH,
    VALUE_IOPS,
    VALUE_TIMESPAN,
    VALUE_PERCENT,
    VALUE_CHOICE, /* the number is the index */
    VALUE_UNIT,
    VALUE_TARGET,
    VALUE_COMMAND,
    VALUE_GLOB,
    VALUE_NAME,
    VALUE_COST_MODEL,
    VALUE_COST_QOS,
} ValueKind;

typedef enum Controller {
    CONTROLLER_NONE,
    CONTROLLER_IO,
    CONTROLLER_MEMORY,
    CONTROLLER_CPU,
    N_CONTROLLERS,
} Controller;

typedef struct Key {
    const char *name;
    ValueKind kind;
    bool per_device;
    bool hard_limit;
    uint64_t minimum, maximum; /* "infinity" is allowed if the maximum is UNLIMITED, or for a hard limit */
    const char *choices[4];

    const char *property;    /* on systemd's bus, if not the name */
    const char *legacy_name; /* the cgroup v1 spelling in unit files */
    uint64_t neutral;        /* what systemd holds while nobody has set it */

    Controller controller;
    const char *kernel_file;
    const char *kernel_field;  /* in a per-device line */
    const char *kernel_option; /* what builds the file into a kernel */
    const char *v1_file;       /* NULL if cgroup v1 has nothing like it */
} Key;

extern const Key keys[N_KEYS];

/* The choices of AutoTune=. */
typedef enum AutoTune {
    AUTO_TUNE_NO,
    AUTO_TUNE_YES,
    AUTO_TUNE_OBSERVE,
} AutoTune;

/* The choices of OnPressure=. */
typedef enum OnPressure {
    ON_PRESSURE_NONE,
    ON_PRESSURE_FREEZE,
    ON_PRESSURE_KILL,
} OnPressure;

/* The choices of Mode=. */
typedef enum Mode {
    MODE_PROTECT,
    MODE_OBSERVE,
} Mode;

/* CPUWeight=idle */
#define CPU_WEIGHT_IDLE 0

extern const char *const disk_classes[];

static inline SectionType key_section(KeyId key) {
    return key <= KEY_UNITS  ? SECTION_TARGET
           : key < KEY_MODE  ? SECTION_DISK
           : key == KEY_MODE ? SECTION_HOST
                             : SECTION_NOTIFY;
}

/* The word in the header. A target's depends on its kind. */
const char *section_type_word(SectionType type);

static inline bool key_is_match(KeyId key) {
    return key >= KEY_MATCH_MODEL && key <= KEY_MATCH_CLASS;
}

/* The four keys that share a line of io.max. */
static inline bool key_is_io_max(KeyId key) {
    return key >= KEY_IO_READ_BANDWIDTH_MAX && key <= KEY_IO_WRITE_IOPS_MAX;
}

/* Protect= derives values for these two keys. */
static inline bool key_protects(KeyId key) {
    return key == KEY_IO_WEIGHT || key == KEY_MEMORY_LOW;
}

/* The keys that say what sliced does under pressure. A slice's value holds for the units in it. */
static inline bool key_is_inherited(KeyId key) {
    return key == KEY_BACKGROUND || key == KEY_AUTO_PROTECT || key == KEY_ON_PRESSURE;
}

static inline bool key_caps_writes(KeyId key) {
    return key == KEY_IO_WRITE_BANDWIDTH_MAX || key == KEY_IO_WRITE_IOPS_MAX;
}

/* Ignores case. The error for an unknown name suggests the nearest. */
int key_find(SectionType section, const char *name, KeyId *ret, char **error);

const char *controller_name(Controller controller);
