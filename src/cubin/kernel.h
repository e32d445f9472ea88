/* One kernel of a cubin: its parameters, and all the code that it can run. */
#pragma once

#include "cubin/cubin.h"
#include "sass/program.h"

typedef struct {
    uint32_t offset, size;
} Parameter;

typedef struct {
    uint32_t section;
    Listing listing;
    Indices system_calls; /* offsets of the calls into the driver's code, such as printf */
    /* Its address, or a caller's, may outlast the launch. Another kernel may then run it, so it
       can have no probes. */
    bool escapes;
} KernelPart;

typedef struct {
    const Cubin *cubin;
    const Arch *arch;
    uint32_t symbol;
    unsigned registers;
    VEC(Parameter) parameters;               /* by ordinal */
    uint32_t parameter_base, parameter_size; /* in constant bank 0 */
    bool wide_parameters;                    /* described in the form for more than 4 KiB */
    VEC(KernelPart) parts; /* its own section, then those of separately compiled callees */
} Kernel;

/* Fails if the architecture has no table or the kernel's description is damaged. */
Kernel *kernel_open(Job *job, const Cubin *cubin, uint32_t symbol);

/* The same with only the kernel's own section, whatever it calls. */
Kernel *kernel_open_alone(Job *job, const Cubin *cubin, uint32_t symbol);

/* Whether the part is the runtime's own, in a kernel that GCC has offloaded. */
bool kernel_part_is_runtime(const Kernel *kernel, const KernelPart *part);

/* Whether nothing can change the variable, so that a twin's own copy of it will do. Every file of
   GCC's has such literals, under the same names. */
bool kernel_has_literal(const Kernel *kernel, const Symbol *variable);

/* The part in `section`, or null. */
const KernelPart *kernel_part(const Kernel *kernel, uint32_t section);

/* New code for one part. */
typedef struct {
    Bytes text;
    Indices moved; /* the new offset of each instruction */
} NewCode;

typedef struct {
    const NewCode *parts; /* as in the kernel */
    unsigned registers;
    uint32_t added_stack;
    Parameter added_parameter; /* none if its size is 0 */
    /* Gives the device address of one of the module's variables, or fails. If it is null, the new
       cubin has variables of its own. */
    uint64_t (*locate)(Job *job, const Symbol *variable, void *context);
    void *context;
} KernelChanges;

/* Where a parameter of `size` bytes can follow the kernel's own, or a failure. */
Parameter kernel_next_parameter(Job *job, const Kernel *kernel, uint32_t size);

/* A cubin that holds this kernel alone, changed. */
Bytes kernel_extract(Job *job, const Kernel *kernel, const KernelChanges *changes);
