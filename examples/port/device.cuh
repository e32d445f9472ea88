/* Buffers and error checks for the CUDA versions. */
#pragma once

#include "study.h"

constexpr int BLOCK = 128;

inline void check(cudaError_t error)
{
    if (error) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

struct Buffer {
    double *data;
    size_t bytes;

    explicit Buffer(size_t count, const double *from = nullptr) : bytes(count * sizeof(double))
    {
        check(cudaMalloc(&data, bytes));
        if (from)
            check(cudaMemcpy(data, from, bytes, cudaMemcpyHostToDevice));
    }
    ~Buffer()
    {
        cudaFree(data);
    }

    void copy_to(double *host) const
    {
        check(cudaGetLastError());
        check(cudaMemcpy(host, data, bytes, cudaMemcpyDeviceToHost));
    }
};

inline int blocks_for(int threads)
{
    return (threads + BLOCK - 1) / BLOCK;
}
