/* Where the variables and functions of a module are on the device. */
#pragma once

#include "agent/context.h"
#include "cubin/cubin.h"

typedef struct {
    const Cubin *cubin;
    CUmodule module;
    uint64_t *addresses; /* by symbol; 0 where it is not known */
    uint64_t constants;  /* the start of the __constant__ bank; likewise */
    bool is_closed;      /* the driver is not to be asked any more */
} Originals;

/* Reads the module's table of addresses, if it has one. Needs a visit, as do the next three. */
Originals originals_open(Job *job, const Context *context, const Cubin *cubin, CUmodule module);

/* For KernelChanges. Fails if the symbol cannot be found. */
uint64_t originals_locate(Job *job, const Symbol *symbol, void *originals);

uint64_t originals_constants(Job *job, Originals *originals);

/* Finds all variables now, so that locating calls the driver no more. */
void originals_close(Originals *originals);
