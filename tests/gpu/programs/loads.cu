// How code can reach the driver. In each scenario one thread takes the root of -1.
#include "scenario.cuh"

#include <cuda.h>
#include <nvrtc.h>
#include <string>
#include <unistd.h>

const char *const HELPER = R"(
__constant__ float shift[2] = {0, 1};
__device__ __noinline__ float root(float x) { return sqrtf(x - shift[1]) / 3; }
)";
const char *const DECLARATION = "__device__ float root(float x);";
const char *const KERNEL = R"(
__device__ int launches;
extern "C" __global__ void roots(char unused, float *x) {
    x[threadIdx.x] = root(threadIdx.x) + launches;
    __syncthreads();
    if (!threadIdx.x) launches++;
})";

enum Form {
    PTX,
    CUBIN,
    RELOCATABLE_PTX
};

std::string compile(const std::string &source, Form form)
{
    const char *options[] = {form == CUBIN ? "-arch=sm_90" : "-arch=compute_80", "-rdc=true"};
    nvrtcProgram program;
    size_t size;
    OK(nvrtcCreateProgram(&program, source.c_str(), "roots.cu", 0, nullptr, nullptr));
    OK(nvrtcCompileProgram(program, form == RELOCATABLE_PTX ? 2 : 1, options));
    OK((form == CUBIN ? nvrtcGetCUBINSize : nvrtcGetPTXSize)(program, &size));
    std::string code(size, 0);
    OK((form == CUBIN ? nvrtcGetCUBIN : nvrtcGetPTX)(program, code.data()));
    return code;
}

std::string whole(Form form)
{
    return compile(std::string(HELPER) + KERNEL, form);
}

CUcontext new_context()
{
    CUcontext context;
    OK(cuInit(0));
    OK(cuCtxCreate(&context, nullptr, 0, 0));
    return context;
}

void launch(CUfunction function, bool packed = false)
{
    struct {
        char unused;
        CUdeviceptr x;
    } arguments = {};
    size_t size = sizeof arguments;
    void *pointers[] = {&arguments.unused, &arguments.x};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    float x[32];
    OK(cuMemAlloc(&arguments.x, sizeof x));
    OK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, packed ? nullptr : pointers,
                      packed ? extra : nullptr));
    OK(cuMemcpyDtoH(x, arguments.x, sizeof x));
    print_checksum(x, sizeof x);
}

void run_module(CUmodule module, bool packed = false)
{
    CUfunction function;
    CUdeviceptr address;
    int launches;
    OK(cuModuleGetFunction(&function, module, "roots"));
    launch(function, packed);
    OK(cuModuleGetGlobal(&address, nullptr, module, "launches"));
    OK(cuMemcpyDtoH(&launches, address, sizeof launches));
    printf("launches %d\n", launches);
}

// The image is gone before the first launch.
CUmodule load(std::string image)
{
    CUmodule module;
    OK(cuModuleLoadData(&module, image.data()));
    image.assign(image.size(), 'x');
    return module;
}

void cubin()
{
    new_context();
    run_module(load(whole(CUBIN)), true);
}

void ptx()
{
    new_context();
    CUmodule module;
    CUjit_option option = CU_JIT_MAX_REGISTERS;
    void *value = (void *)32;
    OK(cuModuleLoadDataEx(&module, whole(PTX).data(), 1, &option, &value));
    run_module(module);
}

void file()
{
    new_context();
    char path[] = "/tmp/roots-XXXXXX";
    std::string code = whole(CUBIN);
    OK(write(mkstemp(path), code.data(), code.size()) < 0);
    CUmodule module;
    OK(cuModuleLoad(&module, path));
    unlink(path);
    run_module(module);
}

void linked()
{
    new_context();
    CUlinkState link;
    OK(cuLinkCreate(0, nullptr, nullptr, &link));
    for (std::string source : {std::string(HELPER), std::string(DECLARATION) + KERNEL}) {
        std::string code = compile(source, RELOCATABLE_PTX);
        OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, code.data(), code.size(), "", 0, nullptr,
                         nullptr));
    }
    void *image;
    size_t size;
    OK(cuLinkComplete(link, &image, &size));
    run_module(load(std::string((char *)image, size)));
}

CUkernel library_kernel(CUlibrary *library)
{
    CUkernel kernel;
    OK(cuLibraryLoadData(library, whole(CUBIN).data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    OK(cuLibraryGetKernel(&kernel, *library, "roots"));
    return kernel;
}

// Three launches: as a kernel, as its function, and from its module.
void library()
{
    new_context();
    CUlibrary loaded;
    CUfunction function;
    CUmodule module;
    CUkernel kernel = library_kernel(&loaded);
    launch((CUfunction)kernel);
    OK(cuKernelGetFunction(&function, kernel));
    launch(function);
    OK(cuLibraryGetModule(&module, loaded));
    run_module(module);
    OK(cuLibraryUnload(loaded));
}

// Four launches of one library's kernel, each context with variables of its own.
void contexts()
{
    CUcontext both[] = {new_context(), new_context()};
    CUlibrary loaded;
    CUkernel kernel = library_kernel(&loaded);
    for (int round = 0; round < 4; round++) {
        OK(cuCtxSetCurrent(both[round % 2]));
        launch((CUfunction)kernel);
    }
    OK(cuCtxDestroy(both[0]));
}

// Three launches. The driver hands out the same handles again.
void reloaded()
{
    new_context();
    for (int round = 0; round < 3; round++) {
        CUmodule module = load(whole(round % 2 ? PTX : CUBIN));
        run_module(module);
        OK(cuModuleUnload(module));
    }
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv,
                        {SCENARIO(cubin), SCENARIO(ptx), SCENARIO(file), SCENARIO(linked),
                         SCENARIO(library), SCENARIO(contexts), SCENARIO(reloaded)});
}
