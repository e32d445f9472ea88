/* An example tool, which counts the instructions that each kernel runs. CONTRIBUTING.md adds it. */
#pragma once

#include "tools/emit.h"

/* It has a site in each basic block, whose tag is the block's length. */
extern const Probe icount_probe;
