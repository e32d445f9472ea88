/* Calls that only the driver API has. Each scenario checks its own results.
   Usage: driver-calls CUBIN SCENARIO */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, __LINE__)
#define OK(call) EXPECT((call) == CUDA_SUCCESS)
#define FAILS(call, error) EXPECT((call) == CUDA_ERROR_##error)

#define SHARED_LIMIT CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES

enum {
    LARGE_SHARED = 100 << 10
};

static const size_t piece = 2 << 20;
static const CUmemAllocationProp on_device = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = {CU_MEM_LOCATION_TYPE_DEVICE}};
static const char *cubin;

static void expect(int holds, int line)
{
    if (holds)
        return;
    fprintf(stderr, "driver_calls.c:%d: failed\n", line);
    exit(90);
}

static CUcontext new_context(void)
{
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    return context;
}

static CUkernel load_kernel(CUlibrary *library, const char *name)
{
    CUkernel kernel;
    OK(cuLibraryLoadFromFile(library, cubin, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, *library, name));
    return kernel;
}

static CUresult launch(void *kernel, unsigned shared, void **arguments)
{
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, shared, NULL, arguments, NULL);
}

static int word_at(CUdeviceptr address)
{
    int word = 0;
    OK(cuMemcpyDtoH(&word, address, sizeof word));
    return word;
}

static int calls_in(CUlibrary library)
{
    CUdeviceptr address;
    OK(cuLibraryGetGlobal(&address, NULL, library, "calls"));
    return word_at(address);
}

static void library_in_two_contexts(void)
{
    CUlibrary library, owner;
    CUkernel kernel = load_kernel(&library, "count");
    CUfunction function;
    CUmodule module;
    FAILS(cuKernelGetFunction(&function, kernel), INVALID_CONTEXT);
    CUcontext first = new_context();
    OK(launch(kernel, 0, NULL));
    OK(launch(kernel, 0, NULL));
    CUcontext second = new_context();
    OK(launch(kernel, 0, NULL));
    EXPECT(calls_in(library) == 1);
    OK(cuCtxDestroy(second));
    OK(cuCtxSetCurrent(first));
    EXPECT(calls_in(library) == 2);

    OK(cuKernelGetLibrary(&owner, kernel));
    EXPECT(owner == library);
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuLibraryGetModule(&module, library));
    FAILS(cuModuleUnload(module), NOT_PERMITTED);
    OK(launch(kernel, 0, NULL));
    OK(cuLibraryUnload(library));
    FAILS(cuKernelGetLibrary(&owner, kernel), INVALID_HANDLE);
    FAILS(cuFuncLoad(function), INVALID_HANDLE);
    OK(cuCtxSynchronize());
}

static void library_contents(void)
{
    CUlibrary library;
    CUkernel kernel = load_kernel(&library, "store"), kernels[3] = {0};
    unsigned count = 0;
    OK(cuLibraryGetKernelCount(&count, library));
    OK(cuLibraryEnumerateKernels(kernels, 3, library));
    EXPECT(count == 2 && (kernels[0] == kernel) != (kernels[1] == kernel) && !kernels[2]);
    FAILS(cuLibraryGetKernel(kernels, library, "absent"), NOT_FOUND);
    const char *name = NULL;
    size_t offset = 0, size = 0;
    OK(cuKernelGetName(&name, kernel));
    OK(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    EXPECT(!strcmp(name, "store") && offset == 8 && size == 4);

    new_context();
    CUmodule module;
    CUfunction function, functions[2];
    OK(cuLibraryGetModule(&module, library));
    OK(cuModuleGetFunctionCount(&count, module));
    OK(cuModuleEnumerateFunctions(functions, 2, module));
    OK(cuKernelGetFunction(&function, kernel));
    EXPECT(count == 2 && (functions[0] == function || functions[1] == function));

    CUdeviceptr word;
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec exec;
    OK(cuMemAlloc(&word, sizeof(int)));
    CUDA_KERNEL_NODE_PARAMS params = {
        NULL, 1, 1, 1, 1, 1, 1, 0, (void *[]){&word, &(int){5}}, .kern = kernel};
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&node, graph, NULL, 0, &params));
    OK(cuGraphInstantiate(&exec, graph, 0));
    OK(cuGraphLaunch(exec, NULL));
    EXPECT(word_at(word) == 5);
    FAILS(cuLibraryLoadFromFile(&library, "absent", NULL, NULL, 0, NULL, NULL, 0), FILE_NOT_FOUND);
}

static void kernel_attributes(void)
{
    CUlibrary library;
    CUkernel kernel = load_kernel(&library, "count");
    CUfunction function;
    int value = 0, grid = 0;
    OK(cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, kernel, 0));
    EXPECT(value == 3 * sizeof(int));
    OK(cuKernelSetAttribute(SHARED_LIMIT, LARGE_SHARED, kernel, 0));
    new_context();
    OK(launch(kernel, LARGE_SHARED, NULL));
    OK(cuKernelSetAttribute(SHARED_LIMIT, LARGE_SHARED + 16, kernel, 0));
    OK(launch(kernel, LARGE_SHARED + 16, NULL));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&value, (CUfunction)kernel, 32, LARGE_SHARED));
    EXPECT(value == 2);
    OK(cuOccupancyMaxPotentialBlockSize(&grid, &value, (CUfunction)kernel, NULL, 0, 0));
    EXPECT(value == 1024);

    /* The function's own setting wins over a later one of its kernel. */
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuFuncSetAttribute(function, SHARED_LIMIT, 64));
    OK(cuKernelSetAttribute(SHARED_LIMIT, LARGE_SHARED, kernel, 0));
    OK(cuFuncGetAttribute(&value, SHARED_LIMIT, function));
    EXPECT(value == 64);
    OK(cuKernelGetAttribute(&value, SHARED_LIMIT, kernel, 0));
    EXPECT(value == LARGE_SHARED);
    OK(cuCtxSynchronize());
}

static CUresult set_access(CUdeviceptr address, size_t size, CUmemAccess_flags flags)
{
    return cuMemSetAccess(address, size, &(CUmemAccessDesc){on_device.location, flags}, 1);
}

static CUresult store_at(CUdeviceptr address, int value)
{
    CUlibrary library;
    OK(launch(load_kernel(&library, "store"), 0, (void *[]){&address, &value}));
    return cuCtxSynchronize();
}

/* Three pieces, of which the first two show the same memory. */
static CUdeviceptr map_twice(void)
{
    CUdeviceptr base;
    CUmemGenericAllocationHandle handle;
    OK(cuMemAddressReserve(&base, 3 * piece, 0, 0, 0));
    OK(cuMemCreate(&handle, piece, &on_device, 0));
    OK(cuMemMap(base, piece, 0, handle, 0));
    OK(cuMemMap(base + piece, piece, 0, handle, 0));
    FAILS(cuMemMap(base, piece, 0, handle, 0), INVALID_VALUE);
    FAILS(cuMemMap(base + 3 * piece, piece, 0, handle, 0), INVALID_VALUE);
    OK(cuMemRelease(handle));
    FAILS(cuMemRelease(handle), INVALID_VALUE);
    return base;
}

static void mappings(void)
{
    size_t granularity = 0, before = 0, after = 0;
    new_context();
    OK(cuMemGetAllocationGranularity(&granularity, &on_device, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    EXPECT(granularity == piece);
    CUdeviceptr base = map_twice();
    FAILS(cuMemsetD32(base, 0, 1), INVALID_VALUE);
    FAILS(set_access(base, 3 * piece, CU_MEM_ACCESS_FLAGS_PROT_READWRITE), INVALID_VALUE);
    OK(set_access(base, 2 * piece, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    OK(store_at(base, 7));
    EXPECT(word_at(base + piece) == 7);

    int words[2] = {1, 2};
    OK(cuMemcpyHtoD(base + piece - 4, words, sizeof words));
    EXPECT(word_at(base) == 2);
    FAILS(cuMemcpyHtoD(base + 2 * piece - 4, words, sizeof words), INVALID_VALUE);
    FAILS(cuMemcpy(base + 2 * piece, base, 4), INVALID_VALUE);

    unsigned long long flags = 0;
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties;
    OK(cuMemGetAccess(&flags, &on_device.location, base));
    OK(cuMemRetainAllocationHandle(&handle, (void *)(base + 4)));
    OK(cuMemGetAllocationPropertiesFromHandle(&properties, handle));
    EXPECT(flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE && properties.type == on_device.type);
    FAILS(cuMemFree(base), INVALID_VALUE);
    FAILS(cuMemUnmap(base, piece / 2), INVALID_VALUE);
    FAILS(cuMemAddressFree(base, 3 * piece), INVALID_VALUE);
    OK(cuMemUnmap(base, 2 * piece));

    OK(cuMemMap(base + 2 * piece, piece, 0, handle, 0));
    OK(set_access(base + 2 * piece, piece, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    EXPECT(word_at(base + 2 * piece) == 2);
    OK(cuMemGetInfo(&before, NULL));
    OK(cuMemUnmap(base + 2 * piece, piece));
    OK(cuMemRelease(handle));
    OK(cuMemGetInfo(&after, NULL));
    EXPECT(after - before == piece);
    OK(cuMemAddressFree(base, 3 * piece));
}

static void without_access(void)
{
    new_context();
    FAILS(store_at(map_twice(), 1), ILLEGAL_ADDRESS);
}

static void after_unmapping(void)
{
    new_context();
    CUdeviceptr base = map_twice();
    OK(set_access(base, 2 * piece, CU_MEM_ACCESS_FLAGS_PROT_READWRITE));
    OK(cuMemUnmap(base, piece));
    OK(store_at(base + piece, 1));
    FAILS(store_at(base, 1), ILLEGAL_ADDRESS);
}

static void *entry_point(const char *name, int version)
{
    void *function = NULL;
    OK(cuGetProcAddress(name, &function, version, 0, NULL));
    return function;
}

static void versions(void)
{
    CUcontext context = new_context(), found = NULL;
    CUgreenCtx green = (CUgreenCtx)context;
    CUdevice device = 1;
    CUdeviceptr word;
    OK(cuMemAlloc(&word, sizeof(int)));
    OK(store_at(word, 1));
    OK(((__typeof__(&cuStreamGetCtx_v2))entry_point("cuStreamGetCtx", 12050))(NULL, &found,
                                                                              &green));
    EXPECT(found == context && !green);
    EXPECT(entry_point("cuStreamGetCtx", 12040) == (void *)cuStreamGetCtx);
    EXPECT(entry_point("cuCtxSynchronize", 12090) == (void *)cuCtxSynchronize);
    OK(cuCtxPopCurrent(NULL));
    OK(((__typeof__(&cuCtxSynchronize_v2))entry_point("cuCtxSynchronize", 13000))(context));
    OK(((__typeof__(&cuCtxGetDevice_v2))entry_point("cuCtxGetDevice", 13000))(&device, context));
    EXPECT(device == 0);
}

static void lacking_call(void)
{
    void *function = NULL;
    FAILS(cuGetProcAddress("cuNoSuchCall", &function, CUDA_VERSION, 0, NULL), NOT_FOUND);
    entry_point("cuDevResourceGenerateDesc", CUDA_VERSION);
    function = entry_point("cuGraphicsUnregisterResource", CUDA_VERSION);
    FAILS(((__typeof__(&cuGraphicsUnregisterResource))function)(NULL), NOT_SUPPORTED);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"library_in_two_contexts", library_in_two_contexts},
        {"library_contents", library_contents},
        {"kernel_attributes", kernel_attributes},
        {"mappings", mappings},
        {"without_access", without_access},
        {"after_unmapping", after_unmapping},
        {"versions", versions},
        {"lacking_call", lacking_call},
    };
    EXPECT(argc == 3);
    cubin = argv[1];
    OK(cuInit(0));
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (!strcmp(argv[2], scenarios[i].name)) {
            scenarios[i].run();
            return 0;
        }
    }
    return 91;
}
