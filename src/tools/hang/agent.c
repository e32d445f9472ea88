/* The watchdog: two threads for each context, which tell the launcher of work that does not end.

   A program that waits for a stuck kernel may hold the driver's locks, and every other call then
   waits too. So the notes lie in managed memory, which the thread that copies them reads without a
   call, and a call that does not return counts as work that does not end. */
#include "agent/context.h"
#include "agent/journal.h"
#include "agent/launch/record.h"
#include "agent/ranges.h"
#include "agent/session.h"
#include "agent/stream_capture.h"
#include "base/threads.h"
#include "tools/hang/probes/sites.h"
#include "tools/hang/watch.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Watchdog Watchdog;

typedef struct {
    Watchdog *watchdog;
    void (*step)(Watchdog *watchdog);
    unsigned period;
    pthread_mutex_t lock; /* held during a step */
} Ticker;

struct Watchdog {
    CUcontext context;
    CUevent event;
    CUdeviceptr notes;
    WatchEntry *entry;
    bool has_ended;
    Ticker threads[2];
    Watchdog *next_ended;
};

static pthread_mutex_t ended_lock = PTHREAD_MUTEX_INITIALIZER;
static Watchdog *ended;

/* An entry is large, so that of a context that has ended serves the next. */
static WatchEntry *take_entry(Job *job)
{
    pthread_mutex_lock(&ended_lock);
    const Watchdog *last = ended;
    ended = last ? last->next_ended : NULL;
    pthread_mutex_unlock(&ended_lock);
    return last ? last->entry : session_append(job, sizeof(WatchEntry));
}

static void leave_entry(Watchdog *w)
{
    w->entry->busy_since = 0;
    pthread_mutex_lock(&ended_lock);
    w->next_ended = ended;
    ended = w;
    pthread_mutex_unlock(&ended_lock);
}

static void ask_driver(Watchdog *w)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.cuThreadExchangeStreamCaptureMode(&mode);
    if (w->entry->busy_since && driver.cuEventQuery(w->event) == CUDA_ERROR_NOT_READY)
        return;
    w->entry->busy_since = clock_milliseconds();
    /* Asking would break any capture under way. */
    if (!captures_hold_off() || driver.cuCtxRecordEvent(w->context, w->event))
        w->entry->busy_since = 0;
    captures_allow();
}

static void probe(Watchdog *w)
{
    w->entry->is_asking = true;
    ask_driver(w);
    w->entry->is_asking = false;
}

static void copy_notes(Watchdog *w)
{
    if (!watch_is_stalled(w->entry) || w->entry->copied_at)
        return;
    memcpy(&w->entry->notes, (const void *)w->notes, sizeof w->entry->notes);
    w->entry->copied_at = clock_milliseconds();
}

static void *repeat(void *argument)
{
    Ticker *ticker = argument;
    for (bool goes_on = true; goes_on;) {
        usleep(1000 * ticker->period);
        pthread_mutex_lock(&ticker->lock);
        goes_on = !ticker->watchdog->has_ended;
        if (goes_on)
            ticker->step(ticker->watchdog);
        pthread_mutex_unlock(&ticker->lock);
    }
    return NULL;
}

static void start_threads(Job *job, Watchdog *w)
{
    int error = 0;
    for (size_t i = 0; !error && i < COUNT(w->threads); i++)
        error = start_unseen_thread(NULL, repeat, &w->threads[i]);
    if (error)
        fail(job, REASON_OUT_OF_MEMORY, "the watchdog's threads cannot start: %s", strerror(error));
}

static Watchdog *_Atomic *watchdog_of(Context *context)
{
    return (void *)context->own;
}

static void open_context(Job *job, Context *context)
{
    if (*watchdog_of(context))
        return;
    CUdevice device = context->device;
    CUstream stream = context->stream;
    int can_read = 0;
    CHECK(job, cuDeviceGetAttribute, &can_read, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
          device);
    if (!can_read)
        fail(job, REASON_DRIVER, "this system cannot read managed memory while a kernel runs");
    Watchdog fresh = {context->handle, .entry = take_entry(job)};
    CHECK(job, cuEventCreate, &fresh.event, CU_EVENT_DISABLE_TIMING);
    CHECK(job, cuMemAllocManaged, &fresh.notes, sizeof fresh.entry->notes, CU_MEM_ATTACH_GLOBAL);
    /* Or the driver would answer the host's reads by leaving the pages with the host. */
    CHECK(job, cuMemAdvise, fresh.notes, sizeof fresh.entry->notes,
          CU_MEM_ADVISE_SET_PREFERRED_LOCATION,
          (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, device});
    CHECK(job, cuMemsetD8Async, fresh.notes, 0, sizeof fresh.entry->notes, stream);
    CHECK(job, cuStreamSynchronize, stream);
    Watchdog *w = malloc(sizeof *w); /* never freed, since the threads may wake at any time */
    if (!w)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    *w = fresh;
    w->threads[0] = (Ticker){w, probe, WATCH_PROBE_PERIOD, PTHREAD_MUTEX_INITIALIZER};
    w->threads[1] = (Ticker){w, copy_notes, WATCH_COPY_PERIOD, PTHREAD_MUTEX_INITIALIZER};
    w->entry->process = session_id(session_process());
    log_publish(&w->entry->entry, ENTRY_OWN);
    start_threads(job, w);
    context->fixed_state = w->notes;
    *watchdog_of(context) = w;
}

static void *pause_context(Context *context)
{
    Watchdog *watchdog = *watchdog_of(context);
    for (size_t i = 0; watchdog && i < COUNT(watchdog->threads); i++)
        pthread_mutex_lock(&watchdog->threads[i].lock);
    return watchdog;
}

static void resume_context(void *paused, bool goes_on)
{
    Watchdog *watchdog = paused;
    if (!goes_on && !watchdog->has_ended && session_has_begun())
        leave_entry(watchdog);
    watchdog->has_ended |= !goes_on;
    for (size_t i = 0; i < COUNT(watchdog->threads); i++)
        pthread_mutex_unlock(&watchdog->threads[i].lock);
}

static void shared(CUdeviceptr address)
{
    Range range = ranges_find(address);
    journal_write(&(Note){.kind = NOTE_SHARE, .address = range.start, .size = range.size});
}

static void rewritten(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *code)
{
    (void)job, (void)kernel;
    VEC_EACH (site, &code->parts[0].selection.sites)
        twin->entry->own[0] |= (HangTag){site->tag}.counts_blocks;
}

static unsigned attribute(const Twin *twin, CUdevice_attribute which)
{
    int value = 0;
    driver.cuDeviceGetAttribute(&value, which, twin->context->device);
    return (unsigned)value;
}

/* The driver may not answer once the kernel is stuck, so it is asked at each launch. */
static unsigned plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *c,
                     void *parameter)
{
    (void)parameter;
    unsigned threads = c->blockDimX * c->blockDimY * c->blockDimZ;
    int each = 0;
    if (!variant || !twin->entry->own[0] || !threads ||
        driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, twin->original, (int)threads,
                                                           c->sharedMemBytes))
        return 0;
    const unsigned most[] = {
        [LIMIT_THREADS] = attribute(twin, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) /
                          (unsigned)align_up(threads, WARP_SIZE),
        [LIMIT_BLOCKS] = attribute(twin, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
        [LIMIT_REGISTERS] = arch_resident_blocks(twin->original_registers, threads)};
    Occupancy occupancy = {0};
    occupancy.blocks = (unsigned)each;
    occupancy.registers = twin->original_registers;
    while (occupancy.limit < COUNT(most) && most[occupancy.limit] > occupancy.blocks)
        occupancy.limit++;
    return occupancy.bits;
}

static void launched(const LaunchRecord *launch, Note note)
{
    const Context *context = launch->plan ? context_current() : NULL;
    const unsigned *grid = launch->grid, *block = launch->block;
    journal_write_launch(&note, launch->parameters);
    if (!context)
        return;
    GridNote more = {note};
    more.kind = NOTE_GRID;
    more.grid = (GridShape){(uint64_t)grid[0] * grid[1] * grid[2],
                            block[0] * block[1] * block[2],
                            context->multiprocessors,
                            {launch->plan}};
    journal_write(&more.note);
}

const ToolAgent hang_agent = {&hang_probe,   sizeof(Watchdog *),   open_context,
                              pause_context, resume_context,       rewritten,
                              plan,          .launched = launched, .shared = shared};
