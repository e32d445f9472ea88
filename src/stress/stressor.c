#include "stress/stressor.h"

#include "base/bundle.h"

#include "base/job.h"

#include <pthread.h>

enum {
    MAX_BLOCKS = 64,
    COMPANY_BOUTS = 64, /* for so many bouts after a change of stream, another is expected */
    PATCH_BYTES = MAX_PATCH_WORDS * sizeof(uint32_t),
    /* Room for all patches from any first word. */
    PATCHED_WORDS = 2 * STRESS_PATCHES * MAX_PATCH_WORDS
};

BUNDLED_KERNELS(stress);
/* The usual PTX is for GPUs that have no dependent launches. */
BUNDLED_PTX(stress90, "90.ptx");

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
        TRY(cuModuleLoadData, &module,
            stressor->has_dependent_launches ? stress90_ptx : stress_ptx);
    for (size_t i = 0; i < COUNT(names); i++) {
        TRY(cuModuleGetFunction, functions[i], module, names[i]);
        TRY(cuFuncLoad, *functions[i]);
    }
    return CUDA_SUCCESS;
}

CUresult stressor_open(Stressor *stressor, CUdevice device)
{
    int multiprocessors = 0, cache_size = 0, major = 0;
    TRY(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    TRY(cuDeviceGetAttribute, &cache_size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device);
    TRY(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    stressor->has_dependent_launches = major >= 9;
    stressor->blocks = (unsigned)MIN(MAX_BLOCKS, multiprocessors / 2);
    stressor->words = stressor->kind == STRESS_CACHE
                          ? MAX((uint32_t)cache_size / sizeof(uint32_t), PATCHED_WORDS)
                          : PATCHED_WORDS;
    size_t size = sizeof(BoutBoard) + PATCH_BYTES + stressor->words * sizeof(uint32_t);
    TRY(cuStreamCreate, &stressor->stream, CU_STREAM_NON_BLOCKING);
    TRY(cuEventCreate, &stressor->is_next, CU_EVENT_DISABLE_TIMING);
    TRY(cuMemAlloc, &stressor->board, size);
    TRY(cuMemsetD8Async, stressor->board, 0, size, stressor->stream);
    TRY(cuStreamSynchronize, stressor->stream);
    stressor->scratchpad = align_up(stressor->board + sizeof(BoutBoard), PATCH_BYTES);
    return load_kernels(stressor);
}

static CUresult launch_beside_work(const Stressor *stressor, CUfunction kernel, CUstream stream,
                                   bool is_dependent, Bout *bout)
{
    CUlaunchAttribute dependent = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                   .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {
        1, 1, 1, 1, 1, 1, 0, stream, &dependent, is_dependent && stressor->has_dependent_launches};
    return stressor->calls.cuLaunchKernelEx(&config, kernel, (void *[]){bout}, NULL);
}

static CUresult hold_stress_for(const Stressor *stressor, CUstream stream)
{
    TRY(cuEventRecord, stressor->is_next, stream);
    return stressor->calls.cuStreamWaitEvent(stressor->stream, stressor->is_next, 0);
}

/* An event would part a dependent launch from the kernel before it. Its stress follows that one's.
 */
static CUresult launch_stress(const Stressor *stressor, StressedWork work, unsigned blocks,
                              Bout *bout)
{
    CUresult held = work.is_dependent ? CUDA_SUCCESS : hold_stress_for(stressor, work.stream);
    return held ? held
                : stressor->calls.cuLaunchKernel(stressor->stress, blocks, 1, 1, STRESS_THREADS, 1,
                                                 1, 0, stressor->stream, (void *[]){bout}, NULL);
}

static bool has_company(Stressor *stressor, CUstream stream)
{
    uintptr_t identity = stream == CU_STREAM_PER_THREAD ? pthread_self() : (uintptr_t)stream;
    if (stressor->bouts > 1 && identity != stressor->last_stream)
        stressor->company_until = stressor->bouts + COMPANY_BOUTS;
    stressor->last_stream = identity;
    return stressor->bouts < stressor->company_until;
}

CUresult stressor_begin(Stressor *stressor, StressedWork work, Bout *bout)
{
    const StressPattern *pattern = &stressor->pattern;
    unsigned blocks = MIN(stressor->blocks, work.room);
    uint32_t number = ++stressor->bouts, patch_words = MIN(pattern->patch_words, MAX_PATCH_WORDS);
    *bout = (Bout){
        .scratchpad = stressor->scratchpad + stressor->first_word * sizeof(uint32_t),
        .board = stressor->board,
        .totals = stressor->totals,
        .inner_mark = stressor->inner_mark,
        .number = number,
        .seed = work.seed,
        .kind = blocks ? stressor->kind : STRESS_NONE,
        .words =
            stressor->kind == STRESS_CACHE ? stressor->words : STRESS_PATCHES * MAX(patch_words, 1),
        .patch_words = patch_words,
        .spread = MAX(pattern->spread, 1),
        .loads = pattern_mask(pattern, 'l'),
        .stores = pattern_mask(pattern, 's'),
        .has_company = has_company(stressor, work.stream),
    };
    CUresult stressed =
        bout->kind == STRESS_NONE ? CUDA_SUCCESS : launch_stress(stressor, work, blocks, bout);
    CUresult entered =
        launch_beside_work(stressor, stressor->enter, work.stream, work.is_dependent, bout);
    return stressed ? stressed : entered;
}

/* The next launch may be a dependent one. Work that left no room keeps later stress away too. */
CUresult stressor_end(const Stressor *stressor, CUstream stream, Bout *bout)
{
    CUresult left = launch_beside_work(stressor, stressor->leave, stream, true, bout);
    return left || bout->kind == stressor->kind ? left : hold_stress_for(stressor, stream);
}
