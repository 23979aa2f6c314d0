#include "unit/protection.h"

#include "base/quantity.h"
#include "config/names.h"
#include "host/cgroup-tree.h"

static void level_clear(void *level) {
    g_free(((MemoryLevel *)level)->slice);
}

GArray *memory_levels_new(void) {
    GArray *levels = g_array_new(false, true, sizeof(MemoryLevel));
    g_array_set_clear_func(levels, level_clear);
    return levels;
}

Protection protection_effective(const GArray *levels, KeyId key) {
    Protection protection = {0};

    for (size_t i = 0; levels && i < levels->len; i++) {
        const MemoryLevel *level = &g_array_index(levels, MemoryLevel, i);
        uint64_t value = memory_level_value(level, key);

        if (i == 0)
            protection.effective = value;
        else if (value < protection.effective)
            protection = (Protection){value, level->slice, key};
        if (level->max < protection.effective)
            protection = (Protection){level->max, level->slice, KEY_MEMORY_MAX};
    }
    return protection;
}

char *protection_explain(const Protection *protection, uint64_t wanted) {
    g_autofree char *effective = format_size(protection->effective, SIZE_BINARY);
    g_autofree char *needed = format_size(wanted, SIZE_BINARY);
    const char *key = keys[protection->limiting_key].name;
    g_autofree char *parent = place_parent(protection->limited_by);

    /* With memory_recursiveprot, a nested slice also gets a share of what its siblings leave unclaimed. */
    if (protection->limiting_key != KEY_MEMORY_MAX && !streq(parent, ROOT_SLICE))
        return g_strdup_printf(_("only %s is certain, the %s of %s; that needs to be at least %s"), effective, key,
                               protection->limited_by, needed);
    if (protection->effective == 0)
        return g_strdup_printf(_("void, because %s has no %s; it needs at least %s"), protection->limited_by, key,
                               needed);
    return g_strdup_printf(_("only %s counts, the %s of %s; that needs to be at least %s"), effective, key,
                           protection->limited_by, needed);
}
