#include "base/change.h"

static void change_free(void *data) {
    Change *change = data;

    g_free(change->subject);
    g_free(change->key);
    g_free(change->from);
    g_free(change->to);
    g_free(change);
}

GPtrArray *changes_new(void) {
    return g_ptr_array_new_with_free_func(change_free);
}

Change *changes_add(GPtrArray *changes, const char *subject, const char *key, const char *from, const char *to) {
    Change *change = g_new(Change, 1);

    *change = (Change){g_strdup(subject), g_strdup(key), g_strdup(from), g_strdup(to)};
    g_ptr_array_add(changes, change);
    return change;
}

void dict_put_changes(Dict *dict, const char *key, const GPtrArray *changes) {
    g_autoptr(GPtrArray) list = dict_list_new();

    FOREACH (const Change, change, changes) {
        Dict row = DICT_INIT;
        dict_put_string(&row, "subject", change->subject);
        dict_put_string(&row, "key", change->key);
        dict_put_string(&row, "from", change->from);
        dict_put_string(&row, "to", change->to);
        if (change->from_source) {
            dict_put_string(&row, "from-source", change->from_source);
            dict_put_string(&row, "to-source", change->to_source);
        }
        g_ptr_array_add(list, dict_end(&row));
    }
    dict_put_list(dict, key, list);
}
