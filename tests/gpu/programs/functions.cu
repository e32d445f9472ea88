// Runs CUDA's math functions on edge arguments. Kernel good_F gets those with a finite result, and
// bad_F the others. Prints for each function how many results were NaN and how many Inf.
#include "buffer.cuh"

#include <cmath>

#define FUNCTIONS(X, T)                                                                            \
    X(T, exp, a) X(T, exp2, a) X(T, exp10, a) X(T, expm1, a) X(T, log, a) X(T, log2, a)            \
    X(T, log10, a) X(T, log1p, a) X(T, pow, a, b) X(T, sin, a) X(T, tan, a) X(T, asin, a)          \
    X(T, acos, a) X(T, atan, a) X(T, atan2, a, b) X(T, sinh, a) X(T, cosh, a) X(T, tanh, a)        \
    X(T, asinh, a) X(T, acosh, a) X(T, atanh, a) X(T, erf, a) X(T, erfc, a) X(T, cbrt, a)          \
    X(T, hypot, a, b) X(T, fmod, a, b) X(T, normcdf, a) X(T, sqrt, a) X(T, rsqrt, a)

template <class T> struct Call {
    T a, b, result;
};

#define KERNEL(prefix, T, name, ...)                                                               \
    extern "C" __global__ void prefix##_##name##_##T(Call<T> *calls)                               \
    {                                                                                              \
        [[maybe_unused]] T a = calls[blockIdx.x].a, b = calls[blockIdx.x].b;                       \
        calls[blockIdx.x].result = name(__VA_ARGS__);                                              \
    }
#define KERNELS(...) KERNEL(all, __VA_ARGS__) KERNEL(good, __VA_ARGS__) KERNEL(bad, __VA_ARGS__)
FUNCTIONS(KERNELS, float)
FUNCTIONS(KERNELS, double)

template <class T> using Kernel = void (*)(Call<T> *);

template <class T> static void launch(Kernel<T> kernel, std::vector<Call<T>> &calls)
{
    if (calls.empty())
        return;
    Buffer<Call<T>> buffer(calls);
    kernel<<<calls.size(), 1>>>(buffer.data);
    OK(cudaMemcpy(calls.data(), buffer.data, calls.size() * sizeof calls[0], cudaMemcpyDefault));
}

template <class T> static void run(const char *name, Kernel<T> all, Kernel<T> good, Kernel<T> bad)
{
    const T magnitudes[] = {0, T(1e-30), T(0.5), 1, 2, T(3.5), 100, 1000, T(1e6)};
    std::vector<Call<T>> calls, sorted[2];
    for (T a : magnitudes)
        for (T b : magnitudes)
            calls.insert(calls.end(), {{a, b}, {-a, b}, {a, -b}, {-a, -b}});
    launch(all, calls);
    int nans = 0, infs = 0;
    for (Call<T> call : calls) {
        nans += std::isnan(call.result);
        infs += std::isinf(call.result);
        sorted[std::isfinite(call.result)].push_back({call.a, call.b});
    }
    launch(good, sorted[1]);
    launch(bad, sorted[0]);
    printf("%s %d %d\n", name, nans, infs);
}

int main()
{
#define RUN(T, name, ...) run<T>(#name "_" #T, all_##name##_##T, good_##name##_##T, bad_##name##_##T);
    FUNCTIONS(RUN, float)
    FUNCTIONS(RUN, double)
}
