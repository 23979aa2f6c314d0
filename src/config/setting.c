#include "config/setting.h"

#include "base/quantity.h"

Setting *setting_new(KeyId key, Origin origin) {
    Setting *setting = g_rc_box_new0(Setting);
    setting->key = key;
    setting->expires = NEVER;
    setting->origin = origin;
    return setting;
}

Setting *setting_ref(const Setting *setting) {
    return g_rc_box_acquire((Setting *)setting);
}

static void setting_clear(void *pointer) {
    Setting *setting = pointer;
    g_free(setting->item);
    g_free(setting->text);
    g_free(setting->refusal);
    g_free(setting->protects);
}

void setting_unref(void *setting) {
    g_rc_box_release_full(setting, setting_clear);
}

GPtrArray *settings_new(void) {
    return g_ptr_array_new_with_free_func(setting_unref);
}

const Setting *settings_find(const GPtrArray *settings, KeyId key) {
    const Setting *found = NULL;
    FOREACH (const Setting, setting, settings)
        if (setting->key == key)
            found = setting;
    return found;
}

bool settings_ask_for_protection(const GPtrArray *settings) {
    const Setting *protect = settings_find(settings, KEY_PROTECT);

    return protect && protect->number != 0;
}

bool setting_replaces(const Setting *later, const Setting *earlier) {
    return later->key == earlier->key && (later->unset || streq(later->item, earlier->item));
}

bool settings_drop(GPtrArray *settings, bool (*test)(const Setting *setting, const void *data), const void *data) {
    unsigned before = settings->len;

    for (unsigned i = settings->len; i-- > 0;)
        if (test(settings->pdata[i], data))
            g_ptr_array_remove_index(settings, i);
    return settings->len < before;
}

static bool is_unset(const Setting *setting, const void *data) {
    return setting->unset;
}

void settings_drop_unset(GPtrArray *settings) {
    settings_drop(settings, is_unset, NULL);
}

static bool is_replaced_by(const Setting *setting, const void *later) {
    return setting_replaces(later, setting);
}

void settings_put(GPtrArray *settings, const Setting *setting) {
    Setting *kept = setting_ref(setting);
    settings_drop(settings, is_replaced_by, setting);
    g_ptr_array_add(settings, kept);
}

void settings_append(GPtrArray *settings, const GPtrArray *more) {
    FOREACH (const Setting, setting, more)
        g_ptr_array_add(settings, setting_ref(setting));
}

static unsigned hash_subject(const void *pointer) {
    const Setting *setting = pointer;
    return setting->key + (setting->item ? g_str_hash(setting->item) : 0);
}

static gboolean same_subject(const void *a, const void *b) {
    const Setting *x = a, *y = b;
    return x->key == y->key && streq(x->item, y->item);
}

void settings_drop_replaced(GPtrArray *settings) {
    g_autoptr(GHashTable) later = g_hash_table_new(hash_subject, same_subject);
    bool voided[N_KEYS] = {0};
    size_t count;
    g_autofree Setting **all = (Setting **)g_ptr_array_steal(settings, &count);

    for (size_t i = count; i-- > 0;) {
        if (voided[all[i]->key] || g_hash_table_contains(later, all[i])) {
            setting_unref(g_steal_pointer(&all[i]));
            continue;
        }
        voided[all[i]->key] = all[i]->unset;
        g_hash_table_add(later, all[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (all[i])
            g_ptr_array_add(settings, all[i]);
}

bool setting_outranks(const Setting *setting, const Setting *other) {
    return setting->origin.layer != other->origin.layer ? setting->origin.layer > other->origin.layer
                                                        : setting->expires < other->expires;
}

bool setting_equal(const Setting *a, const Setting *b) {
    return a == b || (a->key == b->key && a->unset == b->unset && streq(a->item, b->item) && a->number == b->number &&
                      a->share == b->share && streq(a->text, b->text) && streq(a->protects, b->protects) &&
                      a->forced == b->forced && a->expires == b->expires && a->origin.layer == b->origin.layer &&
                      a->origin.file == b->origin.file && a->origin.line == b->origin.line);
}

bool settings_equal(const GPtrArray *a, const GPtrArray *b) {
    if (a == b)
        return true;
    if ((a ? a->len : 0) != (b ? b->len : 0))
        return false;
    FOREACH (const Setting, setting, a)
        if (!setting_equal(setting, array_at(b, setting_index)))
            return false;
    return true;
}

uint64_t setting_number(const Setting *setting, uint64_t ram) {
    return setting->share > 0 ? MIN(percent_of(ram, setting->share), setting->number) : setting->number;
}

/* The hard limits for which the first list has a value that is stricter than the second's. */
static uint64_t stricter_keys(const GPtrArray *first, const GPtrArray *second, uint64_t ram) {
    uint64_t key_mask = 0;

    FOREACH (const Setting, setting, first) {
        uint64_t other_limit = UNLIMITED;
        FOREACH (const Setting, other, keys[setting->key].hard_limit ? second : NULL)
            if (setting_replaces(other, setting))
                other_limit = setting_number(other, ram);
        if (keys[setting->key].hard_limit && setting_number(setting, ram) < other_limit)
            key_mask |= KEY_BIT(setting->key);
    }
    return key_mask;
}

uint64_t settings_relieved_keys(const GPtrArray *before, const GPtrArray *after, uint64_t ram) {
    return stricter_keys(before, after, ram) & ~stricter_keys(after, before, ram);
}

char *origin_format(Origin origin) {
    if (origin.file)
        return g_strdup_printf("%s:%u", origin.file, origin.line);
    if (origin.layer == LAYER_DEFAULT)
        return g_strdup(_("the defaults"));
    return g_strdup_printf(_("a %s API call"), layer_name(origin.layer));
}

const char *layer_name(Layer layer) {
    static const char *const names[N_LAYERS] = {"default", "file", "persistent", "runtime"};
    return names[layer];
}

void dict_put_origin(Dict *dict, const Setting *setting) {
    dict_put_string(dict, "source", layer_name(setting->origin.layer));
    if (setting->origin.file) {
        dict_put_string(dict, "file", setting->origin.file);
        dict_put_number(dict, "line", setting->origin.line);
    }
    if (setting->protects)
        dict_put_string(dict, "protects", setting->protects);
    if (setting->expires != NEVER)
        dict_put_number(dict, "expires-boottime-usec", setting->expires);
}
