#pragma once

/* The requests that concern the whole host: a reload, a release, and a change of the mode. */

#include "daemon/api/request.h"

/* Each goes as far as it can, and returns a Progress or an error. */
int reload_advance(Request *request);
int release_advance(Request *request);
int mode_advance(Request *request);

/* Answers once all is restored or the deadline has passed. */
void release_answer(const Request *request);
