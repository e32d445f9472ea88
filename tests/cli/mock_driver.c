/* Enough of a driver to take the agent through loading and launching without a GPU. It runs no
   code: it prints what is launched, and a kernel that has the probes' parameter records one Inf at
   its first site. MOCK_SM sets the architecture, and MOCK_REFUSE makes twins fail to load.
   MOCK_REFUSE_ATTRIBUTES and MOCK_HIDE_STREAMS make those calls fail.
   With MOCK_NEEDS_FENCE, such as GPU, a launch prints "stale" unless a fence of at least that scope
   follows the kernel's first store. It also stands in for NVML. */
#include "cubin/fatbin.h"
#include "cubin/kernel.h"
#include "mock_contexts.h"
#include "record/record.h"
#include "stress/parameters.h"
#include "tools/fp/fp.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The signatures are the driver's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct CUmod_st {
    Job job;
    const Cubin *cubin;
    Life life;
};

struct CUfunc_st {
    CUmodule module;
    const Kernel *kernel;
    CUfunc_cache preference;
};

static Job memories[64];

/* Each thread has its own, and none is given back. */
static Job *own_memory(void)
{
    static _Atomic size_t taken;
    static _Thread_local Job *own;
    return own ? own : (own = &memories[taken++]);
}

/* For calls of which the agent needs only success. */
__attribute__((used)) static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

#define QUOTED(name) #name
/* clang-format off */
#define SUCCEEDING_CALLS(X)                                                                        \
    X(cuInit) X(cuCtxRecordEvent) X(cuEventCreate) X(cuEventQuery) X(cuFuncLoad)                   \
    X(cuFuncSetAttribute) X(cuGetErrorName) X(cuGraphChildGraphNodeGetGraph)                       \
    X(cuGraphKernelNodeGetAttribute) X(cuGraphMemcpyNodeGetParams) X(cuGraphMemsetNodeGetParams)   \
    X(cuGraphUpload) X(cuKernelGetFunction) X(cuLaunchCooperativeKernel) X(cuLinkAddData)          \
    X(cuLinkComplete) X(cuLinkCreate) X(cuLinkDestroy) X(cuMemHostRegister) X(cuMemcpyDtoDAsync)   \
    X(cuMemsetD8Async) X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamWriteValue64)            \
    X(cuStreamGetCaptureInfo) X(cuThreadExchangeStreamCaptureMode) X(cuLaunchHostFunc)             \
    X(cuMemGetAddressRange) X(cuPointerGetAttributes) X(cuGraphMemAllocNodeGetParams)              \
    X(cuGraphMemFreeNodeGetParams) X(cuEventRecord) X(cuStreamWaitEvent) X(nvmlInit_v2)            \
    X(nvmlDeviceGetHandleByPciBusId_v2) X(cuMemcpyAtoD) X(cuMemBatchDecompressAsync)               \
    X(cuStreamWriteValue32) X(cuStreamBatchMemOp) X(cuMemAllocManaged) X(cuMemAdvise)              \
    X(cuMemcpyWithAttributesAsync) X(cuKernelGetName) X(cuMemcpyHtoDAsync) X(cuMemHostUnregister)
/* clang-format on */
#define X(name)                                                                                    \
    __asm__(".globl " QUOTED(name) "\n.type " QUOTED(name) ", @function\n.set " QUOTED(            \
        name) ", succeed");
SUCCEEDING_CALLS(X)
#undef X

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    Dl_info self;
    dladdr(&memories, &self);
    *pfn = dlsym(dlopen(self.dli_fname, RTLD_LAZY), symbol);
    return CUDA_SUCCESS;
}

/* MOCK_VERSION makes it an older driver. */
CUresult cuDriverGetVersion(int *driverVersion)
{
    const char *chosen = getenv("MOCK_VERSION");
    *driverVersion = chosen ? (int)strtol(chosen, NULL, 10) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = 0;
    return ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 1;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    const char *chosen = getenv("MOCK_SM");
    int sm = chosen ? (int)strtol(chosen, NULL, 10) : 90;
    *pi = attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? sm / 10
          : attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? sm % 10
                                                                   : 132;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    *captureStatus = CU_STREAM_CAPTURE_STATUS_NONE;
    return getenv("MOCK_HIDE_STREAMS") ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

CUresult cuKernelGetLibrary(CUlibrary *pLib, CUkernel kernel)
{
    return CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    *dptr = (CUdeviceptr)job_alloc(own_memory(), bytesize, 1);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    *pdptr = (CUdeviceptr)p;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    memcpy(dstHost, (void *)srcDevice, ByteCount);
    return CUDA_SUCCESS;
}

static bool is_twin(const Cubin *cubin)
{
    return cubin->kernels.count == 1;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    Job *job = &(*module = NEW(own_memory(), struct CUmod_st, 1))->job;
    (*module)->life = life_of_current();
    Bytes code = code_unpack(job, code_in_image(job, image).items);
    (*module)->cubin = cubin_read(job, (Bytes){job_copy(job, code.data, code.size), code.size});
    return is_twin((*module)->cubin) && getenv("MOCK_REFUSE") ? CUDA_ERROR_INVALID_IMAGE
                                                              : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    job_release(&hmod->job);
    return CUDA_SUCCESS;
}

/* A library is a module that belongs to no context. */
CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions,
                           CUlibraryOption *libraryOptions, void **libraryOptionValues,
                           unsigned numLibraryOptions)
{
    CUmodule module;
    CUresult result = cuModuleLoadData(&module, code);
    module->life = (Life){0};
    *library = (CUlibrary)module;
    return result;
}

CUresult cuLibraryGetModule(CUmodule *pMod, CUlibrary library)
{
    *pMod = (CUmodule)library;
    return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return cuModuleUnload((CUmodule)library);
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    VEC_EACH (symbol, &hmod->cubin->symbols) {
        if (!strcmp(symbol->name, name))
            return cuMemAlloc(dptr, *bytes = symbol->header.st_size);
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    *hfunc = NEW(own_memory(), struct CUfunc_st, 1);
    **hfunc = (struct CUfunc_st){
        hmod, kernel_open(own_memory(), hmod->cubin, cubin_find_kernel(hmod->cubin, name))};
    return CUDA_SUCCESS;
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    *hmod = hfunc->module;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    *name = hfunc->module->cubin->symbols.items[hfunc->kernel->symbol].name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    if (paramIndex >= func->kernel->parameters.count)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = func->kernel->parameters.items[paramIndex].offset;
    *paramSize = func->kernel->parameters.items[paramIndex].size;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    *pi = attrib == CU_FUNC_ATTRIBUTE_NUM_REGS ? (int)hfunc->kernel->registers : 0;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    if (is_twin(hfunc->module->cubin) && getenv("MOCK_REFUSE_ATTRIBUTES"))
        return CUDA_ERROR_INVALID_VALUE;
    hfunc->preference = config;
    return CUDA_SUCCESS;
}

/* The first arithmetic overflows, the rest passes that on, and each store sees it. */
static void record_inf(const ProbeParameter *probe)
{
    DeviceWindow *window = (DeviceWindow *)probe->window;
    const LogHeader *log = (const LogHeader *)window;
    while (log->magic != LOG_MAGIC) /* both start on a page of one mapping */
        log = (const LogHeader *)((const uint8_t *)log - getpagesize());
    const SitesEntry *sites = log_entry(log, probe->sites, ENTRY_SITES, 0, &(size_t){0});
    _Atomic uint32_t *cursor = (_Atomic uint32_t *)probe->cursor;
    bool is_born = false;
    for (uint32_t site = 0; site < sites->count; site++) {
        FpOperation operation = (FpTag){sites->sites[site].tag}.operation;
        Event event = {site, FP_AT_BOUNDARY | CLASS_INF, .launch = probe->launch,
                       .sites = probe->sites};
        if (operation <= FP_FMA && !is_born) {
            event.outcomes = fp_birth(FP_BORN_INF);
            event.count_before = (uint32_t)__atomic_fetch_add(
                &((FpState *)(probe->state + FP_HISTOGRAM_OFFSET))[site].births[FP_BORN_INF], 1,
                __ATOMIC_RELAXED);
            memcpy(event.inputs, (const uint32_t[]){0x7f61b1e6, 0x40000000}, 2 * sizeof(uint32_t));
            is_born = true;
        } else if (operation < FP_SELECT) {
            event.outcomes = fp_any_operand(CLASS_INF, CLASS_INF);
        } else if (operation != FP_STORE) {
            continue;
        }
        event.outcomes |= FP_IS_FIRST;
        window->has_events = 1;
        event.sequence = ++*cursor;
        window->events[event.sequence - 1] = event;
    }
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    snprintf(name, (size_t)len, "NVIDIA H200");
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    *numBlocks = (int)arch_resident_blocks(func->kernel->registers, (unsigned)blockSize);
    return CUDA_SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules)
{
    static unsigned long long used;
    *millijoules = used += 2500;
    return 0;
}

/* The last kernel's. A launch takes 1 ms, and as much again for each. */
static _Thread_local unsigned fences;

static bool has_fence_after_store(const Kernel *kernel, const char *scope)
{
    static const char *const scopes[] = {"CTA", "GPU", "SYS"};
    Bytes text = kernel->parts.items[0].listing.text;
    bool is_fenced = false;
    Insn insn, before = {0};
    fences = 0;
    for (uint32_t at = 0, stores = 0; at < text.size; at += INSN_SIZE, before = insn) {
        insn_decode(kernel->arch, text.data + at, at, &insn);
        stores += insn.op == OP_STG;
        fences += insn.op == OP_MEMBAR;
        bool suffices = false;
        for (size_t i = 0; insn.op == OP_MEMBAR && i < COUNT(scopes); i++) {
            suffices |= !strcmp(scope, scopes[i]);
            is_fenced |=
                suffices && insn_has(&insn, scopes[i]) && before.op == OP_STG && stores == 1;
        }
    }
    return is_fenced;
}

/* False for a kernel that is not one of the stress's. */
static bool run_stress(CUfunction function, void **parameters)
{
    const char *name;
    cuFuncGetName(&name, function);
    if (strcmp(name, "leave") != 0)
        return !strcmp(name, "stress") || !strcmp(name, "enter");
    const Bout *bout = parameters[0];
    StressTotals *totals = (StressTotals *)bout->totals;
    totals->bouts++;
    totals->stressed_bouts += bout->kind != STRESS_NONE;
    totals->nanoseconds += 1000000ULL * (1 + fences);
    return true;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    const Kernel *kernel = f->kernel;
    if (life_is_over(f->module->life))
        return CUDA_ERROR_INVALID_HANDLE;
    if (!arch_resident_blocks(kernel->registers, blockDimX))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (run_stress(f, kernelParams))
        return CUDA_SUCCESS;
    const char *needed = getenv("MOCK_NEEDS_FENCE");
    if (needed && !has_fence_after_store(kernel, needed))
        puts("stale");
    size_t last = kernel->parameters.count - 1;
    printf("%s with %llx\n", is_twin(kernel->cubin) ? "twin" : "original",
           (unsigned long long)load_le(kernelParams ? kernelParams[0] : extra[1], 8));
    if (f->preference)
        printf("preferring %d\n", f->preference);
    fflush(stdout);
    if (kernelParams && kernel->parameters.items[last].size == sizeof(ProbeParameter))
        record_inf(kernelParams[last]);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    return run_stress(f, kernelParams) ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
/* NOLINTEND(misc-unused-parameters) */
