#pragma once

/* runc leaves a container's swap limit of 0 out of what it tells systemd. A drop-in with it makes it outlast even a
 * daemon-reload that comes before the daemon runs, as in "systemctl enable sliced". */
int swap_limits_write(const char *directory, char **error);
