/* What launches need to know about a kernel whether or not it is ever rewritten. Like the kernel's
   entry in the log it lasts as long as the process, so a graph may keep it. */
#pragma once

#include "agent/driver.h"
#include "cubin/kernel.h"
#include "record/record.h"

typedef struct {
    KernelEntry *entry;
    bool passes_filters;
    _Atomic uint64_t candidates; /* its launches that only --sample could still leave out */
    const KernelEntry *_Atomic unchecked_callee; /* a function that its launches run as it is */
    uint32_t parameter_size, parameter_count;
    Parameter parameters[]; /* as the driver tells them */
} KernelFacts;

/* Without `function` it has no parameters. Null without an entry or without memory. */
KernelFacts *facts_of(KernelEntry *entry, CUfunction function);
