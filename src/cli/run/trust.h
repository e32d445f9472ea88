/* The gate for architectures on which rewritten code was never tried: each such GPU model must pass
   the selftest once with this driver and this warpsan. */
#pragma once

#include "cli/device.h"
#include "record/settings.h"

/* Tests the visible GPUs that need it, and notes in `settings` where the agent may rewrite. */
void trust_establish(Job *job, const Device *device, Settings *settings);
