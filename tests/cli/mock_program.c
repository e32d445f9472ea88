/* A program for the mock driver. Usage: mock-program IMAGE STEP...
   A step is a kernel to launch with 1,024 threads, or one of the words below. */
#include <cuda.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char image[1 << 20];
static CUfunc_cache preference;

/* As the runtime does, it asks the driver for its functions. */
static CUresult launch(CUmodule module, const char *name, int packed)
{
    __typeof__(cuLaunchKernel) *call;
    CUfunction function;
    cuGetProcAddress("cuLaunchKernel", (void **)&call, CUDA_VERSION, 0, NULL);
    cuModuleGetFunction(&function, module, name);
    if (preference)
        cuFuncSetCacheConfig(function, preference);
    unsigned long long arguments[] = {0xabc, 2};
    size_t size = sizeof arguments[0];
    void *pointers[] = {&arguments[0], &arguments[1]};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    return call(function, 1, 1, 1, 1024, 1, 1, 0, NULL, packed ? NULL : pointers,
                packed ? extra : NULL);
}

static CUmodule load(const char *path)
{
    CUmodule module;
    FILE *file = fopen(path, "rbe");
    if (!file || !fread(image, 1, sizeof image, file) || fclose(file) ||
        cuModuleLoadData(&module, image))
        exit(90);
    memset(image, 0, sizeof image);
    return module;
}

int main(int argc, char **argv)
{
    CUmodule module = load(argv[1]);
    CUcontext context;
    cuCtxGetCurrent(&context);
    for (int i = 2; i < argc; i++) {
        if (!strcmp(argv[i], "abort")) {
            abort();
        } else if (!strcmp(argv[i], "kill")) {
            raise(SIGKILL);
        } else if (!strcmp(argv[i], "prefer")) {
            preference++;
        } else if (!strcmp(argv[i], "fork")) {
            if (!fork())
                exit(0);
            wait(NULL);
        } else if (!strcmp(argv[i], "unload") || !strcmp(argv[i], "destroy")) {
            *argv[i] == 'u' ? cuModuleUnload(module) : cuCtxDestroy(context);
            module = load(argv[1]);
        } else if (launch(module, strcmp(argv[i], "packed") ? argv[i] : "first",
                          !strcmp(argv[i], "packed"))) {
            return 91;
        }
    }
    return 0;
}
