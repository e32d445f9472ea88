#include "cpu/driver/modules.h"

#include "cpu/driver/library.h"
#include "cpu/driver/work/stream.h"
#include "cubin/fatbin.h"

#include <search.h>
#include <stdlib.h>

typedef struct {
    ImageSource source;
    CodeKind kind;
    Bytes code;
} Choice;

static CodeEntries entries_of(Job *job, ImageSource source)
{
    if (!source.size)
        return code_in_image(job, source.image);
    /* A file may be cut off, so only text is read without regard to its size. */
    Bytes file = {source.image, source.size};
    CodeEntries entries = code_in_file(job, file);
    if (!entries.count && !memchr(file.data, 0, file.size))
        *VEC_ADD(job, &entries) = (CodeEntry){CODE_PTX, .stored = file, .plain_size = file.size};
    return entries;
}

static void choose(Job *job, void *argument)
{
    Choice *choice = argument;
    CodeEntries entries = entries_of(job, choice->source);
    CodeTarget target = device_target();
    const CodeEntry *best = code_choose(&entries, target);
    const char *found = "";
    VEC_EACH (entry, &entries) {
        if (entry->kind != CODE_OTHER)
            found = job_format(job, "%.100s %s_%u", found,
                               entry->kind == CODE_PTX ? "compute" : "sm", entry->sm);
    }
    if (!best)
        fail(job, REASON_NO_CODE, "it has no cubin or PTX that runs on sm_%u%s%s", target.sm,
             *found ? ", only" : "", found);
    choice->kind = best->kind;
    choice->code = code_unpack(job, best);
}

static CUresult refuse(const Failure *failure)
{
    bool lacks_code = failure->reason == REASON_NO_CODE || failure->reason == REASON_ARCHITECTURE;
    if (lacks_code)
        tell_user("the CPU device cannot load a module: %s. Build with -arch=sm_%u",
                  failure->message, device_target().sm);
    else
        tell_user("the CPU device cannot load a module: %s", failure->message);
    return lacks_code                                ? CUDA_ERROR_NO_BINARY_FOR_GPU
           : failure->reason == REASON_OUT_OF_MEMORY ? CUDA_ERROR_OUT_OF_MEMORY
                                                     : CUDA_ERROR_INVALID_IMAGE;
}

CUresult image_link(Module **loaded, ImageSource source, const PtxOptions *options)
{
    Choice choice = {source};
    Job job = {0};
    Bytes compiled = {0};
    CUresult result = job_try(&job, choose, &choice) ? CUDA_SUCCESS : refuse(&job.failure);
    if (!result && choice.kind == CODE_PTX) {
        result = ptx_compile(choice.code, options, &compiled);
        choice.code = compiled;
    }
    if (!result && !(*loaded = module_load(choice.code, &job.failure)))
        result = refuse(&job.failure);
    free((void *)compiled.data);
    job_release(&job);
    return result;
}

CUmodule module_handle_new(Module *loaded, CUcontext context)
{
    CUmodule module = object_new(OBJECT_MODULE, sizeof *module);
    *module = (struct CUmod_st){module->object, context, context ? context->modules : NULL, loaded};
    if (context)
        context->modules = module;
    return module;
}

static CUresult load(CUmodule *handle, ImageSource source, PtxOptions options)
{
    VALID(handle && source.image);
    LOCKED;
    CUcontext context;
    TRY(context_usable(&context));
    Module *loaded = NULL;
    state_unlock();
    CUresult result = image_link(&loaded, source, &options);
    state_lock();
    TRY(result);
    if ((result = context_resolve(&context))) {
        module_unload(loaded);
        return result;
    }
    *handle = module_handle_new(loaded, context);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *names, void **values)
{
    return load(module, (ImageSource){image}, ptx_options(count, names, values));
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    VALID(path);
    Bytes file = read_whole_file(path);
    REQUIRE(file.data, CUDA_ERROR_FILE_NOT_FOUND);
    CUresult result =
        file.size ? load(module, (ImageSource){file.data, file.size}, ptx_options(0, NULL, NULL))
                  : CUDA_ERROR_INVALID_IMAGE;
    free((void *)file.data);
    return result;
}

static int by_code(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct CUfunc_st *)left)->code;
    uintptr_t b = (uintptr_t)((const struct CUfunc_st *)right)->code;
    return (a > b) - (a < b);
}

void module_handle_delete(CUmodule module)
{
    if (module->context) {
        CUmodule *link = &module->context->modules;
        while (*link != module)
            link = &(*link)->next;
        *link = module->next;
    }
    if (module->library)
        library_forget_module(module);
    for (CUfunction function = module->functions, next; function; function = next) {
        next = function->next;
        tdelete(function, &module->by_code, by_code);
        object_delete(&function->object);
    }
    module_unload(module->loaded);
    object_delete(&module->object);
}

void modules_destroy(CUcontext context)
{
    while (context->modules)
        module_handle_delete(context->modules);
}

CUresult cuModuleUnload(CUmodule module)
{
    LOCKED;
    REQUIRE(object_is(module, OBJECT_MODULE) && module->context->active, CUDA_ERROR_INVALID_HANDLE);
    REQUIRE(!module->library, CUDA_ERROR_NOT_PERMITTED);
    streams_drain(module->context);
    REQUIRE(object_is(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
    module_handle_delete(module);
    return CUDA_SUCCESS;
}

CUresult module_handle_function(CUfunction *function, CUmodule module, const char *name)
{
    const Function *code = module_function(module->loaded, name);
    REQUIRE(code, CUDA_ERROR_NOT_FOUND);
    CUfunction *known = tfind(&(struct CUfunc_st){.code = code}, &module->by_code, by_code);
    if (!known) {
        known = tsearch(function_handle_new(module, code), &module->by_code, by_code);
        REQUIRE(known, CUDA_ERROR_OUT_OF_MEMORY);
        if (module->library)
            library_settle_function(*known);
    }
    *function = *known;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    LOCKED;
    VALID(function && name);
    REQUIRE(object_is(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
    return module_handle_function(function, module, name);
}

CUresult cuModuleGetFunctionCount(unsigned *count, CUmodule module)
{
    LOCKED;
    REQUIRE(object_is(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
    return ANSWER(count, (unsigned)module_cubin(module->loaded)->kernels.count);
}

CUresult cuModuleEnumerateFunctions(CUfunction *functions, unsigned room, CUmodule module)
{
    LOCKED;
    VALID(functions);
    REQUIRE(object_is(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
    const Cubin *cubin = module_cubin(module->loaded);
    for (size_t i = 0; i < MIN(room, cubin->kernels.count); i++)
        TRY(module_handle_function(&functions[i], module,
                                   cubin->symbols.items[cubin->kernels.items[i]].name));
    return CUDA_SUCCESS;
}

/* Not CUDA's: the agent calls it. */
CUresult cuWarpsanSetOriginal(CUfunction twin, CUmodule original)
{
    LOCKED;
    REQUIRE(object_is(twin, OBJECT_FUNCTION) && object_is(original, OBJECT_MODULE),
            CUDA_ERROR_INVALID_HANDLE);
    ((Function *)twin->code)->original = module_function(original->loaded, twin->code->name);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    LOCKED;
    VALID(name);
    REQUIRE(object_is(module, OBJECT_MODULE), CUDA_ERROR_INVALID_HANDLE);
    size_t found_size = 0;
    uint64_t found = module_variable(module->loaded, name, &found_size);
    REQUIRE(found, CUDA_ERROR_NOT_FOUND);
    if (address)
        *address = found;
    if (size)
        *size = found_size;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode *mode)
{
    return ANSWER(mode, CU_MODULE_EAGER_LOADING);
}
