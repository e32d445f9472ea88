/* Rewritten kernels on disk, by their content. The launcher picks the folder and keeps it small. */
#pragma once

#include "rewrite/rewrite.h"

/* As rewrite_kernel() with the session's tool. A cache that cannot be used costs only time. */
Rewritten cache_rewrite(Job *job, const Kernel *kernel, bool keep_occupancy);

/* Any other bytes. Empty if the cache does not hold the key. */
Bytes cache_find(Job *job, Bytes key);
void cache_keep(Job *job, Bytes key, Bytes value);
