#pragma once

/* systemd's ini syntax: lines, sections, comments, continuation and quotes. It knows no keys. */

#include "base/basics.h"

typedef enum SyntaxFlavour {
    SYNTAX_UNIT_FILE, /* as systemd reads it */
    SYNTAX_CONFIG,    /* also trailing comments */
} SyntaxFlavour;

typedef enum LineType {
    LINE_SECTION,    /* name: what stands between the brackets */
    LINE_ASSIGNMENT, /* name and value */
    LINE_INVALID,    /* value: the cause */
} LineType;

typedef struct Line {
    LineType type;
    unsigned number; /* where it starts */
    char *name;
    char *value;
    char *comment; /* the trailing one, with its # or ; */
} Line;

/* Returns an array of Line. Takes UTF-8 or UTF-16, a byte-order mark, and any kind of line end. */
GPtrArray *syntax_read(const char *bytes, size_t size, SyntaxFlavour flavour);

/* Splits a value at blanks and removes quotes. A quote opens only at the start of a word. */
int syntax_split(const char *value, char ***ret_words, char **error);
/* For a value that syntax_split() takes. An empty argument counts here. */
char **syntax_split_command(const char *value);

/* Spells any text as one word. */
char *syntax_quote(const char *word);

/* Spells text whose words are parted by single blanks, without quotes where it can. */
char *syntax_quote_phrase(const char *phrase);

/* The assignments in one section of a unit file or drop-in, or in all if that is NULL, as an array of Line. Empty if
 * there is no such file. */
GPtrArray *unit_file_read(const char *path, const char *section);
/* The same from the file's content. */
GPtrArray *unit_file_parse(GBytes *content, const char *section);

/* The value of the last assignment to this key, or NULL. */
const char *lines_find(const GPtrArray *lines, const char *key);
