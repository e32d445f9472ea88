// Births inside NVIDIA's closed libraries.
#include "buffer.cuh"

#include <cublas_v2.h>
#include <cusolverDn.h>

constexpr int N = 512;

// One product, 3e38 * 8, overflows.
void gemm()
{
    Buffer<> a(N * N), b(N * N), c(N * N);
    OK(cudaMemset(b.data, 0, N * N * sizeof(float)));
    a.set(5 + 7 * N, HUGE_FLOAT);
    b.set(7 + 9 * N, 8);
    cublasHandle_t handle;
    float one = 1, zero = 0;
    OK(cublasCreate(&handle));
    OK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a.data, N, b.data, N, &zero,
                   c.data, N));
    c.print();
}

// Without pivoting, the first elimination multiplies 1e200 by 1e200.
void factorisation()
{
    constexpr int M = 64;
    Buffer<double> a(M * M);
    for (int i = 1; i < M; i++)
        a.set(i * (M + 1), 1e7);
    a.set(1, 1e200);
    a.set(M, 1e200);
    cusolverDnHandle_t handle;
    int size;
    OK(cusolverDnCreate(&handle));
    OK(cusolverDnDgetrf_bufferSize(handle, M, M, a.data, M, &size));
    OK(cusolverDnDgetrf(handle, M, M, a.data, M, Buffer<double>(size).data, nullptr,
                        Buffer<int>(1).data));
    a.print();
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, {SCENARIO(gemm), SCENARIO(factorisation)});
}
