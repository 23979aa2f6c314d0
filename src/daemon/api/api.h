#pragma once

/* The public interfaces. data/org.sliced.Sliced1.xml describes them; members may be added and never changed. */

#include "daemon/api/subsystems.h"

typedef struct Api Api;

Api *api_new(const Subsystems *all);
void api_free(Api *api);

/* Puts the objects on the bus. The name is the manager's to ask for. */
int api_register(Api *api);

/* These bring an object's properties up to date. NULL removes the object. */
void api_publish_manager(Api *api, const ManagerStatus *status);
void api_publish_unit(Api *api, const char *name, const UnitStatus *status);
void api_publish_disk(Api *api, const char *name, const DiskStatus *status);

/* Something that a call may wait for has happened. */
void api_note_progress(Api *api);

/* Units have come or gone. */
void api_note_roster(Api *api);

/* A reload without a caller. */
void api_reload(Api *api);

/* For the slow tick: catches up on what no event reports, and forgets what finished calls have left. */
void api_tidy(Api *api);
