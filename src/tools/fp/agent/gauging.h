/* Chooses the launches in which fp measures headroom. */
#pragma once

#include "agent/tool.h"

unsigned gauging_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                      void *parameter);
