#pragma once

/* Watches the CPUs while they are short, and has systemd apply the weights that control/cpu-shares.h decides on. */

#include "daemon/binder.h"
#include "daemon/feedback/ranks.h"
#include "daemon/feedback/recorder.h"

typedef struct CpuGuard CpuGuard;

/* It reads the kernel's config from the disk, and so comes before the loop. */
CpuGuard *cpu_guard_new(sd_event *event, const Host *host, Bindings *bindings, Binder *binder, Ranks *ranks,
                        Recorder *recorder);
void cpu_guard_free(CpuGuard *guard);

void cpu_guard_set_released(CpuGuard *guard, bool released);
