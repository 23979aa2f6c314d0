#pragma once

/* The journal files each line under the unit of the process that writes it. So before this process leaves its unit,
 * this puts a pipe in the place of its streams to the journal, and leaves a process behind that passes their text on.
 */
void log_relay_start(void);
