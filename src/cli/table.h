#pragma once

#include <libsmartcols.h>
#include <stdio.h>

#include "base/basics.h"

typedef struct libscols_table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, scols_unref_table)

/* Like N_(), for a heading that is aligned to the right. The sign is no part of the translation. */
#define N_RIGHT(heading) (">" heading)

/* Translates the headings. */
Table *table_new(const char *const *headings);

/* One cell for each heading. Empty ones show a dash, and states get their colour. */
void table_add(Table *table, const char *const *cells);

/* Prints nothing for a table without rows. Columns that a terminal has no room for go below each row. */
void table_print(Table *table);

/* Puts a blank line between the parts of the output. */
void paragraph(void);

/* A state or a severity in its colour, on a terminal and without NO_COLOR. */
char *coloured(const char *word);

/* The same, and translated. */
char *coloured_severity(const char *name);

/* Lines of a label and a value. The width is that of the labels' column on a terminal, with the gap. */
typedef struct Fields {
    FILE *stream;
    int indent, width;
} Fields;

/* Translates the format, and the label, which is marked with N_() or NULL. */
void print_field(Fields fields, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);
