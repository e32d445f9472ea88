#include "stress/stressor.h"

#include "base/bundle.h"

#include "base/job.h"

enum {
    MAX_BLOCKS = 64,
    PATCH_BYTES = MAX_PATCH_WORDS * sizeof(uint32_t),
    /* Room for all patches from any first word. */
    PATCHED_WORDS = 2 * STRESS_PATCHES * MAX_PATCH_WORDS
};

BUNDLED_KERNELS(stress);

#define TRY(call, ...)                                                                             \
    do {                                                                                           \
        CUresult result = stressor->calls.call(__VA_ARGS__);                                       \
        if (result)                                                                                \
            return result;                                                                         \
    } while (0)

/* Loading a kernel at its first launch would wait for the stress. */
static CUresult load_kernels(Stressor *stressor)
{
    static const char *const names[] = {"stress", "enter", "leave"};
    CUfunction *functions[] = {&stressor->stress, &stressor->enter, &stressor->leave};
    CUmodule module;
    if (stressor->calls.cuModuleLoadData(&module, stress_cubin))
        TRY(cuModuleLoadData, &module, stress_ptx);
    for (size_t i = 0; i < COUNT(names); i++) {
        TRY(cuModuleGetFunction, functions[i], module, names[i]);
        TRY(cuFuncLoad, *functions[i]);
    }
    return CUDA_SUCCESS;
}

CUresult stressor_open(Stressor *stressor, CUdevice device)
{
    int multiprocessors = 0, cache_size = 0;
    TRY(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    TRY(cuDeviceGetAttribute, &cache_size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
    stressor->blocks = (unsigned)MIN(MAX_BLOCKS, multiprocessors / 2);
    stressor->words = stressor->kind == STRESS_CACHE
                          ? MAX((uint32_t)cache_size / sizeof(uint32_t), PATCHED_WORDS)
                          : PATCHED_WORDS;
    size_t slots_size = STRESS_SLOTS * sizeof(BoutSlot);
    size_t size = slots_size + PATCH_BYTES + stressor->words * sizeof(uint32_t);
    TRY(cuStreamCreate, &stressor->stream, CU_STREAM_NON_BLOCKING);
    TRY(cuEventCreate, &stressor->is_next, CU_EVENT_DISABLE_TIMING);
    TRY(cuMemAlloc, &stressor->slots, size);
    TRY(cuMemsetD8Async, stressor->slots, 0, size, stressor->stream);
    TRY(cuStreamSynchronize, stressor->stream);
    stressor->scratchpad = align_up(stressor->slots + slots_size, PATCH_BYTES);
    return load_kernels(stressor);
}

static uint32_t mask_of(const StressPattern *pattern, char access)
{
    uint32_t mask = 0;
    for (unsigned i = 0; i < MAX_SEQUENCE && pattern->sequence[i]; i++)
        mask |= (uint32_t)(pattern->sequence[i] == access) << i;
    return mask;
}

static CUresult launch(const Stressor *stressor, CUfunction kernel, unsigned blocks,
                       unsigned threads, CUstream stream, Bout *bout)
{
    return stressor->calls.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream,
                                          (void *[]){bout}, NULL);
}

CUresult stressor_begin(Stressor *stressor, CUstream stream, unsigned room, uint32_t seed,
                        Bout *bout)
{
    const StressPattern *pattern = &stressor->pattern;
    unsigned blocks = MIN(stressor->blocks, room);
    uint32_t number = ++stressor->bouts, patch_words = MIN(pattern->patch_words, MAX_PATCH_WORDS);
    *bout = (Bout){
        .scratchpad = stressor->scratchpad + stressor->first_word * sizeof(uint32_t),
        .slot = stressor->slots + number % STRESS_SLOTS * sizeof(BoutSlot),
        .totals = stressor->totals,
        .number = number,
        .seed = seed,
        .kind = blocks ? stressor->kind : STRESS_NONE,
        .words =
            stressor->kind == STRESS_CACHE ? stressor->words : STRESS_PATCHES * MAX(patch_words, 1),
        .patch_words = patch_words,
        .spread = MAX(pattern->spread, 1),
        .loads = mask_of(pattern, 'l'),
        .stores = mask_of(pattern, 's'),
    };
    CUresult launched = CUDA_SUCCESS;
    if (bout->kind != STRESS_NONE) {
        TRY(cuEventRecord, stressor->is_next, stream);
        TRY(cuStreamWaitEvent, stressor->stream, stressor->is_next, 0);
        launched =
            launch(stressor, stressor->stress, blocks, STRESS_THREADS, stressor->stream, bout);
    }
    return launched ? launched : launch(stressor, stressor->enter, 1, 1, stream, bout);
}

CUresult stressor_end(const Stressor *stressor, CUstream stream, Bout *bout)
{
    return launch(stressor, stressor->leave, 1, 1, stream, bout);
}
