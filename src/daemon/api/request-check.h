#pragma once

/* Judges an edit whose facts have all been gathered. Nothing here changes the host. */

#include "base/basics.h"
#include "daemon/api/request.h"

/* Fails if the edit must be refused. Otherwise it fills in the request's findings and changes, and returns the statuses
 * that the subject's settings would have. */
int edit_check(Request *request, GPtrArray **ret_settings);

/* The hard limits that the edit only lifts or raises, as a mask of keys. */
uint64_t edit_relieved_keys(const Request *request);
