#pragma once

/* What every file uses: the error convention, loops over GLib's containers, and a few constants. */

#include <errno.h>
#include <glib.h>
#include <glib/gi18n.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#define UNLIMITED UINT64_MAX
#define NEVER UINT64_MAX

#define USEC_PER_MSEC UINT64_C(1000)
#define USEC_PER_SEC UINT64_C(1000000)
#define USEC_PER_MINUTE (60 * USEC_PER_SEC)
#define USEC_PER_HOUR (60 * USEC_PER_MINUTE)
#define USEC_PER_DAY (24 * USEC_PER_HOUR)

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* Percentages are integers, in hundredths of a percent: the finest step that systemd and the kernel take. */
#define ONE_PERCENT UINT64_C(100)
#define HUNDRED_PERCENT UINT64_C(10000)

/* What formats a message for people, as error_set() and log_event() do, translates the format itself; po/meson.build
 * lists those functions. Only slicectl ever turns translation on. */

/* Functions return a negative errno. Where a person needs more, they also take "char **error", which may be NULL. */
void error_set(char **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define fail(error, code, ...) (error_set((error), __VA_ARGS__), (code))

static inline int negative_errno(void) {
    return errno > 0 ? -errno : -EIO;
}

static inline bool streq(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline bool strcaseeq(const char *a, const char *b) {
    return g_ascii_strcasecmp(a, b) == 0;
}

static inline bool isempty(const char *text) {
    return !text || !*text;
}

static inline void close_fd(int *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}
#define auto_close __attribute__((cleanup(close_fd)))

static inline int steal_fd(int *fd) {
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

static inline void replace_string(char **slot, char *text) {
    g_free(*slot);
    *slot = text;
}

uint64_t now_monotonic(void);
uint64_t now_boottime(void);

/* On the monotonic clock. */
static inline double now_seconds(void) {
    return (double)now_monotonic() / USEC_PER_SEC;
}

/* NULL is an empty array. Elements are never NULL. */
static inline void *array_at(const GPtrArray *array, size_t index) {
    return array && index < array->len ? array->pdata[index] : NULL;
}

static inline void *table_next(GHashTableIter *iter) {
    void *value = NULL;
    return g_hash_table_iter_next(iter, NULL, &value) ? value : NULL;
}

static inline GHashTableIter table_begin(GHashTable *table) {
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, table);
    return iter;
}

/* The outer loops run once: they give the cursor a scope, and "break" and "continue" their usual meaning. */
#define FOREACH(type, item, array)                                                                                     \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                                       \
        for (type * item; (item = array_at((array), item##_index)); item##_index++)

#define FOREACH_VALUE(type, item, table)                                                                               \
    for (GHashTableIter item##_iter = table_begin(table), *item##_once = &item##_iter; item##_once;                    \
         item##_once = NULL)                                                                                           \
        for (type * item; (item = table_next(&item##_iter));)

#define FOREACH_STRING(item, strv)                                                                                     \
    for (const char *const *item##_at = (const char *const *)(strv), *item; item##_at && (item = *item##_at);          \
         item##_at++)

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool string_in(const char *text, const char *const *set) {
    return text && set && g_strv_contains(set, text);
}

static inline bool strings_contain(const GPtrArray *strings, const char *text) {
    return g_ptr_array_find_with_equal_func((GPtrArray *)strings, text, g_str_equal, NULL);
}

bool strings_equal(const GPtrArray *a, const GPtrArray *b);

/* A table from strings to values, which frees both with g_free(). */
static inline GHashTable *string_table_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

/* A set that owns its strings. Adding makes a copy. */
static inline GHashTable *string_set_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static inline bool string_set_add(GHashTable *set, const char *text) {
    return g_hash_table_add(set, g_strdup(text));
}

/* For g_ptr_array_sort(). */
int compare_strings(const void *a, const void *b);

/* The keys of a table, in order. They stay the table's. */
GPtrArray *sorted_keys(GHashTable *table);
