#pragma once

/* The answer to a call that sets or resets keys; see org.sliced.Sliced1(5). */

#include "base/reason.h"
#include "config/setting.h"
#include "daemon/api/request.h"

/* Whether the call names this setting: its key, and its path or service. A reset names all of a key's. */
bool request_names(const Request *request, const Setting *setting);

/* The statuses are all of the subject's, and may be NULL. A key that has none gets the given state. */
void request_reply(const Request *request, const GPtrArray *settings, const GPtrArray *members, State unlisted);

/* Whether the subject has read a published edit back. */
bool edit_is_settled(const Request *request);
/* Answers with what the subject has read back, or else with "pending". */
void edit_answer(const Request *request);
