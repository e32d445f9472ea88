/* Tells whether two blocks of memory held the same bytes. */
#pragma once

#include "base/job.h"

/* Goes on from `digest`, which is 0 at first. */
uint64_t digest_add(uint64_t digest, Bytes bytes);
