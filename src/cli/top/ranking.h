#pragma once

/* Which rows are shown, and in what order. */

#include "monitor/usage.h"

typedef enum Order {
    ORDER_TIME,
    ORDER_IOPS,
    ORDER_BYTES,
    ORDER_MEMORY,
    ORDER_PRESSURE,
    ORDER_NAME,
    N_ORDERS,
} Order;

extern const char *const order_names[N_ORDERS + 1];

/* The tree without the host's row, cut down to the rows that rank highest, with their slices. Those who are blamed or
 * hurt always rank first. */
GPtrArray *rank_rows(const Frame *frame, Order order, unsigned most);

/* The frame's disk and the busiest of the others, in the frame's order. */
GPtrArray *rank_disks(const Frame *frame, unsigned most);
