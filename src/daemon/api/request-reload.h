#pragma once

/* Reloading the config, and releasing the host. */

#include "daemon/api/request.h"

/* Both go as far as they can, and return a Progress or an error. */
int reload_advance(Request *request);
int release_advance(Request *request);

/* Answers once all is restored or the deadline has passed. */
void release_answer(const Request *request);
