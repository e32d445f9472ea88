/* What `inspect` says of a kernel's traps. */
#pragma once

#include "cubin/kernel.h"
#include "report/collect/finding.h"

/* The findings and their texts are made in `lasting`, and all else in `job`. */
void hang_warnings(Job *job, Job *lasting, const Kernel *kernel, const char *name,
                   Findings *warnings);
