/* Runs a saved launch again. Under a tool, this is the program. */
#include "base/inert.h"
#include "cpu/executor.h"
#include "replay/blocks.h"
#include "replay/child.h"
#include "replay/compare.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    PORTABLE_CLUSTER = 8
};

static void choose_blocks(Job *job, const char *library, BlockRuns runs)
{
    void (*choose)(const uint64_t *, size_t) =
        dlsym(dlopen(library, RTLD_NOW), "cuWarpsanChooseBlocks");
    if (!choose)
        fail(job, REASON_INTERNAL, "only the CPU device can leave out blocks");
    choose(runs.items, runs.count / 2);
}

static CUresult launch(const Memory *memory, CUmodule module, const SavedLaunch *saved)
{
    Job *job = memory->job;
    const Driver *driver = memory->driver;
    const uint32_t *grid = saved->grid, *block = saved->block, *cluster = saved->cluster;
    CUfunction function = driver_function(job, driver, module, saved->symbol);
    CALL(job, driver, cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
         (int)saved->shared_size);
    if (cluster[0] * cluster[1] * cluster[2] > PORTABLE_CLUSTER)
        CALL(job, driver, cuFuncSetAttribute, function,
             CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config = {
        grid[0], grid[1],   grid[2], block[0], block[1], block[2], saved->shared_size,
        NULL,    attributes};
    if (cluster[0])
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (saved->is_cooperative)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    size_t size = saved->parameters.size;
    uint8_t *parameters = job_copy(job, saved->parameters.data, size);
    memory_move_pointers(memory, parameters, size, 0);
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, parameters, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CALL(job, driver, cuLaunchKernelEx, &config, function, NULL, size ? extra : NULL);
    return driver->cuCtxSynchronize();
}

static bool has_ended(const SavedLaunch *saved)
{
    VEC_EACH (buffer, &saved->buffers) {
        if (!buffer->after.size)
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    static Job job;
    if (argc != REPLAY_WORDS)
        fail(&job, REASON_INTERNAL, "this program is only for `warpsan replay`");
    SavedLaunch saved = saved_read(&job, argv[REPLAY_FOLDER]);
    /* A grid may be sized for its GPU, and wait for all of its blocks. */
    setenv(MULTIPROCESSORS_VARIABLE,
           job_format(&job, "%u", MIN(saved.multiprocessors, DEVICE_MAX_MULTIPROCESSORS)), false);
    const Driver *driver = driver_open(&job, argv[REPLAY_LIBRARY]);
    bool has_all_blocks = !*argv[REPLAY_BLOCKS];
    if (!has_all_blocks)
        choose_blocks(&job, argv[REPLAY_LIBRARY],
                      blocks_parse(&job, argv[REPLAY_BLOCKS], saved.grid));
    CUmodule module;
    CALL(&job, driver, cuModuleLoadData, &module, saved.code.data);
    Memory memory = memory_restore(&job, driver, module, &saved);
    if (saved.lacks_memory)
        complain("some of the memory that this launch may touch was not saved");
    if (memory.has_moved)
        complain(
            "the saved addresses are taken here, so buffers and the pointers to them were moved");
    const char *fault = NULL;
    CUresult ending = launch(&memory, module, &saved);
    driver->cuGetErrorName(ending, &fault);
    if (ending)
        complain("the launch failed with %s", fault ? fault : "an unknown error");
    if (ending || *argv[REPLAY_COMPARES] == '0')
        return ending ? EXIT_FAILURE : EXIT_SUCCESS;
    if (!has_ended(&saved))
        puts("the launch has ended here, and had not when it was saved");
    return has_ended(&saved) && compare_memory(&memory, &saved, !has_all_blocks) ? EXIT_SUCCESS
                                                                                 : EXIT_FAILURE;
}
