#pragma once

/* Freezing cgroups. This goes past systemd, because systemd 257 can neither stop a unit that it has frozen nor start
 * one that has died in that state. A record tells what to thaw after a crash. */

#include "host/host.h"

/* Why the cgroup must not be frozen or killed, as the end of a sentence, or NULL. */
char *freeze_describe_hazard(const Host *host, const char *cgroup);

/* Whether it has been told to freeze, by anyone. */
bool cgroup_is_set_frozen(const Host *host, const char *cgroup);

/* Freezes the cgroups that are the keys of this table, and thaws all others that the record has. NULL thaws all. */
int frozen_cgroups_set(const Host *host, GHashTable *cgroups);
bool frozen_cgroups_exist(void);
