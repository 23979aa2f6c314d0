#include "cli/gap.h"

static void gap_free(void *pointer) {
    Gap *gap = pointer;

    g_free(gap->subject);
    g_free(gap->message);
    g_free(gap->evidence);
    g_free(gap->fix);
    g_hash_table_unref(gap->disks);
    g_free(gap);
}

GPtrArray *gaps_new(void) {
    return g_ptr_array_new_with_free_func(gap_free);
}

Gap *gaps_add(GPtrArray *gaps, Reason reason, const char *subject, const char *format, ...) {
    Gap *gap = g_new(Gap, 1);
    va_list arguments;

    va_start(arguments, format);
    *gap = (Gap){reason, reason_table[reason].severity, g_strdup(subject), g_strdup_vprintf(_(format), arguments),
                 .disks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    va_end(arguments);
    g_ptr_array_add(gaps, gap);
    return gap;
}

bool gaps_contain(const GPtrArray *gaps, Reason reason) {
    FOREACH (const Gap, gap, gaps)
        if (gap->reason == reason)
            return true;
    return false;
}

void gap_set_disk(Gap *gap, const char *disk, Extent extent) {
    g_hash_table_insert(gap->disks, g_strdup(disk), GUINT_TO_POINTER(extent));
}

Extent gap_on_disk(const Gap *gap, const char *disk) {
    return streq(disk, gap->diskless) ? EXTENT_NONE : GPOINTER_TO_UINT(g_hash_table_lookup(gap->disks, disk));
}

bool gap_is_on_disk(const Gap *gap, const char *disk) {
    return g_hash_table_contains(gap->disks, disk);
}
