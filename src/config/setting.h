#pragma once

/* One value of one key, and where it comes from. Settings are counted references, and constant once stored. */

#include "base/dict.h"
#include "config/keys.h"

/* Lowest precedence first. */
typedef enum Layer {
    LAYER_DEFAULT,
    LAYER_FILE,
    LAYER_PERSISTENT,
    LAYER_RUNTIME,
    N_LAYERS,
} Layer;

typedef struct Origin {
    Layer layer;
    const char *file; /* interned; NULL for defaults and API calls */
    unsigned line;
} Origin;

typedef struct Setting {
    KeyId key;
    bool unset;      /* an empty value: voids what came before */
    char *item;      /* in a list, what the entry is about: a path or a service */
    uint64_t number; /* with a share, its ceiling */
    uint64_t share;  /* of RAM, or 0 */
    char *text;      /* for keys that are no numbers */
    char
        *refusal; /* why a file's value is skipped; the text is then as it was written, so that storing loses nothing */
    char *protects; /* the protected or sheltered target for which it was derived, or NULL */
    bool forced;
    uint64_t expires; /* CLOCK_BOOTTIME, or NEVER */
    Origin origin;
} Setting;

Setting *setting_new(KeyId key, Origin origin);
Setting *setting_ref(const Setting *setting);
void setting_unref(void *setting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Setting, setting_unref)

/* An array that owns its settings. */
GPtrArray *settings_new(void);

/* The last one of that key, or NULL. */
const Setting *settings_find(const GPtrArray *settings, KeyId key);

/* Whether they say Protect=yes. */
bool settings_ask_for_protection(const GPtrArray *settings);

/* Whether the later setting takes the place of the earlier. */
bool setting_replaces(const Setting *later, const Setting *earlier);

/* Appends a setting and drops those that it replaces. */
void settings_put(GPtrArray *settings, const Setting *setting);

/* For many at once: append them all, then drop those that a later one replaces. */
void settings_append(GPtrArray *settings, const GPtrArray *more);
void settings_drop_replaced(GPtrArray *settings);

/* By layer, and within one a temporary setting ranks above those that outlast it. */
bool setting_outranks(const Setting *setting, const Setting *other);

/* Drops the settings for which the test holds, and says whether there were any. */
bool settings_drop(GPtrArray *settings, bool (*test)(const Setting *setting, const void *data), const void *data);
void settings_drop_unset(GPtrArray *settings);

bool setting_equal(const Setting *a, const Setting *b);
bool settings_equal(const GPtrArray *a, const GPtrArray *b);

/* The number, with a share of RAM worked out. */
uint64_t setting_number(const Setting *setting, uint64_t ram);

/* The hard limits that are lifted or raised from one list to the other, and nowhere added or lowered, as a mask. */
uint64_t settings_relieved_keys(const GPtrArray *before, const GPtrArray *after, uint64_t ram);

/* "FILE:LINE", "the defaults" or which kind of API call. */
char *origin_format(Origin origin);

/* "default", "file", "persistent" or "runtime" */
const char *layer_name(Layer layer);

/* Adds source, file, line, protects and expires-boottime-usec. */
void dict_put_origin(Dict *dict, const Setting *setting);
