#include "config/difference.h"

#include "base/change.h"
#include "base/text.h"
#include "config/value.h"

static bool assigns(const Section *section, const char *service) {
    FOREACH (const Setting, setting, section->settings)
        if (setting->key == KEY_UNITS && streq(setting->item, service))
            return true;
    return false;
}

/* A service that the call assigns leaves its other slices. */
static GPtrArray *stored_settings(const Config *config, const Section *like) {
    GPtrArray *settings = settings_new();

    for (Layer layer = 0; layer < N_LAYERS; layer++)
        FOREACH (const Section, section, config->layers[layer])
            FOREACH (const Setting, setting, section->settings)
                if (!like || (section->type == like->type && streq(section->name, like->name)) ||
                    (setting->key == KEY_UNITS && assigns(like, setting->item)))
                    g_ptr_array_add(settings, setting_ref(setting));
    return settings;
}

/* Equal for equal content, in whatever order a list was given. */
static char *fingerprint(const GPtrArray *settings, KeyId key) {
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const Setting, setting, settings) {
        g_autofree char *value = setting->key == key ? value_format(setting) : NULL;
        if (value)
            g_ptr_array_add(entries, g_strdup_printf("%d %d %" PRIu64 " %s", setting->origin.layer, setting->forced,
                                                     setting->expires, value));
    }
    g_ptr_array_sort(entries, compare_strings);
    return text_join(entries, "\n");
}

static char *stored_value(const GPtrArray *stored, KeyId key) {
    g_autoptr(GPtrArray) settings = settings_new(), values = g_ptr_array_new_with_free_func(g_free);

    settings_append(settings, stored);
    settings_drop_replaced(settings);
    FOREACH (const Setting, setting, settings)
        if (setting->key == key && !setting->unset)
            g_ptr_array_add(values, value_format(setting));
    return text_join(values, ", ");
}

static const char *stored_source(const GPtrArray *stored, KeyId key) {
    const Setting *highest = settings_find(stored, key);

    return highest ? layer_name(highest->origin.layer) : "";
}

static bool is_listed(const GPtrArray *changes, const char *subject, KeyId key) {
    FOREACH (const Change, change, changes)
        if (key == KEY_UNITS ? streq(change->key, "Slice")
                             : streq(change->key, keys[key].name) && streq(change->subject, subject))
            return true;
    return false;
}

bool config_list_differences(const Config *before, const Config *after, const Section *section, const char *subject,
                             GPtrArray *changes) {
    g_autoptr(GPtrArray) old = stored_settings(before, section), new = stored_settings(after, section);
    /* A disk's rows are about the kernel's files, not about keys. */
    bool differ = false, shows_in_kernel = section && section->type == SECTION_DISK && changes->len > 0;

    for (KeyId key = 0; key < N_KEYS; key++) {
        if (key_is_match(key) || (!section && key != KEY_UNITS))
            continue;
        g_autofree char *first = fingerprint(old, key), *second = fingerprint(new, key);
        differ = differ || !streq(first, second);
        if (streq(first, second) || shows_in_kernel || is_listed(changes, subject, key))
            continue;

        g_autofree char *from = stored_value(old, key), *to = stored_value(new, key);
        Change *change = changes_add(changes, subject, keys[key].name, from, to);
        change->from_source = stored_source(old, key);
        change->to_source = stored_source(new, key);
    }
    return differ;
}
