#pragma once

/* What has to happen while the daemon does not run. Both return the exit status. */

/* Releases the host if the service was stopped for good. Otherwise it lifts shelters and splits, and starts a timer for
 * the next temporary setting. */
int after_stop(void);

/* For that timer: takes back the settings whose time is up. */
int expire_settings(void);
