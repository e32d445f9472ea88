// The program behind `warpsan selftest`. Every operation runs on all triples of a list of edge
// values, and the host counts the births that its own arithmetic makes of them.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <vector>

constexpr int VALUES = 24, CASES = VALUES * VALUES * VALUES, BLOCK = 128, NO_GPU = 77;

template <class T> std::vector<T> edge_values()
{
    using L = std::numeric_limits<T>;
    std::vector<T> values = {0,
                             1,
                             T(0.75),
                             3,
                             L::min(),
                             L::denorm_min(),
                             L::max(),
                             L::max() / 4 * 3,
                             std::sqrt(L::max()) * 2,
                             T(1e-3),
                             L::infinity()};
    for (size_t i = values.size(); i--;)
        values.push_back(-values[i]);
    values.push_back(L::quiet_NaN());
    values.push_back(T(0.5));
    return values;
}

struct Births {
    long nan = 0, inf = 0, div0 = 0;

    // Counts one operation's result, and passes it on.
    template <class R, class T>
    R operator()(R result, std::initializer_list<T> operands, bool pole = false)
    {
        bool any_nan = false, all_finite = true;
        for (T operand : operands) {
            any_nan |= std::isnan(operand);
            all_finite &= bool(std::isfinite(operand));
        }
        nan += std::isnan(result) && !any_nan;
        (pole ? div0 : inf) += std::isinf(result) && all_finite;
        return result;
    }
};

template <class T> using Kernel = void (*)(const T *, T *);

template <class T, class Reference>
void test(const char *name, Kernel<T> kernel, Reference reference)
{
    std::vector<T> values = edge_values<T>(), results(CASES);
    T *memory;
    cudaMalloc(&memory, (VALUES + CASES) * sizeof(T));
    cudaMemcpy(memory, values.data(), VALUES * sizeof(T), cudaMemcpyHostToDevice);
    kernel<<<CASES / BLOCK, BLOCK>>>(memory, memory + VALUES);
    cudaError_t error =
        cudaMemcpy(results.data(), memory + VALUES, CASES * sizeof(T), cudaMemcpyDeviceToHost);
    if (error || (error = cudaGetLastError())) {
        fprintf(stderr, "selftest: %s: %s\n", name, cudaGetErrorString(error));
        exit(1);
    }
    cudaFree(memory);
    uint64_t checksum = 0;
    Births births;
    for (int i = 0; i < CASES; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &results[i], sizeof(T));
        checksum = (checksum ^ bits ^ bits >> 32) * 0x100000001b3;
        reference(births, values[i % VALUES], values[i / VALUES % VALUES],
                  values[i / VALUES / VALUES], i);
    }
    printf("%s checksum %016llx nan %ld inf %ld div0 %ld\n", name, (unsigned long long)checksum,
           births.nan, births.inf, births.div0);
}

template <class T> void chain_births(Births &born, T a, T b, T c)
{
    T product = born(a * b, {a, b}), sum = born(product + c, {product, c});
    born(sum * a, {sum, a});
}

// Each lane takes one of three ways, and a shuffle then needs them all together again.
template <class T> __device__ T divergent(T a, T b, int i)
{
    if (i % 3 == 0)
        for (int k = 0; k <= i % 2; k++)
            a *= b;
    else if (i % 32 == 7)
        a = a / b;
    return __shfl_xor_sync(~0u, a, 1);
}

template <class T> void divergent_births(Births &born, T a, T b, int i)
{
    if (i % 3 == 0)
        for (int k = 0; k <= i % 2; k++)
            a = born(a * b, {a, b});
    else if (i % 32 == 7)
        born(a / b, {a, b}, b == 0);
}

// More values are alive at once than a thread has registers.
constexpr int CROWD = 300;

template <class T> __device__ T crowded(const volatile T *values, T a, int i)
{
    T held[CROWD];
#pragma unroll
    for (int k = 0; k < CROWD; k++)
        held[k] = a * values[(i + k) % VALUES];
    __syncthreads();
    T largest = values[0];
#pragma unroll
    for (int k = CROWD; k--;)
        largest = fmax(largest, held[k] + values[k % VALUES]);
    return largest;
}

template <class T> void crowded_births(Births &born, T a, int i)
{
    static const std::vector<T> values = edge_values<T>();
    for (int k = 0; k < CROWD; k++) {
        T factor = values[(i + k) % VALUES], held = born(a * factor, {a, factor});
        born(held + values[k % VALUES], {held, values[k % VALUES]});
    }
}

// name, what the kernel computes, and what the host counts.
#define OPERATIONS(X, T)                                                                           \
    X(T, add, a + b, born(a + b, {a, b}))                                                          \
    X(T, subtract_magnitude, a - fabs(b), born(a - std::fabs(b), {a, b}))                          \
    X(T, multiply, a *b, born(a *b, {a, b}))                                                       \
    X(T, multiply_by_constant, a *T(1.7), born(a *T(1.7), {a}))                                    \
    X(T, fused, fma(a, b, c), born(std::fma(a, b, c), {a, b, c}))                                  \
    X(T, chain, (a * b + c) * a, chain_births(born, a, b, c))                                      \
    X(T, divide, a / b, born(a / b, {a, b}, b == 0))                                               \
    X(T, divide_by_constant, a / T(0.3), born(a / T(0.3), {a}))                                    \
    X(T, divide_constant, 3 / b, born(3 / b, {b}, b == 0))                                         \
    X(T, reciprocal, 1 / a, born(1 / a, {a}, a == 0))                                              \
    X(T, root, sqrt(a), born(std::sqrt(a), {a}))                                                   \
    X(T, reciprocal_root, rsqrt(a), born(1 / std::sqrt(a), {a}, true))                             \
    X(T, logarithm, log(a), born(std::log(a), {a}, true))                                          \
    X(T, narrow, float(a), born(float(a), {a}))                                                    \
    X(T, divergent, divergent(a, b, i), divergent_births(born, a, b, i))                           \
    X(T, crowded, crowded<T>(values, a, i), crowded_births(born, a, i))

#define DEFINE(T, name, computed, counted)                                                         \
    extern "C" __global__ void name##_##T(const T *values, T *results)                             \
    {                                                                                              \
        int i = blockIdx.x * BLOCK + threadIdx.x;                                                  \
        [[maybe_unused]] T a = values[i % VALUES], b = values[i / VALUES % VALUES],                \
                           c = values[i / VALUES / VALUES];                                        \
        results[i] = computed;                                                                     \
    }
OPERATIONS(DEFINE, float)
OPERATIONS(DEFINE, double)

int main()
{
    cudaDeviceProp device;
    if (cudaGetDeviceProperties(&device, 0) || device.major != 9)
        return NO_GPU;
#define RUN(T, name, computed, counted)                                                            \
    test<T>(#name "_" #T, name##_##T, [](Births &born, T a, T b, T c, int i) { counted; });
    OPERATIONS(RUN, float)
    OPERATIONS(RUN, double)
}
