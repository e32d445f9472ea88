/* Fills new device memory under --poison. Without that option these do nothing and give false. */
#pragma once

#include "agent/launch/transfer.h"

/* In the order of `stream`, or before it returns if that is null. True if it worked. */
bool poison_fill(CUdeviceptr address, size_t size, CUstream stream);
bool poison_is_fill(const Transfer *fill);

/* True for the first mapping of physical memory that nothing can have written yet. It is filled
   once the program makes it writable. */
bool poison_claim(CUmemGenericAllocationHandle handle);
