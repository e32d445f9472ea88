#include "agent/context.h"

#include "agent/handles.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "base/clock.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MEMORY_STEP = 2 << 20
};
#define LAST_WAIT_SECONDS 2.0

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static Context *contexts;
static pthread_rwlock_t ending = PTHREAD_RWLOCK_INITIALIZER;

void contexts_hold(void)
{
    pthread_rwlock_rdlock(&ending);
}

void contexts_hold_alone(void)
{
    pthread_rwlock_wrlock(&ending);
}

void contexts_release(void)
{
    pthread_rwlock_unlock(&ending);
}

static HandleKey key_of(CUcontext handle)
{
    return (HandleKey){HANDLE_CONTEXT, handle, NULL};
}

static unsigned attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    driver.cuDeviceGetAttribute(&value, which, device);
    return (unsigned)value;
}

unsigned device_sm(CUdevice device)
{
    return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
           attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

static Context *create(CUcontext handle)
{
    CUdevice device;
    if (driver.cuCtxPushCurrent(handle))
        return NULL;
    CUresult result = driver.cuCtxGetDevice(&device);
    driver.cuCtxPopCurrent(&(CUcontext){0});
    size_t own_size = session_active() ? session_tool()->context_size : 0;
    Context *context = result ? NULL : calloc(1, sizeof *context + own_size);
    if (!context)
        return NULL;
    *context = (Context){
        .handle = handle,
        .device = device,
        .sm = device_sm(device),
        .multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .next = contexts,
    };
    /* Other threads can find it from here on. */
    if (handle_set(key_of(handle), context, handle, NULL))
        return contexts = context;
    free(context);
    return NULL;
}

Context *context_get(CUcontext handle)
{
    pthread_mutex_lock(&list_lock);
    Context *context = handle_find(key_of(handle));
    if (!context)
        context = create(handle);
    pthread_mutex_unlock(&list_lock);
    return context;
}

Context *context_current(void)
{
    CUcontext handle;
    return driver.cuCtxGetCurrent(&handle) || !handle ? NULL : context_get(handle);
}

Visit context_enter(Context *context)
{
    Visit visit = {context, CU_STREAM_CAPTURE_MODE_RELAXED};
    pthread_mutex_lock(&context->lock);
    driver.cuThreadExchangeStreamCaptureMode(&visit.mode);
    driver.cuCtxPushCurrent(context->handle);
    return visit;
}

void context_leave(Visit *visit)
{
    driver.cuCtxPopCurrent(&(CUcontext){0});
    driver.cuThreadExchangeStreamCaptureMode(&visit->mode);
    pthread_mutex_unlock(&visit->context->lock);
}

CUresult context_open_stream(Context *context)
{
    return context->stream ? CUDA_SUCCESS
                           : driver.cuStreamCreate(&context->stream, CU_STREAM_NON_BLOCKING);
}

CUdeviceptr context_allocate(Job *job, Context *context, size_t size)
{
    Reserve *reserve = context->reserves;
    if (!reserve || size > reserve->size - reserve->used) {
        Reserve fresh = {.size = align_up(size, MEMORY_STEP), .next = reserve};
        CHECK(job, cuMemAlloc, &fresh.address, fresh.size);
        CHECK(job, cuMemsetD8Async, fresh.address, 0, fresh.size, context->stream);
        CHECK(job, cuStreamSynchronize, context->stream);
        if (!(reserve = malloc(sizeof *reserve)))
            fail(job, REASON_OUT_OF_MEMORY, "out of memory");
        *reserve = fresh;
        context->reserves = reserve;
    }
    reserve->used += align_up(size, 16);
    return reserve->address + reserve->used - align_up(size, 16);
}

CUresult context_wait(Context *context, double seconds)
{
    if (!context->idle)
        return CUDA_SUCCESS;
    if (context->was_busy && driver.cuEventQuery(context->idle) == CUDA_ERROR_NOT_READY)
        return CUDA_ERROR_NOT_READY;
    /* Asking would break any capture under way. */
    bool may_ask = captures_hold_off();
    CUresult result =
        may_ask ? driver.cuCtxRecordEvent(context->handle, context->idle) : CUDA_SUCCESS;
    captures_allow();
    for (double deadline = clock_seconds() + seconds; may_ask && !result; usleep(50)) {
        CUresult state = driver.cuEventQuery(context->idle);
        if (state != CUDA_ERROR_NOT_READY || clock_seconds() > deadline) {
            result = state;
            break;
        }
    }
    context->was_busy = result == CUDA_ERROR_NOT_READY;
    return result;
}

static bool has_counts(const Context *context)
{
    return context->window->has_events || session_settings()->counts;
}

/* A copy that has become too small is left empty. */
static bool make_room_for_copy(const Context *context, Reserve *reserve, size_t size)
{
    if (size <= reserve->copy_room)
        return true;
    size_t room = MAX(size, 2 * reserve->copy_room);
    StateEntry *copy = (StateEntry *)log_append(session_log(), sizeof *copy + room);
    if (!copy)
        return false;
    copy->context = session_id(context->entry);
    copy->address = reserve->address + reserve->own;
    log_publish(&copy->entry, ENTRY_STATE);
    if (reserve->copy)
        reserve->copy->size = 0;
    reserve->copy = copy;
    reserve->copy_room = room;
    return true;
}

/* Counters live on the device, so that a flood of events costs no traffic to the host. */
bool context_copy_counts(Context *context, bool even_without_events)
{
    if (!context || !context->entry || !session_active() ||
        context->entry->counts == COUNTS_EXACT || !(even_without_events || has_counts(context)))
        return false;
    Visit visit = context_enter(context);
    CUresult waited = context_wait(context, LAST_WAIT_SECONDS), copied = CUDA_SUCCESS;
    bool has_room = true;
    for (Reserve *each = context->reserves; has_counts(context) && !copied && has_room && each;
         each = each->next) {
        size_t size = each->used - each->own;
        has_room = make_room_for_copy(context, each, size);
        if (!size || !has_room)
            continue;
        copied =
            driver.cuMemcpyDtoHAsync(each->copy->bytes, each->copy->address, size, context->stream);
        each->copy->size = copied ? each->copy->size : size;
    }
    if (!copied)
        copied = driver.cuStreamSynchronize(context->stream);
    CountState state = waited == CUDA_ERROR_NOT_READY ? COUNTS_BUSY
                       : waited || copied             ? COUNTS_FAULTED
                                                      : COUNTS_EXACT;
    atomic_store(&context->entry->counts,
                 copied == CUDA_ERROR_DEINITIALIZED || !has_room ? COUNTS_STALE : state);
    context_leave(&visit);
    return true;
}

void *context_pause(Context *context)
{
    bool is_wanted = context && session_has_begun() && session_tool()->pause_context;
    return is_wanted ? session_tool()->pause_context(context) : NULL;
}

void context_resume(void *paused, bool goes_on)
{
    if (paused)
        session_tool()->resume_context(paused, goes_on);
}

/* The rest of the list changes only when a context ends. */
Context *contexts_first(void)
{
    pthread_mutex_lock(&list_lock);
    Context *first = contexts;
    pthread_mutex_unlock(&list_lock);
    return first;
}

static void copy_all_counts(void)
{
    if (!session_active())
        return;
    contexts_hold();
    for (Context *context = contexts_first(); context; context = context->next) {
        context_copy_counts(context, true);
        context_resume(context_pause(context), false);
    }
    contexts_release();
}

/* Handlers run in reverse, so this one comes before those with which the runtime shuts down. */
static void copy_counts_at_exit(void)
{
    atexit(copy_all_counts);
}

static CUdeviceptr allocate_own(Job *job, Context *context, size_t size)
{
    CUdeviceptr address = context_allocate(job, context, size);
    context->reserves->own = context->reserves->used;
    return address;
}

static void open_window(Job *job, Context *context)
{
    if (!context->window_entry)
        context->window_entry = session_append(job, sizeof(WindowEntry));
    DeviceWindow *window = &context->window_entry->window;
    if (!context->window)
        CHECK(job, cuMemHostRegister, window, align_up(sizeof *window, LOG_PAGE),
              CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    context->window = window;
    CHECK(job, cuMemHostGetDevicePointer, &context->device_window, window, 0);
    log_publish(&context->window_entry->entry, ENTRY_WINDOW);
}

void context_prepare(Job *job, Context *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (context->entry)
        return;
    driver_check(job, context_open_stream(context), "cuStreamCreate");
    if (!context->idle)
        CHECK(job, cuEventCreate, &context->idle, CU_EVENT_DISABLE_TIMING);
    context->cursor = allocate_own(job, context, SHARED_STATE + session_probe()->shared_size);
    context->bases = allocate_own(job, context, GRAPH_BASES * sizeof(LaunchBase));
    if (session_tool()->open_context)
        session_tool()->open_context(job, context);
    open_window(job, context);
    ContextEntry *entry = session_append(job, sizeof *entry);
    entry->window = session_id(context->window_entry);
    entry->process = session_id(session_process());
    entry->counts = COUNTS_EXACT;
    if (session_settings()->counts)
        CHECK(job, cuDeviceGetName, entry->device_name, DEVICE_NAME_SIZE, context->device);
    session_watch(job, context->window);
    log_publish(&entry->entry, ENTRY_CONTEXT);
    context->entry = entry;
    pthread_once(&once, copy_counts_at_exit);
}

Context *context_find(CUcontext handle)
{
    return handle_find(key_of(handle));
}

Context *context_unlist(CUcontext handle)
{
    pthread_mutex_lock(&list_lock);
    Context *context = context_find(handle);
    handles_forget_owner(handle);
    for (Context **link = &contexts; *link; link = &(*link)->next) {
        if (*link == context) {
            *link = context->next;
            break;
        }
    }
    pthread_mutex_unlock(&list_lock);
    return context;
}

void context_free(Context *context)
{
    for (Reserve *next, *reserve = context ? context->reserves : NULL; reserve; reserve = next) {
        next = reserve->next;
        free(reserve);
    }
    free(context);
}
