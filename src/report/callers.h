/* Finds the program's own call among native frames. */
#pragma once

#include "report/report.h"

/* The index of the first frame outside the driver, the runtime and the stubs that nvcc writes for a
   launch of `kernel`, which may be null. The count if there is none. */
size_t first_caller(const HostFrames *native, const char *kernel);

/* From there on, the first frame that is not known to be in a library's header, such as Thrust's.
 */
size_t nearest_own_caller(const HostFrames *native, size_t first);
