/* One kernel of a cubin: its parameters, and all the code that it can run. */
#pragma once

#include "cubin/cubin.h"
#include "sass/program.h"

typedef struct {
    uint32_t offset, size;
} Parameter;

typedef struct {
    VEC(Parameter) list; /* by ordinal */
    uint32_t base, size; /* in constant bank 0 */
    bool is_wide;        /* described in the form for more than 4 KiB */
} Signature;

typedef struct {
    uint32_t section, symbol;
    Listing listing;
    Signature signature;   /* if it is a kernel */
    Indices system_calls;  /* offsets of the calls into the driver's code, such as printf */
    Indices pointer_calls; /* of those that go through one of the program's pointers */
    Indices launch_calls; /* of those that turn a kernel's descriptor into room for its arguments */
    bool is_target;       /* of such calls */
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
    /* Its own section, then those of separately compiled callees and of kernels that it launches.
     */
    VEC(KernelPart) parts;
    bool follows_pointers; /* some part has pointer calls or launch calls */
    bool launches_kernels;
    bool has_late_callees; /* too many are behind its pointers, so none of those is a part */
    bool shares_constants; /* its module has constants that the program can change */
} Kernel;

/* Fails if the architecture has no table or the kernel's description is damaged. */
Kernel *kernel_open(Job *job, const Cubin *cubin, uint32_t symbol);

/* The same with only the kernel's own section, whatever it calls. */
Kernel *kernel_open_alone(Job *job, const Cubin *cubin, uint32_t symbol);

/* The function `symbol` and all that it calls by name, as they run in a kernel of `registers`. */
Kernel *kernel_open_callee(Job *job, const Cubin *cubin, uint32_t symbol, unsigned registers);

/* Whether pointers can lead to so much code that a kernel's callees come late. */
bool cubin_has_late_callees(const Cubin *cubin);

/* Whether a relocation must give what it gives in the program's own module: a variable's address,
   or a pointer to a function, which the program may store and compare. */
bool kernel_binds(const Kernel *kernel, const Section *section, const Relocation *relocation);

/* Whether the part is the runtime's own, in a kernel that GCC has offloaded. */
bool kernel_part_is_runtime(const Kernel *kernel, const KernelPart *part);

/* The part in `section`, or null. */
const KernelPart *kernel_part(const Kernel *kernel, uint32_t section);

/* New code for one part. */
typedef struct {
    Bytes text;
    Indices moved;        /* the new offset of each instruction */
    uint32_t entrance;    /* where a call through a pointer enters it, if it is their target */
    unsigned registers;   /* if it is a kernel that the first one launches */
    uint32_t old_offsets; /* from here on lies a jump for each instruction, to where it is now */
} NewCode;

typedef struct {
    const NewCode *parts; /* as in the kernel */
    unsigned registers;
    uint32_t added_stack;
    Parameter added_parameter; /* none if its size is 0 */
    /* Gives the address that a variable or function has in the program's module, or fails. If it
       is null, the new cubin has variables of its own. */
    uint64_t (*locate)(Job *job, const Symbol *symbol, void *context);
    void *context;
} KernelChanges;

/* Where a parameter of `size` bytes can follow those of all its kernels, or a failure. */
Parameter kernel_next_parameter(Job *job, const Kernel *kernel, uint32_t size);

/* A cubin that holds this kernel alone, changed. */
Bytes kernel_extract(Job *job, const Kernel *kernel, const KernelChanges *changes);

/* The changed parts as they can run at `address` with no module around them, the first in front. */
Bytes kernel_place(Job *job, const Kernel *kernel, const KernelChanges *changes, uint64_t address);
