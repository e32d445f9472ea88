/* The handles of modules and of their kernels. */
#pragma once

#include "cpu/driver/context.h"

struct CUmod_st {
    Object object;
    CUcontext context;
    CUmodule next;
    Module *loaded;
    CUfunction functions; /* those asked for so far */
    void *by_code;        /* the same, as a search tree */
};

struct CUfunc_st {
    Object object;
    CUmodule module;
    CUfunction next;
    const Function *code;
    int settings[CU_FUNC_ATTRIBUTE_MAX]; /* the attributes that the program may set */
};

void modules_destroy(CUcontext context);

CUfunction function_handle_new(CUmodule module, const Function *code);
unsigned function_thread_limit(CUfunction function);

/* How many blocks one multiprocessor holds. */
unsigned function_occupancy(CUfunction function, unsigned threads, size_t dynamic_shared);
