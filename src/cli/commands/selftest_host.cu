// The program behind `warpsan selftest`. It runs the kernels on the GPU that its argument numbers,
// and counts the births that the host's own arithmetic makes. It calls only the driver, so that it
// runs on the CPU device and on drivers older than the toolkit.
#include "base/bundle.h"
#include "selftest.cuh"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda.h>
#include <dlfcn.h>
#include <limits>
#include <vector>

BUNDLED_KERNELS(selftest);

constexpr int NO_GPU = 77;
static void *library;
static CUmodule module;

#define QUOTED(name) #name
#define SYMBOL(name) QUOTED(name)
#define TRY(name, ...) reinterpret_cast<decltype(&name)>(dlsym(library, SYMBOL(name)))(__VA_ARGS__)
#define CALL(name, ...) check(#name, dlsym(library, SYMBOL(name)) ? TRY(name, __VA_ARGS__) : CUDA_ERROR_NOT_FOUND)

static void check(const char *call, CUresult result)
{
    if (!result)
        return;
    fprintf(stderr, "selftest: %s failed with error %d\n", call, result);
    exit(1);
}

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

template <class T, class Reference> void test(const char *name, Reference reference)
{
    std::vector<T> values = edge_values<T>(), results(CASES);
    CUfunction kernel;
    CUdeviceptr inputs, outputs;
    CALL(cuModuleGetFunction, &kernel, module, name);
    CALL(cuMemAlloc, &inputs, (VALUES + CASES) * sizeof(T));
    CALL(cuMemcpyHtoD, inputs, values.data(), VALUES * sizeof(T));
    outputs = inputs + VALUES * sizeof(T);
    void *arguments[] = {&inputs, &outputs};
    CALL(cuLaunchKernel, kernel, CASES / BLOCK, 1, 1, BLOCK, 1, 1, 0, nullptr, arguments, nullptr);
    CALL(cuMemcpyDtoH, results.data(), outputs, CASES * sizeof(T));
    CALL(cuMemFree, inputs);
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

template <class T> void divergent_births(Births &born, T a, T b, int i)
{
    if (i % 3 == 0)
        for (int k = 0; k <= i % 2; k++)
            a = born(a * b, {a, b});
    else if (i % 32 == 7)
        born(a / b, {a, b}, b == 0);
}

template <class T> void crowded_births(Births &born, T a, int i)
{
    static const std::vector<T> values = edge_values<T>();
    for (int k = 0; k < CROWD; k++) {
        T factor = values[(i + k) % VALUES], held = born(a * factor, {a, factor});
        born(held + values[k % VALUES], {held, values[k % VALUES]});
    }
}

int main(int argc, char **argv)
{
    CUdevice device;
    CUcontext context;
    int major, minor;
    library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library || !dlsym(library, "cuInit") || TRY(cuInit, 0))
        return NO_GPU;
    CALL(cuDeviceGet, &device, argc > 1 ? atoi(argv[1]) : 0);
    CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    if (major != 9 || minor || TRY(cuModuleLoadData, &module, selftest_cubin))
        CALL(cuModuleLoadData, &module, selftest_ptx);
    CUdeviceptr table;
    CALL(cuModuleGetGlobal, &table, nullptr, module, "table");
    CALL(cuMemcpyHtoD, table, TABLE, sizeof TABLE);
#define RUN(T, name, computed, counted)                                                            \
    test<T>(#name "_" #T, [](Births &born, T a, T b, T c, int i) { counted; });
    OPERATIONS(RUN, float)
    OPERATIONS(RUN, double)
    CALL(cuDevicePrimaryCtxRelease, device);
}
