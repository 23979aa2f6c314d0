#include "config/edit.h"

#include "config/merge.h"

G_STATIC_ASSERT(N_KEYS <= 64);

typedef bool (*DropTest)(const Section *section, const Setting *setting, const void *data);

static bool says_something(const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        if (!key_is_match(setting->key))
            return true;
    return false;
}

/* Layers are shared, so this builds a new one. If nothing is dropped, the old one stays. */
static bool filter_layer(Config *config, Layer layer, DropTest drop, const void *data) {
    g_autoptr(GPtrArray) sections = sections_new();
    bool changed = false;

    FOREACH (const Section, section, config->layers[layer]) {
        g_autoptr(Section) kept = section_new(section->type, section->name, section->origin);
        FOREACH (const Setting, setting, section->settings) {
            if (!key_is_match(setting->key) && drop(section, setting, data))
                changed = true;
            else
                g_ptr_array_add(kept->settings, setting_ref(setting));
        }
        if (says_something(kept))
            g_ptr_array_add(sections, g_steal_pointer(&kept));
    }
    if (changed)
        config_set_layer(config, layer, g_steal_pointer(&sections));
    return changed;
}

static bool is_replaced(const Section *section, const Setting *setting, const void *data) {
    const Section *edit = data;
    bool same_section = section->type == edit->type && streq(section->name, edit->name);

    FOREACH (const Setting, later, edit->settings) {
        /* Assigning a service moves it. */
        bool moved = later->key == KEY_UNITS && !later->unset;
        if ((same_section || moved) && setting_replaces(later, setting) && later->expires >= setting->expires)
            return true;
    }
    return false;
}

/* An empty value at runtime would go on hiding a whole list. */
static bool hides(const Section *section, const Setting *setting, const void *data) {
    const Section *edit = data;
    return is_replaced(section, setting, data) ||
           (setting->unset && section->type == edit->type && streq(section->name, edit->name) &&
            settings_find(edit->settings, setting->key));
}

/* Match keys stay in front, where the printed form needs them. */
static void take_over(Section *merged, const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        if (!key_is_match(setting->key) || !settings_find(merged->settings, setting->key))
            g_ptr_array_add(merged->settings, setting_ref(setting));
}

void config_put(Config *config, Layer layer, const Section *section) {
    filter_layer(config, layer, is_replaced, section);
    if (layer == LAYER_PERSISTENT)
        filter_layer(config, LAYER_RUNTIME, hides, section);

    GPtrArray *sections = sections_new();
    Section *merged = section_new(section->type, section->name, section->origin);
    FOREACH (const Section, other, config->layers[layer]) {
        if (other->type != section->type || !streq(other->name, section->name)) {
            g_ptr_array_add(sections, section_ref(other));
            continue;
        }
        take_over(merged, other);
    }
    take_over(merged, section);

    g_ptr_array_add(sections, merged);
    config_set_layer(config, layer, sections);
}

typedef struct Reset {
    SectionType type;
    const char *name;
    uint64_t key_mask;
} Reset;

static bool is_reset(const Section *section, const Setting *setting, const void *data) {
    const Reset *reset = data;
    return section->type == reset->type && streq(section->name, reset->name) &&
           (reset->key_mask & KEY_BIT(setting->key));
}

void config_reset(Config *config, Layer layer, SectionType type, const char *name, uint64_t key_mask) {
    for (; layer < N_LAYERS; layer++)
        filter_layer(config, layer, is_reset, &(Reset){type, name, key_mask});
}

static bool is_temporary_and_reset(const Section *section, const Setting *setting, const void *reset) {
    return setting->expires != NEVER && is_reset(section, setting, reset);
}

static bool is_unassigned(const Section *section, const Setting *setting, const void *services) {
    FOREACH (const Setting, service, services)
        if (setting_replaces(service, setting))
            return true;
    return false;
}

Edit edit_for_keys(const Edit *edit, uint64_t key_mask) {
    Section *section = section_new(edit->section->type, edit->section->name, edit->section->origin);

    FOREACH (const Setting, setting, edit->section->settings)
        if (key_is_match(setting->key) || (key_mask & KEY_BIT(setting->key)))
            g_ptr_array_add(section->settings, setting_ref(setting));
    return (Edit){edit->kind, edit->layer, section, edit->key_mask & key_mask};
}

Edit edit_for_mode(const Config *config, Mode mode) {
    g_autoptr(Policy) files = policy_merge(&(Config){.layers[LAYER_FILE] = config->layers[LAYER_FILE]});
    Section *section = section_new(SECTION_HOST, "", (Origin){LAYER_PERSISTENT});
    Setting *setting = setting_new(KEY_MODE, section->origin);

    setting->number = mode;
    g_ptr_array_add(section->settings, setting);
    return (Edit){policy_observes(files) == (mode == MODE_OBSERVE) ? EDIT_RESET : EDIT_SET, LAYER_PERSISTENT, section,
                  KEY_BIT(KEY_MODE)};
}

void edit_clear(Edit *edit) {
    g_clear_pointer(&edit->section, section_unref);
}

Config *config_edited(const Config *original, const Edit *edit) {
    Config *config = config_copy(original);
    const Section *section = edit->section;

    switch (edit->kind) {
    case EDIT_SET:
        if (edit->key_mask != 0)
            config_put(config, edit->layer, section);
        break;
    case EDIT_RESET:
        config_reset(config, edit->layer, section->type, section->name, edit->key_mask);
        break;
    case EDIT_RESET_TEMPORARY:
        filter_layer(config, LAYER_RUNTIME, is_temporary_and_reset,
                     &(Reset){section->type, section->name, edit->key_mask});
        break;
    case EDIT_UNASSIGN:
        for (Layer layer = edit->layer; layer < N_LAYERS; layer++)
            filter_layer(config, layer, is_unassigned, section->settings);
        break;
    }
    return config;
}

Config *config_with_mode(const Config *original, Mode mode) {
    Edit edit = edit_for_mode(original, mode);
    Config *config = config_edited(original, &edit);

    edit_clear(&edit);
    return config;
}

static bool is_expired(const Section *section, const Setting *setting, const void *now) {
    return setting->expires <= *(const uint64_t *)now;
}

bool config_drop_expired(Config *config, uint64_t now) {
    return filter_layer(config, LAYER_RUNTIME, is_expired, &now);
}

uint64_t config_next_expiry(const Config *config) {
    uint64_t next = NEVER;

    FOREACH (const Section, section, config->layers[LAYER_RUNTIME])
        FOREACH (const Setting, setting, section->settings)
            next = MIN(next, setting->expires);
    return next;
}
