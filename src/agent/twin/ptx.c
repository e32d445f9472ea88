#include "agent/twin/ptx.h"

#include "agent/twin/cache.h"

#include <dlfcn.h>
#include <pthread.h>

static const struct {
    CUjit_option name;
    const char *flag; /* which the value follows */
} numeric_options[] = {{CU_JIT_MAX_REGISTERS, "--maxrregcount"},
                       {CU_JIT_OPTIMIZATION_LEVEL, "--opt-level"},
                       {CU_JIT_MIN_CTA_PER_SM, "--minnctapersm"},
                       {CU_JIT_MAX_THREADS_PER_BLOCK, "--maxntid"}};

static const char *numeric_flag(CUjit_option name)
{
    for (size_t i = 0; i < COUNT(numeric_options); i++)
        if (numeric_options[i].name == name)
            return numeric_options[i].flag;
    return NULL;
}

JitOptions ptx_keep_options(unsigned count, const CUjit_option *names, void *const *values)
{
    JitOptions kept = {0};
    for (unsigned i = 0; values && i < count && kept.count < MAX_JIT_OPTIONS - 1; i++) {
        CUjit_option name = names[i];
        if (numeric_flag(name) || name == CU_JIT_TARGET || name == CU_JIT_GENERATE_DEBUG_INFO ||
            name == CU_JIT_CACHE_MODE || name == CU_JIT_OVERRIDE_DIRECTIVE_VALUES) {
            kept.names[kept.count] = name;
            kept.values[kept.count++] = values[i];
        }
    }
    return kept;
}

/* The driver's own compiler, through its public interface. It compiles a whole program, as the
   driver does, so its code, its constants and its pointers to functions are the original's. */

static struct {
    int (*create)(void **handle, size_t size, const char *ptx);
    int (*compile)(void *handle, int count, const char *const *flags);
    int (*get_size)(void *handle, size_t *size);
    int (*get)(void *handle, void *cubin);
    int (*destroy)(void **handle);
    int (*get_version)(unsigned *major, unsigned *minor);
} compiler;

static void open_compiler(void)
{
    bool is_cpu_device = driver.runs_any_cubin;
    void *library = is_cpu_device ? NULL : dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY);
    if (library) {
        compiler.create = dlsym(library, "nvPTXCompilerCreate");
        compiler.compile = dlsym(library, "nvPTXCompilerCompile");
        compiler.get_size = dlsym(library, "nvPTXCompilerGetCompiledProgramSize");
        compiler.get = dlsym(library, "nvPTXCompilerGetCompiledProgram");
        compiler.destroy = dlsym(library, "nvPTXCompilerDestroy");
        compiler.get_version = dlsym(library, "nvPTXCompilerGetVersion");
    }
    dlerror(); /* the program must not find ours */
}

typedef VEC(const char *) Flags;

static const char *flag_for(Job *job, CUjit_option name, unsigned value)
{
    if (numeric_flag(name))
        return job_format(job, "%s=%u", numeric_flag(name), value);
    if (name == CU_JIT_CACHE_MODE && value)
        return value == CU_JIT_CACHE_OPTION_CG ? "--def-load-cache=cg" : "--def-load-cache=ca";
    if (name == CU_JIT_OVERRIDE_DIRECTIVE_VALUES && value)
        return "--override-directive-values";
    return name == CU_JIT_GENERATE_DEBUG_INFO && value ? "--device-debug" : NULL;
}

static Flags flags_for(Job *job, const CodeEntry *entry, Bytes ptx, const JitOptions *options,
                       unsigned sm)
{
    Flags flags = {0};
    bool is_specific = code_targets(ptx, job_format(job, "sm_%ua", sm));
    *VEC_ADD(job, &flags) = job_format(job, "--gpu-name=sm_%u%s", sm, is_specific ? "a" : "");
    char *own = job_format(job, "%.*s", (int)entry->flags.size,
                           entry->flags.size ? (const char *)entry->flags.data : "");
    for (const char *flag; (flag = strtok_r(own, " ", &own));)
        *VEC_ADD(job, &flags) = flag;
    for (unsigned i = 0; i < options->count; i++) {
        const char *flag = flag_for(job, options->names[i], (uintptr_t)options->values[i]);
        if (flag)
            *VEC_ADD(job, &flags) = flag;
    }
    if (!code_is_for_debugging(ptx))
        *VEC_ADD(job, &flags) = "--generate-line-info";
    return flags;
}

/* Empty if it cannot. */
static Bytes compile_whole(Job *job, const char *text, const Flags *flags)
{
    unsigned version[2];
    void *handle;
    if (!compiler.compile || compiler.get_version(&version[0], &version[1]))
        return (Bytes){0};
    Buffer key = {0};
    buffer_append(job, &key, version, sizeof version);
    VEC_EACH (flag, flags)
        buffer_append(job, &key, *flag, strlen(*flag) + 1);
    buffer_append(job, &key, text, strlen(text) + 1);
    Bytes cubin = cache_find(job, buffer_bytes(&key));
    if (cubin.size || compiler.create(&handle, strlen(text), text))
        return cubin;
    size_t size = 0;
    if (!compiler.compile(handle, (int)flags->count, flags->items) &&
        !compiler.get_size(handle, &size)) {
        void *data = job_alloc(job, size, 1);
        cubin = (Bytes){data, compiler.get(handle, data) ? 0 : size};
    }
    compiler.destroy(&handle);
    if (cubin.size)
        cache_keep(job, buffer_bytes(&key), cubin);
    return cubin;
}

/* NVIDIA's linker compiles functions separately, and may move constants. A kernel to which that
   matters then fails to bind. It needs a current context. */
static Bytes compile_by_linker(Job *job, char *text, JitOptions options)
{
    options.names[options.count] = CU_JIT_GENERATE_LINE_INFO;
    options.values[options.count++] = (void *)1;
    CUlinkState link;
    void *cubin = NULL;
    size_t size = 0;
    CHECK(job, cuLinkCreate, options.count, options.names, options.values, &link);
    CUresult result =
        driver.cuLinkAddData(link, CU_JIT_INPUT_PTX, text, strlen(text) + 1, "", 0, NULL, NULL);
    if (!result)
        result = driver.cuLinkComplete(link, &cubin, &size);
    Bytes copy = {result ? NULL : job_copy(job, cubin, size), size};
    driver.cuLinkDestroy(link);
    driver_check(job, result, "compiling its PTX");
    return copy;
}

Bytes ptx_compile(Job *job, const CodeEntry *entry, Bytes ptx, const JitOptions *options,
                  unsigned sm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_compiler);
    char *text = memcpy(job_alloc(job, ptx.size + 1, 1), ptx.data, ptx.size);
    Flags flags = flags_for(job, entry, ptx, options, sm);
    Bytes cubin = compile_whole(job, text, &flags);
    return cubin.size ? cubin : compile_by_linker(job, text, *options);
}
