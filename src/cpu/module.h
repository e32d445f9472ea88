/* A cubin, linked and ready to run. */
#pragma once

#include "cubin/kernel.h"

typedef struct Module Module;

typedef struct Function {
    Module *module;
    const char *name;
    const Kernel *kernel; /* its parameters and register count */
    uint32_t shared_size; /* static, without the reserved kilobyte */
    uint32_t stack_size;
    uint32_t max_threads;            /* 0 if it states none */
    uint32_t cluster[3];             /* likewise */
    bool needs_cluster;              /* it cannot be launched without a shape for them */
    const struct Function *original; /* of a twin: what its faults are described by */
    uint32_t lines;                  /* its line image in the log, once a finding has needed it */
} Function;

/* Copies the image. Null, with the cause in *failure, if it is damaged or its
   architecture has no table. */
Module *module_load(Bytes image, Failure *failure);
void module_unload(Module *module);

const Cubin *module_cubin(const Module *module);

/* Of all its __constant__ variables. */
size_t module_constant_size(const Module *module);

/* Null if there is no such kernel. The result lasts as long as the module. */
const Function *module_function(Module *module, const char *name);

/* The address of a __device__, __constant__ or __managed__ variable, or 0. */
uint64_t module_variable(const Module *module, const char *name, size_t *size);
