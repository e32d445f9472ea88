/* A rewritten kernel as bytes, for the same build of warpsan to read again. */
#pragma once

#include "rewrite/rewrite.h"

/* All that rewrite_kernel() takes from the kernel. */
void stored_add_key(Job *job, Buffer *key, const Kernel *kernel);

/* Of its sites it keeps what the launcher is told. */
void stored_write(Job *job, Buffer *out, const Kernel *kernel, const Rewritten *rewritten);

/* Fails if `bytes` do not fit the kernel. The result points into them. */
Rewritten stored_read(Job *job, const Kernel *kernel, Bytes bytes);
