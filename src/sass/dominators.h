/* Post-dominators of any graph of blocks. */
#pragma once

#include "base/vec.h"

#define NEVER_ENDS UINT32_MAX

/* By block, the nearest one that lies on each of its paths to a block without successors: `count`
   if there is none, and NEVER_ENDS if it has no such path. */
uint32_t *post_dominators(Job *job, const Indices *successors, uint32_t count);
