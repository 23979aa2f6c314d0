#pragma once

/* Sets or resets the keys of one slice or disk. A call is stored whole or not at all. */

#include "daemon/api/request.h"

/* Goes as far as it can, and returns a Progress or an error. Before its turn, a request does no more than resolve its
 * paths and lift the limits that it is going to lift. */
int edit_advance(Request *request, bool has_turn);
