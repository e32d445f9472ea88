/* What nvcc's start-up code registers: images, and the host addresses that stand for their kernels
   and variables. An image is loaded when one of them is first used. */
#pragma once

#include "cudart/runtime.h"

/* `host` may also be a function that this has given before. */
cudaError_t find_kernel(const void *host, CUfunction *function);

/* The host address that stands for `function`, or `function` itself if none does. */
const void *kernel_host_address(CUfunction function);

cudaError_t find_variable(const void *host, void **address, size_t *size);

/* The context's modules are gone. */
void forget_modules(CUcontext context);
