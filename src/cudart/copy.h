#pragma once

#include "cudart/runtime.h"

/* The driver's form of a copy between linear memory. */
cudaError_t describe_copy(const struct cudaMemcpy3DParms *copy, CUDA_MEMCPY3D *out);

static inline struct cudaMemcpy3DParms copy_of_rows(void *to, size_t to_pitch, const void *from,
                                                    size_t from_pitch, size_t width, size_t height,
                                                    enum cudaMemcpyKind kind)
{
    return (struct cudaMemcpy3DParms){.srcPtr = {(void *)from, from_pitch, width, height},
                                      .dstPtr = {to, to_pitch, width, height},
                                      .extent = {width, height, 1},
                                      .kind = kind};
}
