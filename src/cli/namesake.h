#pragma once

#include "base/basics.h"

/* "slicectl set web ..." would make an empty web.slice, and leave the service or container called web as it is. Tells
 * the user if that is about to happen. */
bool complain_of_namesake(const char *name);

/* Tells the user if a bare name is neither that of an existing slice nor that of one in the policy. */
bool complain_of_unknown_slice(const char *name);
