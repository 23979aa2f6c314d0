#pragma once

#include <libsmartcols.h>

#include "base/basics.h"

typedef struct libscols_table Table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, scols_unref_table)

/* A heading that starts with ">" is aligned to the right. */
Table *table_new(const char *const *headings);

/* One cell for each heading. Empty ones show a dash, and states get their colour. */
void table_add(Table *table, const char *const *cells);

/* Prints nothing for a table without rows. */
void table_print(Table *table);

/* Puts a blank line between the parts of the output. */
void paragraph(void);

/* A state or a severity in its colour, on a terminal and without NO_COLOR. */
char *coloured(const char *word);
