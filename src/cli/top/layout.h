#pragma once

/* A frame as lines of text, for the screen and for batch output alike. */

#include "cli/top/ranking.h"
#include "cli/top/view.h"

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_HEADING,
    STYLE_CULPRIT,
    STYLE_VICTIM,
} Style;

typedef struct StyledLine {
    char *text;
    Style style;
} StyledLine;

/* An array of StyledLine. The tables are made for 80 columns or more. */
GPtrArray *layout(const Watch *watch, Order order, unsigned width, unsigned height);
