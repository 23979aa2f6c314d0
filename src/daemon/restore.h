#pragma once

/* Runs after the daemon has ended, however that was. A self-tuned ceiling is safe only while someone keeps testing it,
 * so each disk under one gets back what it would have without tuning. The weights of cgroups that yield go too, and
 * what the daemon has frozen is thawed. Returns the exit status. */
int lift_ceilings(void);
