// Vector atomics must give what scalar ones give, element by element.
#include "buffer.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int THREADS = 64, WORDS = 4 * THREADS;

#if __CUDA_ARCH__ >= 900
#define ADD_FOUR(type)                                                                             \
    asm volatile("atom.global.add.noftz.v4." type " {%0, %1, %2, %3}, [%4], {%5, %6, %7, %8};"     \
                 : "=r"(old[0]), "=r"(old[1]), "=r"(old[2]), "=r"(old[3])                          \
                 : "l"(x), "r"(y[0]), "r"(y[1]), "r"(y[2]), "r"(y[3]))
#define ADD_TWO(type, i)                                                                           \
    asm volatile("red.global.add.noftz.v2." type " [%0], {%1, %2};" ::"l"(x + i), "r"(y[i]),       \
                 "r"(y[i + 1]))

template <class T> __device__ void add_vectors(T *x, const T *y, T *old);

template <> __device__ void add_vectors(float *x, const float *y, float *old)
{
    *(float4 *)old = atomicAdd((float4 *)x, *(const float4 *)y);
    atomicAdd((float2 *)x, *(const float2 *)y);
    atomicAdd((float2 *)x + 1, ((const float2 *)y)[1]);
}

#define HALVES(T, type)                                                                            \
    template <> __device__ void add_vectors(T *sums, const T *terms, T *olds)                      \
    {                                                                                              \
        unsigned *x = (unsigned *)sums, *y = (unsigned *)terms, *old = (unsigned *)olds;           \
        ADD_FOUR(type);                                                                            \
        ADD_TWO(type, 0);                                                                          \
        ADD_TWO(type, 2);                                                                          \
    }
HALVES(__half2, "f16x2")
HALVES(__nv_bfloat162, "bf16x2")
#endif

template <class T> __global__ void add(T *x, const T *y, T *old, bool as_vectors)
{
#if __CUDA_ARCH__ >= 900
    int at = 4 * threadIdx.x;
    if (as_vectors)
        return add_vectors(x + at, y + at, old + at);
    for (int i = at; i < at + 4; i++) {
        old[i] = atomicAdd(x + i, y[i]);
        atomicAdd(x + i, y[i]);
    }
#endif
}

// Random bits, of which the first words are subnormal in every format.
std::vector<unsigned> bits(unsigned seed)
{
    std::vector<unsigned> words(WORDS);
    for (int i = 0; i < WORDS; i++)
        words[i] = (seed = seed * 1664525 + 1013904223) & (i < 8 ? 0x007f007f : 0xbfffbfff);
    return words;
}

template <class T> void compare()
{
    for (bool as_vectors : {false, true}) {
        Buffer<unsigned> x(bits(1)), y(bits(2)), old(WORDS);
        add<<<1, THREADS>>>((T *)x.data, (T *)y.data, (T *)old.data, as_vectors);
        x.print();
        old.print();
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {{"f32", compare<float>},
                         {"f16", compare<__half2>},
                         {"bf16", compare<__nv_bfloat162>}});
}
