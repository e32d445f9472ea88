/* The driver keeps to itself what it compiled for the program, so PTX is compiled again. */
#pragma once

#include "agent/driver.h"
#include "cubin/fatbin.h"

enum {
    MAX_JIT_OPTIONS = 16
};

typedef struct {
    unsigned count;
    CUjit_option names[MAX_JIT_OPTIONS];
    void *values[MAX_JIT_OPTIONS];
} JitOptions;

/* Those of a load's options that shape the code. */
JitOptions ptx_keep_options(unsigned count, const CUjit_option *names, void *const *values);

/* A cubin for `sm`, with source lines. `ptx` is the entry's plain text. */
Bytes ptx_compile(Job *job, const CodeEntry *entry, Bytes ptx, const JitOptions *options,
                  unsigned sm);
