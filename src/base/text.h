#pragma once

#include "base/basics.h"

/* Valid UTF-8 without control characters: safe on a terminal, in the journal and on the bus. */
bool text_is_printable(const char *text);

/* A copy in which everything else is spelt \xNN. */
char *text_printable(const char *text);

/* Splits at runs of separators. No piece is empty. */
char **text_split(const char *text, const char *separators);

bool text_has_word(const char *text, const char *word);

/* The patterns are the shell's. */
bool text_matches_any(const char *text, const char *const *patterns);

/* How many columns of a terminal it takes. */
size_t text_width(const char *text);

/* Adds blanks up to a width, on the left for a negative one. */
void text_append_padded(GString *out, const char *text, int width);

/* Joins an array of strings. */
char *text_join(const GPtrArray *strings, const char *separator);

/* "a, b", or "a, b and 3 more". */
char *text_list(const GPtrArray *strings, unsigned most);

/* As one word of a command that is safe to paste. */
char *text_shell_word(const char *text);

/* How many insertions, deletions, replacements and swaps turn one into the other, ignoring case. */
size_t text_distance(const char *a, const char *b);

/* The candidate that a name most likely is a slip for, or NULL. */
const char *text_nearest(const char *name, const GPtrArray *candidates);

/* Finds "NAME<separator>NUMBER" at the start of a line, as in meminfo and cgroup.events. */
bool text_find_number(const char *text, const char *name, uint64_t *ret);
/* A key that is missing counts as 0. */
uint64_t text_sum_numbers(const char *text, const char *const *keys);
