#include "cli/top/ranking.h"

#include <math.h>

#include "monitor/blame.h"

const char *const order_names[N_ORDERS + 1] = {"time", "iops", "bytes", "memory", "pressure", "name"};

static double figure_of(const Row *row, Order order) {
    const double figures[N_ORDERS] = {row->time, rate_total(&row->iops), rate_total(&row->bps), row->memory,
                                      row_worst_stall(row)};
    return fmax(figures[order], 0);
}

/* Among idle rows, the large ones matter. */
static int compare_rows(const void *a, const void *b, void *order) {
    const Row *x = *(const Row *const *)a, *y = *(const Row *const *)b;
    const Order orders[] = {*(Order *)order, ORDER_PRESSURE, ORDER_MEMORY};

    for (size_t i = 0; i < G_N_ELEMENTS(orders) && orders[i] != ORDER_NAME; i++)
        if (figure_of(x, orders[i]) != figure_of(y, orders[i]))
            return figure_of(x, orders[i]) < figure_of(y, orders[i]) ? 1 : -1;
    return strcmp(x->cgroup, y->cgroup);
}

static GPtrArray *sorted(GPtrArray *rows, Order order) {
    GPtrArray *copy = g_ptr_array_new();

    g_ptr_array_extend(copy, rows, NULL, NULL);
    g_ptr_array_sort_with_data(copy, compare_rows, &order);
    return copy;
}

static void admit(GHashTable *shown, const Row *row, unsigned most) {
    unsigned needed = 0;

    for (const Row *at = row; at && at->parent; at = at->parent)
        needed += !g_hash_table_contains(shown, at);
    if (g_hash_table_size(shown) + needed > most)
        return;
    for (const Row *at = row; at && at->parent; at = at->parent)
        g_hash_table_add(shown, (void *)at);
}

static void list_tree(GPtrArray *list, const Row *row, GHashTable *shown, Order order) {
    g_autoptr(GPtrArray) children = sorted(row->children, order);

    FOREACH (Row, child, children)
        if (g_hash_table_contains(shown, child)) {
            g_ptr_array_add(list, child);
            list_tree(list, child, shown, order);
        }
}

GPtrArray *rank_rows(const Frame *frame, Order order, unsigned most) {
    const Blame blames[] = {blame_for_io(frame), blame_for_memory(frame)};
    g_autoptr(GPtrArray) ranking = sorted(frame->rows, order == ORDER_NAME ? ORDER_TIME : order);
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    GPtrArray *list = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(blames); i++) {
        admit(shown, blames[i].culprit, most);
        admit(shown, blames[i].victim, most);
    }
    FOREACH (const Row, row, ranking)
        admit(shown, row, most);
    list_tree(list, frame->rows->pdata[0], shown, order);
    return list;
}

GPtrArray *rank_disks(const Frame *frame, unsigned most) {
    GPtrArray *list = g_ptr_array_new();

    FOREACH (DiskRow, row, frame->disks) {
        unsigned ahead = 0;
        FOREACH (const DiskRow, other, frame->disks)
            ahead += other == frame->disk || other->busy > row->busy ||
                     (other->busy == row->busy && other_index < row_index);
        if (row == frame->disk || ahead < most)
            g_ptr_array_add(list, row);
    }
    return list;
}
