// Usage: headroom measure SEED, which prints each kernel's name and the largest value that it stored,
// or headroom FORMAT FIRST FACTOR LAUNCHES [LEAP], which multiplies a value by FACTOR in each launch,
// and by 100 more in the launch LEAP. It prints the first launch that stores an Inf, or 0.
#include "buffer.cuh"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <random>

__device__ void put(float *out, float x) { *out = x; }
__device__ void put(__half *out, float x) { *out = __float2half(x); }
__device__ void put(__nv_bfloat16 *out, float x) { *out = __float2bfloat16(x); }

// Some lanes leave early, some skip a store, and the rest store several values.
#define KERNEL(name, Out)                                                                          \
    extern "C" __global__ void name(const float *in, Out *out, float factor, int n)                \
    {                                                                                              \
        if (threadIdx.x % 7 == 3)                                                                  \
            return;                                                                                \
        _Pragma("unroll") for (int k = 0; k < 4; k++)                                              \
        {                                                                                          \
            int i = (blockIdx.x * 4 + k) * blockDim.x + threadIdx.x;                               \
            if (i < n && i % 5)                                                                    \
                put(out + i, in[i] * factor);                                                      \
        }                                                                                          \
    }

KERNEL(f32, float)
KERNEL(f16, __half)
KERNEL(bf16, __nv_bfloat16)

extern "C" __global__ void f16_pairs(const float *in, __half *out, float factor, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 2; i += gridDim.x * blockDim.x)
        ((__half2 *)out)[i] = __floats2half2_rn(in[2 * i] * factor, in[2 * i + 1] * factor);
}

extern "C" __global__ void bf16_pairs(const float *in, __nv_bfloat16 *out, float factor, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / 2; i += gridDim.x * blockDim.x)
        ((__nv_bfloat162 *)out)[i] =
            __floats2bfloat162_rn(in[2 * i] * factor, in[2 * i + 1] * factor);
}

template <class Out> using Kernel = void (*)(const float *, Out *, float, int);

// The largest magnitude that is less than `mask`, or else Inf.
template <class Out>
static double launch(Kernel<Out> kernel, const std::vector<float> &values, float factor, float mask)
{
    int n = values.size();
    Buffer<float> in(values);
    Buffer<Out> out(std::vector<Out>(n, Out(0.f)));
    kernel<<<(n + 255) / 256, 64>>>(in.data, out.data, factor, n);
    std::vector<Out> stored(n);
    OK(cudaMemcpy(stored.data(), out.data, n * sizeof(Out), cudaMemcpyDeviceToHost));
    double largest = 0;
    for (Out each : stored) {
        double magnitude = fabs(float(each));
        largest = magnitude < mask || std::isinf(magnitude) ? fmax(largest, magnitude) : largest;
    }
    return largest;
}

static std::mt19937 chance;

template <class Out> static void measure(const char *name, Kernel<Out> kernel, float mask)
{
    std::vector<float> values(1 + chance() % 3000 + 40);
    int top = int(chance() % (mask > 1e5 ? 200 : 24)) - (mask > 1e5 ? 80 : 10);
    for (float &x : values)
        x = chance() % 50 ? ldexp(chance() % 2001 / 1000. - 1, top - int(chance() % 4)) : -mask;
    if (chance() % 2) // the worst order for the lanes of a warp
        std::sort(values.begin(), values.end(), [](float a, float b) { return fabs(a) > fabs(b); });
    printf("%s %.17g\n", name, launch(kernel, values, 1, mask));
}

template <class Out> static void grow(Kernel<Out> kernel, int count, char **words)
{
    std::vector<float> values(100);
    for (size_t i = 0; i < values.size(); i++)
        values[i] = 4 * (i + 1.f) / values.size(); // so that the product overflows before the factor
    double size = atof(words[0]);
    int failed = 0;
    for (int i = 1; i <= atoi(words[2]) && !failed; i++) {
        size *= atof(words[1]) * (count > 3 && i == atoi(words[3]) ? 100 : 1);
        failed = std::isinf(launch(kernel, values, size / 4, INFINITY)) ? i : 0;
    }
    printf("%d\n", failed);
}

int main(int count, char **words)
{
    if (!strcmp(words[1], "measure")) {
        chance.seed(atoi(words[2]));
        measure("f32", f32, 3.4028234e38f);
        measure("f16", f16, 65504);
        measure("bf16", bf16, 3.3895314e38f);
        measure("f16_pairs", f16_pairs, 65504);
        measure("bf16_pairs", bf16_pairs, 3.3895314e38f);
    } else if (!strcmp(words[1], "f16")) {
        grow(f16, count - 2, words + 2);
    } else {
        grow(bf16, count - 2, words + 2);
    }
}
