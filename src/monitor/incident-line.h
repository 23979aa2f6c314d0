#pragma once

/* An incident as a line of text: its number, a blank, and its dictionary in the text format of GVariant. This is format
 * 1, which every later release has to open whole. Fields may be added, but none may change its type or meaning. */

#include "base/basics.h"

/* With its line end. */
char *incident_line_format(GVariant *incident);

/* Where a dictionary lies in a line, and which incident it seems to be a state of. */
typedef struct LinePart {
    uint64_t offset, length;
    uint64_t id, start;
} LinePart;

/* Adds the parts of a line to an array of LinePart, without the cost of parsing them. A line has several if line ends
 * were lost. The offset is added to theirs. Returns whether the line holds nothing else. */
bool incident_line_split(const char *line, uint64_t offset, GArray *parts);

/* NULL if the part is damaged. Whatever the text holds, the result is safe for a terminal, JSON and the bus. An
 * incident that was cut short ends when it was last seen. */
GVariant *incident_line_parse(const char *part);
