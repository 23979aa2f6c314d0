#pragma once

#include "cli/top/ranking.h"
#include "cli/top/view.h"

/* Updates the terminal until the user quits, or so many times unless that is 0. False if ncurses cannot use it. */
bool screen_run(Watch *watch, Order order, uint64_t delay_usec, uint64_t iterations);
