/* Libraries, whose kernels belong to no context. Each context that uses one gets a module of it. */
#pragma once

#include "cpu/driver/modules.h"

/* Where the handle is a library's kernel, replaces it with the kernel's function in `context`, or
   in the current one if that is null. Then checks that it is a function. */
CUresult function_resolve(CUfunction *function, CUcontext context);

/* Gives a new function in a library's module the attributes that were set for its kernel. */
void library_settle_function(CUfunction function);

/* For a library's module that is being destroyed. */
void library_forget_module(CUmodule module);
