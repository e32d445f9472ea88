#include "cudart/registry.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

typedef enum {
    SYMBOL_KERNEL,
    SYMBOL_VARIABLE,
    SYMBOL_MANAGED /* `host` is a pointer, which must be set to the variable's address */
} SymbolKind;

typedef struct Symbol {
    const void *host;
    const char *name;
    SymbolKind kind;
    struct Image *image;
    CUcontext context; /* where `function` is valid */
    CUfunction function;
    struct Symbol *next;
} Symbol;

typedef struct Load {
    CUcontext context;
    CUmodule module;
    struct Load *next;
} Load;

typedef struct Image {
    void *wrapper;
    Symbol *symbols;
    Load *loads;
    struct Image *next;
} Image;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Image *images;
static void *symbols_by_host;

static void *must_exist(void *allocation)
{
    if (!allocation) {
        fputs("warpsan: out of memory while registering the program's kernels\n", stderr);
        abort();
    }
    return allocation;
}

static int compare_hosts(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Symbol *)left)->host;
    uintptr_t b = (uintptr_t)((const Symbol *)right)->host;
    return (a > b) - (a < b);
}

static Symbol *symbol_at(const void *host)
{
    Symbol **found = tfind(&(Symbol){.host = host}, &symbols_by_host, compare_hosts);
    return found ? *found : NULL;
}

static Symbol *symbol_of_function(const void *function)
{
    for (Image *image = images; image && function; image = image->next)
        for (Symbol *symbol = image->symbols; symbol; symbol = symbol->next)
            if (symbol->function == function)
                return symbol;
    return NULL;
}

static void add_symbol(void **handle, const void *host, const char *name, SymbolKind kind)
{
    Image *image = (Image *)handle;
    Symbol *symbol = must_exist(malloc(sizeof *symbol));
    pthread_mutex_lock(&lock);
    *symbol = (Symbol){host, name, kind, image, .next = image->symbols};
    image->symbols = symbol;
    must_exist(tsearch(symbol, &symbols_by_host, compare_hosts));
    pthread_mutex_unlock(&lock);
}

static cudaError_t module_of(Image *image, CUmodule *module)
{
    CUcontext context = NULL;
    TRY(DRIVER(cuCtxGetCurrent, &context));
    for (const Load *load = image->loads; load; load = load->next) {
        if (load->context == context) {
            *module = load->module;
            return cudaSuccess;
        }
    }
    TRY(DRIVER(cuModuleLoadData, module, image->wrapper));
    Load *load = must_exist(malloc(sizeof *load));
    *load = (Load){context, *module, image->loads};
    image->loads = load;
    for (const Symbol *symbol = image->symbols; symbol; symbol = symbol->next)
        if (symbol->kind == SYMBOL_MANAGED)
            TRY(DRIVER(cuModuleGetGlobal, (CUdeviceptr *)symbol->host, &(size_t){0}, *module,
                       symbol->name));
    return cudaSuccess;
}

static cudaError_t resolve_kernel(Symbol *symbol, CUfunction *function)
{
    REQUIRE(symbol && symbol->kind == SYMBOL_KERNEL, cudaErrorInvalidDeviceFunction);
    CUcontext context = NULL;
    TRY(DRIVER(cuCtxGetCurrent, &context));
    if (symbol->context != context) {
        CUmodule module = NULL;
        TRY(module_of(symbol->image, &module));
        REQUIRE(!DRIVER(cuModuleGetFunction, &symbol->function, module, symbol->name),
                cudaErrorInvalidDeviceFunction);
        symbol->context = context;
    }
    *function = symbol->function;
    return cudaSuccess;
}

cudaError_t find_kernel(const void *host, CUfunction *function)
{
    TRY(enter_context());
    pthread_mutex_lock(&lock);
    Symbol *symbol = symbol_at(host) ?: symbol_of_function(host);
    /* Wherever a kernel is named, so may be a library's. */
    bool is_of_library = !symbol && !cuKernelGetFunction(function, (CUkernel)host);
    cudaError_t error = is_of_library ? cudaSuccess : resolve_kernel(symbol, function);
    pthread_mutex_unlock(&lock);
    return error;
}

const void *kernel_host_address(CUfunction function)
{
    pthread_mutex_lock(&lock);
    const Symbol *symbol = symbol_of_function(function);
    const void *host = symbol ? symbol->host : function;
    pthread_mutex_unlock(&lock);
    return host;
}

/* Host code names a managed variable by the address that it has on the device. */
static Symbol *managed_symbol_at(const void *address)
{
    for (Image *image = images; image && address; image = image->next)
        for (Symbol *symbol = image->symbols; symbol; symbol = symbol->next)
            if (symbol->kind == SYMBOL_MANAGED && *(void *const *)symbol->host == address)
                return symbol;
    return NULL;
}

static cudaError_t resolve_variable(const Symbol *symbol, void **address, size_t *size)
{
    REQUIRE(symbol && symbol->kind != SYMBOL_KERNEL, cudaErrorInvalidSymbol);
    CUmodule module = NULL;
    CUdeviceptr found = 0;
    TRY(module_of(symbol->image, &module));
    REQUIRE(!DRIVER(cuModuleGetGlobal, &found, size, module, symbol->name), cudaErrorInvalidSymbol);
    *address = (void *)found;
    return cudaSuccess;
}

cudaError_t find_variable(const void *host, void **address, size_t *size)
{
    TRY(enter_context());
    pthread_mutex_lock(&lock);
    cudaError_t error = resolve_variable(symbol_at(host) ?: managed_symbol_at(host), address, size);
    pthread_mutex_unlock(&lock);
    return error;
}

void forget_modules(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (Image *image = images; image; image = image->next) {
        for (Load **link = &image->loads, *load; (load = *link);) {
            if (load->context == context) {
                *link = load->next;
                free(load);
            } else {
                link = &load->next;
            }
        }
        for (Symbol *symbol = image->symbols; symbol; symbol = symbol->next)
            symbol->context = NULL;
    }
    pthread_mutex_unlock(&lock);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): nvcc's generated code calls these names. It passes the
   three that register symbols more arguments, which say nothing that the image does not. */

void **__cudaRegisterFatBinary(void *wrapper)
{
    Image *image = must_exist(malloc(sizeof *image));
    pthread_mutex_lock(&lock);
    *image = (Image){wrapper, .next = images};
    images = image;
    pthread_mutex_unlock(&lock);
    return (void **)image;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

void __cudaRegisterFunction(void **handle, const char *host, char *device, const char *name)
{
    (void)device;
    add_symbol(handle, host, name, SYMBOL_KERNEL);
}

void __cudaRegisterVar(void **handle, char *host, char *device, const char *name)
{
    (void)device;
    add_symbol(handle, host, name, SYMBOL_VARIABLE);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *device, const char *name)
{
    (void)device;
    add_symbol(handle, pointer, name, SYMBOL_MANAGED);
}

/* Called before the host first touches a managed variable. */
char __cudaInitModule(void **handle)
{
    if (enter_context())
        return 0;
    CUmodule module = NULL;
    pthread_mutex_lock(&lock);
    cudaError_t error = module_of((Image *)handle, &module);
    pthread_mutex_unlock(&lock);
    return (char)!error;
}

/* The modules stay loaded: unloading would wait for kernels, which an exiting program may have left
   running for ever. */
void __cudaUnregisterFatBinary(void **handle)
{
    Image *image = (Image *)handle;
    pthread_mutex_lock(&lock);
    Image **link = &images;
    while (*link != image)
        link = &(*link)->next;
    *link = image->next;
    for (Symbol *symbol; (symbol = image->symbols); free(symbol)) {
        image->symbols = symbol->next;
        if (symbol_at(symbol->host) == symbol)
            tdelete(symbol, &symbols_by_host, compare_hosts);
    }
    for (Load *load; (load = image->loads); free(load))
        image->loads = load->next;
    pthread_mutex_unlock(&lock);
    free(image);
}

/* NOLINTEND(bugprone-reserved-identifier) */
