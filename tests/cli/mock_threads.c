/* A program of several threads for the mock driver. Usage: mock-threads IMAGE SCENARIO
   Whatever they share, they share as CUDA allows. */
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum {
    THREADS = 4,
    ROUNDS = 3
};

#define OK(call)                                                                                   \
    do {                                                                                           \
        if (call) {                                                                                \
            fprintf(stderr, "%s failed\n", #call);                                                 \
            _exit(90);                                                                             \
        }                                                                                          \
    } while (0)

static char image[1 << 20];
static pthread_barrier_t start, end;
static CUmodule shared_module;

static CUmodule load(void)
{
    CUmodule module;
    OK(cuModuleLoadData(&module, image));
    return module;
}

static void launch(CUDA_KERNEL_NODE_PARAMS *params)
{
    OK(cuLaunchKernel(params->func, 1, 1, 1, params->blockDimX, 1, 1, 0, NULL, params->kernelParams,
                      NULL));
}

static void replay(const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUgraph graph;
    CUgraphExec exec;
    CUgraphNode node;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, params));
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphExecKernelNodeSetParams(exec, node, params));
    OK(cuGraphExecUpdate(exec, graph, &(CUgraphExecUpdateResultInfo){0}));
    OK(cuGraphLaunch(exec, NULL));
    OK(cuGraphDestroyNode(node));
    OK(cuGraphDestroy(graph));
    OK(cuGraphExecDestroy(exec));
}

/* Four launches. */
static void work(CUmodule module)
{
    CUdeviceptr memory;
    float factor = 2;
    CUDA_KERNEL_NODE_PARAMS params = {NULL, 1, 1, 1,
                                      1024, 1, 1, .kernelParams = (void *[]){&memory, &factor}};
    OK(cuMemAlloc(&memory, 4096));
    OK(cuModuleGetFunction(&params.func, module, "first"));
    launch(&params);
    OK(cuFuncSetAttribute(params.func, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 0));
    launch(&params);
    replay(&params);
}

static void one_module(void)
{
    work(shared_module);
}

static void own_modules(void)
{
    CUmodule module = load();
    work(module);
    OK(cuModuleUnload(module));
}

static void own_contexts(void)
{
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    work(load());
    OK(cuCtxDestroy(context));
}

static void attached(void)
{
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cuCtxAttach(&context, 0));
    CUmodule module = load();
    OK(cuCtxDetach(context));
    work(module);
    OK(cuCtxDetach(context));
}

static void primary(void)
{
    CUcontext context;
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    work(load());
    OK(cuDevicePrimaryCtxRelease(0));
}

static void green(void)
{
    CUgreenCtx part;
    CUcontext context;
    OK(cuGreenCtxCreate(&part, NULL, 0, 0));
    OK(cuCtxFromGreenCtx(&context, part));
    OK(cuCtxSetCurrent(context));
    work(shared_module);
    OK(cuGreenCtxDestroy(part));
}

static void *unload(void *library)
{
    OK(cuLibraryUnload(library));
    return NULL;
}

/* A library is unloaded while a context in which it ran ends. */
static void libraries(void)
{
    CUcontext context;
    CUlibrary library;
    CUmodule module;
    pthread_t other;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetModule(&module, library));
    work(module);
    OK(pthread_create(&other, NULL, unload, library));
    OK(cuCtxDestroy(context));
    OK(pthread_join(other, NULL));
}

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

/* It never returns: libunwind cleans up after a thread later than ThreadSanitizer does. */
static void *repeat(void *scenario)
{
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS; round++)
        ((const Scenario *)scenario)->run();
    pthread_barrier_wait(&end);
    pause();
    return NULL;
}

int main(int argc, char **argv)
{
    static Scenario scenarios[] = {{"one_module", one_module},     {"own_modules", own_modules},
                                   {"own_contexts", own_contexts}, {"attached", attached},
                                   {"primary", primary},           {"green", green},
                                   {"libraries", libraries},       {NULL}};
    Scenario *scenario = scenarios;
    while (argc == 3 && scenario->name && strcmp(scenario->name, argv[2]) != 0)
        scenario++;
    FILE *file = argc == 3 && scenario->name ? fopen(argv[1], "rbe") : NULL;
    OK(!file || !fread(image, 1, sizeof image, file) || fclose(file));
    CUlibrary library;
    OK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetModule(&shared_module, library));
    OK(pthread_barrier_init(&start, NULL, THREADS));
    OK(pthread_barrier_init(&end, NULL, THREADS + 1));
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&(pthread_t){0}, NULL, repeat, scenario));
    pthread_barrier_wait(&end);
    return 0;
}
