#pragma once

/* An empty file without a name, which no crash can leave behind. Both tell the user what went wrong. */

/* Returns its descriptor. */
int scratch_file_open(const char *directory);

/* Turns on O_DIRECT, and fails unless that really bypasses the page cache. */
int scratch_file_go_direct(int fd, const char *directory);
