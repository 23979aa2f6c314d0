#pragma once

#include "base/basics.h"

/* "slicectl set web ..." would make an empty web.slice, and leave the service or container called web as it is. Tells
 * the user if that is about to happen. */
bool complain_of_namesake(const char *name);

/* The same for a bare name that nothing at all has, where a new slice would be of no use. */
bool complain_of_unknown_slice(const char *name);
