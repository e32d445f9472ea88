/* The handles of modules and of their kernels. */
#pragma once

#include "cpu/driver/context.h"
#include "cpu/driver/ptx.h"

struct CUmod_st {
    Object object;
    CUcontext context;
    CUmodule next;
    Module *loaded;
    CUfunction functions; /* those asked for so far */
    void *by_code;        /* the same, as a search tree */
    CUlibrary library;    /* null if the program loaded it as a module */
    CUmodule sibling;     /* the library's next */
};

struct CUfunc_st {
    Object object;
    CUmodule module;
    CUfunction next;
    const Function *code;
    int settings[CU_FUNC_ATTRIBUTE_MAX]; /* the attributes that the program may set */
    bool is_set[CU_FUNC_ATTRIBUTE_MAX];
    CUkernel kernel; /* where it is the model of a library's kernel */
};

typedef struct {
    const void *image;
    size_t size; /* 0 if it is not known */
} ImageSource;

/* Chooses the device's code from an image, and compiles it if need be. Needs no lock. */
CUresult image_link(Module **loaded, ImageSource source, const PtxOptions *options);

/* Takes over `loaded`. The context may be null. */
CUmodule module_handle_new(Module *loaded, CUcontext context);
void module_handle_delete(CUmodule module);
CUresult module_handle_function(CUfunction *function, CUmodule module, const char *name);

void modules_destroy(CUcontext context);

CUfunction function_handle_new(CUmodule module, const Function *code);
unsigned function_thread_limit(CUfunction function);

/* How many blocks one multiprocessor holds. */
unsigned function_occupancy(CUfunction function, unsigned threads, size_t dynamic_shared);
