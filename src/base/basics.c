#include "base/basics.h"

#include <time.h>

void error_set(char **error, const char *format, ...) {
    if (!error)
        return;

    va_list arguments;
    va_start(arguments, format);
    replace_string(error, g_strdup_vprintf(_(format), arguments));
    va_end(arguments);
}

static uint64_t now(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * USEC_PER_SEC + (uint64_t)time.tv_nsec / 1000;
}

uint64_t now_monotonic(void) {
    return now(CLOCK_MONOTONIC);
}

uint64_t now_boottime(void) {
    return now(CLOCK_BOOTTIME);
}

bool strings_equal(const GPtrArray *a, const GPtrArray *b) {
    FOREACH (const char, string, a)
        if (!streq(string, array_at(b, string_index)))
            return false;
    return a->len == b->len;
}

int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

GPtrArray *sorted_keys(GHashTable *table) {
    GPtrArray *keys = g_ptr_array_sized_new(g_hash_table_size(table));
    GHashTableIter iter = table_begin(table);
    void *key;

    while (g_hash_table_iter_next(&iter, &key, NULL))
        g_ptr_array_add(keys, key);
    g_ptr_array_sort(keys, compare_strings);
    return keys;
}
