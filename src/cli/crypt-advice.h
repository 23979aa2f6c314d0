#pragma once

#include "disk/location.h"

/* The command and the line of crypttab that make a dm-crypt device write without its queue. */
char *advise_on_crypt(const BlockDevice *layer);
