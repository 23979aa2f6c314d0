#include "cli/top/screen.h"

#include <curses.h>

#include "base/text.h"
#include "cli/colour.h"
#include "cli/top/layout.h"

/* The first picture should not keep the user waiting. */
#define FIRST_DELAY (500 * USEC_PER_MSEC)

static void set_colours(void) {
    if (!colour_is_wanted() || !has_colors())
        return;
    start_color();
    use_default_colors();
    init_pair(STYLE_CULPRIT, COLOR_RED, -1);
    init_pair(STYLE_VICTIM, COLOR_YELLOW, -1);
}

static void draw_line(int y, const char *text, Style style) {
    static const attr_t attributes[] = {A_NORMAL, A_BOLD, A_REVERSE, A_BOLD, A_BOLD};
    g_autoptr(GString) line = g_string_new(NULL);

    /* ncurses would wrap what does not fit. */
    text_append_padded(line, text, COLS);
    while (text_width(line->str) > (size_t)COLS)
        g_string_truncate(line, (size_t)(g_utf8_prev_char(line->str + line->len) - line->str));
    attr_set(attributes[style], (short)(style >= STYLE_CULPRIT && COLOR_PAIRS > STYLE_VICTIM ? style : 0), NULL);
    mvaddstr(y, 0, line->str);
}

static void draw(const Watch *watch, Order order) {
    g_autoptr(GPtrArray) lines = watch->frame ? layout(watch, order, (unsigned)COLS, (unsigned)LINES - 1) : NULL;

    erase();
    FOREACH (const StyledLine, line, lines)
        draw_line((int)line_index, line->text, line->style);
    draw_line(LINES - 1, _("Sort: t)ime i)ops b)ytes m)emory p)ressure n)ame  d)isk a)uto disk  q)uit"), STYLE_HEADING);
    refresh();
}

/* False once the user has quit, or the terminal has gone. */
static bool take_keys(Watch *watch, Order *order, uint64_t deadline) {
    for (uint64_t now; (now = now_monotonic()) < deadline;) {
        draw(watch, *order);
        timeout((int)MIN((deadline - now) / USEC_PER_MSEC + 1, G_MAXINT));

        int key = getch();
        if (key == 'q' || (key == ERR && !isatty(STDIN_FILENO)))
            return false;
        if (key == 'd' || key == 'a')
            watch_change_disk(watch, key == 'd');
        if (key == '\f')
            clear();
        for (Order candidate = 0; candidate < N_ORDERS; candidate++)
            if (key == order_names[candidate][0])
                *order = candidate;
    }
    return true;
}

bool screen_run(Watch *watch, Order order, uint64_t delay_usec, uint64_t iterations) {
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return false;

    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    set_colours();
    for (uint64_t done = 0;
         take_keys(watch, &order, now_monotonic() + (done ? delay_usec : MIN(delay_usec, FIRST_DELAY))) &&
         (iterations == 0 || done < iterations);
         done++)
        watch_update(watch);
    endwin();
    delscreen(screen);
    return true;
}
