#pragma once

/* Text that is to fit one screen. What matters least is left out until it does. */

#include "base/basics.h"

#define LABEL_WIDTH 10

typedef enum Worth {
    WORTH_LITTLE,
    WORTH_SOME,
    WORTH_MUCH,
    ESSENTIAL,
} Worth;

typedef struct Sheet {
    unsigned width;
    GPtrArray *entries;
} Sheet;

Sheet sheet_new(unsigned width);
void sheet_clear(Sheet *sheet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_clear)

/* Takes whole lines. */
void sheet_take(Sheet *sheet, Worth worth, char *lines);

/* The label has a column of its own. With NULL, the text begins at the margin. */
void sheet_add(Sheet *sheet, Worth worth, const char *label, const char *format, ...) G_GNUC_PRINTF(4, 5);
void sheet_add_gap(Sheet *sheet);

/* The hint is one line, which ends the text if anything is left out. With NULL, nothing is. */
char *sheet_format(const Sheet *sheet, const char *hint);
