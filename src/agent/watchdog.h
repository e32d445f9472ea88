/* Two threads for each context, which tell the launcher of work that does not end. */
#pragma once

#include "agent/driver.h"

typedef struct Watchdog Watchdog;

/* Needs the context to be current. `stream` is ordered with none of the program's. */
Watchdog *watchdog_start(Job *job, CUcontext context, CUstream stream);

/* The address of the WarpNotes that kernels write. */
CUdeviceptr watchdog_notes(const Watchdog *watchdog);

/* Keeps the threads away from the context while it may be destroyed. Both take null. Without
   `goes_on`, the threads end. */
void watchdog_pause(Watchdog *watchdog);
void watchdog_resume(Watchdog *watchdog, bool goes_on);
