#pragma once

/* Breaks text between its words. */

#include <stdio.h>

#include "base/basics.h"

/* The indent of the lines that continue an entry of a list. */
#define HANG 2

/* UINT_MAX if the stream leads to no terminal, so that each entry stays on one line for grep. */
unsigned terminal_width(FILE *stream);
/* The same for text that is to be read whole, also in a mail. */
unsigned page_width(void);

/* The first line begins with the head, and the others with the indent. The result ends with a line end. A word that is
 * longer than a line stays whole. */
char *wrap(const char *head, const char *text, unsigned indent, unsigned width);

/* One paragraph on standard output, without a line end in its format. */
void print_prose(unsigned indent, const char *format, ...) G_GNUC_PRINTF(2, 3);
