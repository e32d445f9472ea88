// Usage: losses SEED. Converts and multiplies random numbers in several launches, and prints for each
// kernel what the host counts in the results: "KERNEL KIND LOST" and the first launch's two numbers.
#include "buffer.cuh"

#include <cmath>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <random>

#define KERNEL(name, In, Out, expression)                                                          \
    extern "C" __global__ void name(const In *in, Out *out, int n)                                 \
    {                                                                                              \
        _Pragma("unroll") for (int k = 0; k < 4; k++)                                              \
        {                                                                                          \
            int i = (blockIdx.x * 4 + k) * blockDim.x + threadIdx.x;                               \
            if (i < n) {                                                                           \
                In x = in[i];                                                                      \
                out[i] = expression;                                                               \
            }                                                                                      \
        }                                                                                          \
    }

KERNEL(to_half, float, __half, __float2half(x))
KERNEL(to_float, double, float, float(x))
KERNEL(square_half, __half, __half, __hmul(x, x))
KERNEL(square_float, float, float, x *x)
KERNEL(square_double, double, double, x *x)
KERNEL(to_e4m3, float, __nv_fp8_e4m3, __nv_fp8_e4m3(x))
KERNEL(to_e5m2, float, __nv_fp8_e5m2, __nv_fp8_e5m2(x))
KERNEL(half_to_e4m3, __half, __nv_fp8_e4m3, __nv_fp8_e4m3(x))

static std::mt19937 chance;

struct Count {
    const char *kind;
    size_t total = 0, first = 0, first_of = 0;

    void add(size_t lost, size_t of)
    {
        if (!total)
            first = lost, first_of = of;
        total += lost;
    }
};

template <class T> static double value_of(T x) { return float(x); }
static double value_of(double x) { return x; }

// Results are 0 for inputs around 2^tiny. `limit` is the last input that does not saturate, or 0.
template <class In, class Out>
static void run(const char *name, void (*kernel)(const In *, Out *, int), int tiny, double limit = 0)
{
    Count counts[] = {{"underflow"}, {"saturation"}};
    for (int launch = 0; launch < 4; launch++) {
        int n = 40 + chance() % 600, percent = chance() % 2 ? 90 : 25, outliers = chance() % 2 * 8;
        std::vector<In> in(n);
        for (In &x : in) {
            double sign = chance() % 2 ? 1 : -1, fraction = 1 + chance() % 8 / 8.0;
            x = In(int(chance() % 100) < percent      ? sign * ldexp(fraction, tiny - 2 + chance() % 3)
                   : limit && int(chance() % 16) < outliers ? sign * (limit + (int(chance() % 3) - 1) * limit / 29)
                                                      : sign * (chance() % 3));
        }
        Buffer<In> source(in);
        Buffer<Out> result(n);
        kernel<<<(n + 255) / 256, 64>>>(source.data, result.data, n);
        std::vector<Out> out(n);
        OK(cudaMemcpy(out.data(), result.data, n * sizeof(Out), cudaMemcpyDeviceToHost));
        size_t nonzero = 0, flushed = 0, clamped = 0;
        for (int i = 0; i < n; i++) {
            nonzero += value_of(in[i]) != 0;
            flushed += value_of(in[i]) != 0 && value_of(out[i]) == 0;
            clamped += limit && fabs(value_of(in[i])) > limit;
        }
        if (flushed >= 16 && 2 * flushed > nonzero)
            counts[0].add(flushed, nonzero);
        if (clamped)
            counts[1].add(clamped, nonzero);
    }
    for (const Count &count : counts)
        if (count.total)
            printf("%s %s %zu %zu %zu\n", name, count.kind, count.total, count.first, count.first_of);
}

#define RUN(name, ...) run(#name, name, __VA_ARGS__)

int main(int, char **argv)
{
    chance.seed(atoi(argv[1]));
    RUN(to_half, -25);
    RUN(to_float, -150);
    RUN(square_half, -13);
    RUN(square_float, -75);
    RUN(square_double, -538);
    RUN(to_e4m3, -10, 464);
    RUN(to_e5m2, -17, 61439);
    RUN(half_to_e4m3, -10, 464);
}
