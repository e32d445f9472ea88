/* The CPU device's speed on one core, for the kernels of kernels.cu on a few blocks each.
   Usage: bench-cpu kernels.cubin */
#include "cpu/executor.h"
#include "cpu/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    ELEMENTS = 1 << 22,
    LARGEST_CUBIN = 1 << 20
};

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    static _Alignas(256) float arrays[3][ELEMENTS];
    static uint8_t image[LARGEST_CUBIN];
    static const struct {
        const char *name;
        uint32_t blocks;
    } kernels[] = {{"saxpy", 8192}, {"stencil", 8192}, {"scholes", 4096},
                   {"nbody", 8},    {"gemm", 8},       {"branchy", 2048}};
    FILE *file = argc == 2 ? fopen(argv[1], "rbe") : NULL;
    Failure failure = {.message = "cannot read the cubin"};
    Module *module =
        file ? module_load((Bytes){image, fread(image, 1, sizeof image, file)}, &failure) : NULL;
    if (!module) {
        fprintf(stderr, "bench-cpu: %s\n", failure.message);
        return 2;
    }
    for (size_t i = 0; i < ELEMENTS; i++) {
        arrays[1][i] = (float)drand48() * 0.98F + 0.01F;
        arrays[2][i] = (float)drand48() * 0.98F + 0.01F;
    }
    memory_add((Region){(uint64_t)arrays, sizeof arrays});
    setenv(SEED_VARIABLE, "1", 1);
    const uint64_t parameters[] = {(uint64_t)arrays[0], (uint64_t)arrays[1], (uint64_t)arrays[2],
                                   ELEMENTS};
    for (size_t i = 0; i < COUNT(kernels); i++) {
        _Atomic uint64_t executed = 0;
        Grid grid = {module_function(module, kernels[i].name),
                     {kernels[i].blocks, 1, 1},
                     {256, 1, 1},
                     .parameters = {(const uint8_t *)parameters, sizeof parameters},
                     .executed = &executed};
        double start = seconds();
        if (!grid.function || execute_grid(&grid))
            return 1;
        printf("%-8s %5.0f million thread-instructions a second\n", kernels[i].name,
               (double)executed / (seconds() - start) / 1e6);
    }
    module_unload(module);
    return fclose(file);
}
