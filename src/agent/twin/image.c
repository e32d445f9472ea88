#include "agent/twin/image.h"

#include "agent/context.h"
#include "agent/handles.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "agent/twin/ptx.h"
#include "base/tree.h"
#include "cubin/addresses.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

struct Image {
    Job job; /* its failure, once set, is the image's */
    pthread_mutex_t lock;
    const void *handle;
    const void *replaced; /* the first load, without a table of addresses, until it is unloaded */
    CUcontext context;    /* of a module; a library has none */
    CodeEntries entries;
    JitOptions options;
    unsigned sm;
    const Cubin *cubin;
    bool compiled;
    void *kernels; /* a tree of the names in their entries */
    LIST_ENTRY(Image) all;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Image) images;

static Image unseen = {
    .job.failure = {REASON_NO_CODE, "its module was loaded in a way that the agent did not see"},
    .lock = PTHREAD_MUTEX_INITIALIZER,
};

static HandleKey key_of(const void *handle)
{
    return (HandleKey){HANDLE_IMAGE, handle, NULL};
}

Image *image_of(const void *handle)
{
    Image *image = handle_find(key_of(handle));
    return image ? image : &unseen;
}

/* From entries to a cubin */

static const CodeEntry *entry_for(const CodeEntries *entries, unsigned sm)
{
    return code_choose(entries, (CodeTarget){sm, driver.runs_any_cubin && driver.runs_any_cubin()});
}

static const Cubin *read_cubin(Job *job, const Image *image, const CodeEntry *entry, Bytes code,
                               unsigned sm)
{
    return cubin_read(
        job, entry->kind == CODE_PTX ? ptx_compile(job, entry, code, &image->options, sm) : code);
}

static void unpack(Job *job, void *argument)
{
    Image *image = argument;
    const CodeEntry *best = entry_for(&image->entries, image->sm);
    if (!best)
        fail(job, REASON_NO_CODE, "its image has no cubin or PTX for sm_%u", image->sm);
    image->compiled = best->kind == CODE_PTX;
    image->cubin = read_cubin(job, image, best, code_unpack(job, best), image->sm);
}

/* Code without scoreboards on a pipe that this GPU queues cannot run there as it stands. */
static void require_same_timing(Job *job, unsigned built_for, unsigned sm)
{
    arch_require(job, built_for, "the code is for");
    if (!driver.runs_any_cubin && arch_describe(sm)->latencies->queued_pipes & 1 << PIPE_DOUBLE &
                                      ~arch_describe(built_for)->latencies->queued_pipes)
        fail(job, REASON_ARCHITECTURE,
             "the driver translates code for sm_%u to run on sm_%u; build it for sm_%u", built_for,
             sm, sm);
}

static void require_trust(Job *job, unsigned sm)
{
    arch_require(job, sm, "the GPU is");
    const Settings *settings = session_settings();
    if (!arch_describe(sm)->was_tried && !settings->trusts_every_gpu &&
        !settings->passed_selftest[sm % MAX_SM])
        fail(job, REASON_SELFTEST,
             "sm_%u was never tried on hardware, and this GPU has not passed the selftest", sm);
}

const Cubin *image_cubin(Job *job, Image *image, unsigned sm)
{
    require_trust(job, sm);
    pthread_mutex_lock(&image->lock);
    if (!image->cubin && !image->job.failure.reason) {
        image->sm = sm;
        job_try(&image->job, unpack, image);
    }
    Failure failure = image->job.failure;
    pthread_mutex_unlock(&image->lock);
    if (!image->cubin)
        fail_with(job, &failure);
    if (image->sm != sm && (image->compiled || entry_for(&image->entries, sm) !=
                                                   entry_for(&image->entries, image->sm)))
        fail(job, REASON_ARCHITECTURE, "its library runs other code on an sm_%u GPU", image->sm);
    require_same_timing(job, image->cubin->sm, sm);
    return image->cubin;
}

bool image_is_compiled(const Image *image)
{
    return image->compiled;
}

typedef struct {
    Image *image;
    const char *name;
    KernelEntry *entry;
} KernelSearch;

static int by_name(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void find_kernel_entry(Job *job, void *argument)
{
    KernelSearch *search = argument;
    char *const *known = tfind(search->name, &search->image->kernels, by_name);
    if (known) {
        search->entry = (KernelEntry *)(*known - offsetof(KernelEntry, name));
        return;
    }
    size_t size = strlen(search->name) + 1;
    KernelEntry *entry = session_append(job, sizeof *entry + size);
    entry->process = session_id(session_process());
    memcpy(entry->name, search->name, size);
    log_publish(&entry->entry, ENTRY_KERNEL);
    if (tsearch(entry->name, &search->image->kernels, by_name))
        search->entry = entry;
}

KernelEntry *image_kernel_entry(Image *image, const char *name)
{
    KernelSearch search = {image, name, NULL};
    pthread_mutex_lock(&image->lock);
    Failure before = image->job.failure;
    job_try(&image->job, find_kernel_entry, &search);
    image->job.failure = before;
    pthread_mutex_unlock(&image->lock);
    return search.entry;
}

/* Loading */

/* With a 0 after it, as PTX needs. */
static const void *read_file(Job *job, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    void *mapping = file < 0 || fstat(file, &status)
                        ? MAP_FAILED
                        : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (mapping == MAP_FAILED)
        fail(job, REASON_NO_CODE, "%.160s cannot be read again", path);
    void *copy =
        memcpy(job_alloc(job, (size_t)status.st_size + 1, 1), mapping, (size_t)status.st_size);
    munmap(mapping, (size_t)status.st_size);
    return copy;
}

/* Marks the entries that some GPU of this machine runs, or all if the driver does not list them. */
static bool *find_wanted(Job *job, const CodeEntries *entries)
{
    bool *wanted = NEW(job, bool, entries->count + 1);
    int count = 0;
    if (driver.cuDeviceGetCount(&count))
        memset(wanted, true, entries->count);
    for (CUdevice device = 0; device < count; device++) {
        const CodeEntry *entry = entry_for(entries, device_sm(device));
        wanted[entry ? (size_t)(entry - entries->items) : entries->count] = true;
    }
    return wanted;
}

static void keep_code(Job *job, void *argument)
{
    const Load *load = argument;
    Image *image = load->image;
    CodeEntries entries = code_in_image(job, load->path ? read_file(job, load->path) : load->code);
    const bool *wanted = find_wanted(job, &entries);
    VEC_EACH (entry, &entries) {
        if (!wanted[entry - entries.items])
            continue;
        if (!load->preserved && !load->path) {
            entry->stored.data = job_copy(job, entry->stored.data, entry->stored.size);
            entry->flags.data = job_copy(job, entry->flags.data, entry->flags.size);
        }
        *VEC_ADD(job, &image->entries) = *entry;
    }
    image->options = ptx_keep_options(load->option_count, load->option_names, load->option_values);
}

/* That of all the GPUs that will run the image, or 0. */
static unsigned only_architecture(const Load *load)
{
    CUdevice device;
    int count = 0;
    if (!load->is_library)
        return driver.cuCtxGetDevice(&device) ? 0 : device_sm(device);
    driver.cuDeviceGetCount(&count);
    for (device = 1; device < count; device++)
        if (device_sm(device) != device_sm(0))
            return 0;
    return count ? device_sm(0) : 0;
}

typedef struct {
    const Load *load;
    Bytes cubin;
} Reload;

static void unload_replaced(Image *image)
{
    if (image->replaced && image->context)
        driver.cuModuleUnload((CUmodule)image->replaced);
    else if (image->replaced)
        driver.cuLibraryUnload((CUlibrary)image->replaced);
    image->replaced = NULL;
}

static void replace_handle(Job *job, void *argument)
{
    const Reload *reload = argument;
    const Load *load = reload->load;
    Image *image = load->image;
    Bytes bytes = {job_copy(job, reload->cubin.data, reload->cubin.size), reload->cubin.size};
    const Cubin *cubin = cubin_read(job, bytes);
    CUlibrary library = NULL;
    CUmodule module = NULL;
    if (load->is_library) {
        CHECK(job, cuLibraryLoadData, &library, bytes.data, NULL, NULL, 0, load->own_names,
              load->own_values, load->own_count);
    } else {
        CHECK(job, cuModuleLoadData, &module, bytes.data);
    }
    image->replaced = image->handle;
    /* Unloading would break any capture under way. */
    if (captures_hold_off())
        unload_replaced(image);
    captures_allow();
    image->handle = load->is_library ? (void *)library : (void *)module;
    image->cubin = cubin;
}

/* Twins need the addresses of the functions to which the program has pointers. An image with such
   functions is loaded once more, with a table of them, and the program gets that one. */
static void reload_with_addresses(Job *job, void *argument)
{
    const Load *load = argument;
    Image *image = load->image;
    unsigned sm = only_architecture(load);
    require_trust(job, sm);
    const CodeEntry *entry = entry_for(&image->entries, sm);
    Bytes code = entry ? code_unpack(job, entry) : (Bytes){0};
    if (!entry || (entry->kind == CODE_PTX && !code_is_for_debugging(code)))
        return;
    const Cubin *cubin = read_cubin(job, image, entry, code, sm);
    Indices nameless = cubin_nameless_symbols(job, cubin);
    if (!nameless.count)
        return;
    Reload reload = {load, cubin_with_addresses(job, cubin, &nameless)};
    Job lasting = {0};
    if (job_try(&lasting, replace_handle, &reload)) {
        image->sm = sm;
        job_adopt(&image->job, &lasting);
    }
    job_release(&lasting);
}

CUresult image_loaded(CUresult result, void *handle_address, Load load)
{
    if (result != CUDA_SUCCESS || !session_active())
        return result;
    Image *image = load.image = malloc(sizeof *image);
    if (!image)
        return result;
    *image = (Image){.lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(&image->handle, handle_address, sizeof image->handle);
    if (!load.is_library)
        driver.cuCtxGetCurrent(&image->context);
    Job scratch = {0};
    if (job_try(&image->job, keep_code, &load) && !session_observes())
        job_try(&scratch, reload_with_addresses, &load);
    job_release(&scratch);
    memcpy(handle_address, &image->handle, sizeof image->handle);
    pthread_mutex_lock(&list_lock);
    LIST_INSERT_HEAD(&images, image, all);
    pthread_mutex_unlock(&list_lock);
    handle_set(key_of(image->handle), image, image, NULL);
    return result;
}

void image_link_module(CUmodule module, CUlibrary library)
{
    Image *image = handle_find(key_of(library));
    CUcontext context = NULL;
    if (image && handle_find(key_of(module)) != image && !driver.cuCtxGetCurrent(&context))
        handle_set(key_of(module), image, image, context);
}

/* Unloading */

static void take_locked(Image *image)
{
    LIST_REMOVE(image, all);
    handles_forget_owner(image);
}

Image *image_take(const void *handle)
{
    Image *image = handle_find(key_of(handle));
    if (!image || image->handle != handle || !session_active())
        return NULL;
    pthread_mutex_lock(&list_lock);
    take_locked(image);
    pthread_mutex_unlock(&list_lock);
    unload_replaced(image);
    return image;
}

Image *image_take_of_context(CUcontext context)
{
    pthread_mutex_lock(&list_lock);
    Image *image = LIST_FIRST(&images);
    while (image && image->context != context)
        image = LIST_NEXT(image, all);
    if (image)
        take_locked(image);
    pthread_mutex_unlock(&list_lock);
    return image;
}

void image_free(Image *image)
{
    tree_release(image->kernels);
    job_release(&image->job);
    free(image);
}
