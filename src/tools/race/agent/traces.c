#include "tools/race/agent/traces.h"

#include "agent/session.h"
#include "base/clock.h"
#include "base/threads.h"
#include "tools/race/agent/replay/replay.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SLOTS_OF_TRACES = 4096,
    ROOM_UNIT = 64 << 10,
    FULL_TRACES = 16, /* that a context has room for */
    LARGEST_ARENA = 1 << 30,
    STAGE_BYTES = 2 << 20,
    MOST_JUDGES = 12,
    POLL_MICROSECONDS = 200
};
/* A kernel may be waiting for the host, so no wait is for ever. This counts from the last progress.
 */
#define PATIENCE_SECONDS 10.0

/* A context's. */
typedef struct {
    CUcontext handle;
    CUstream stream;
    CUdeviceptr arena, controls;
    /* A copy to pageable memory would hold up the program's own calls, so all go through here. */
    uint8_t *stage;
    pthread_mutex_t stage_lock;
    uint32_t serials[SLOTS_OF_TRACES]; /* that each slot's control holds */
    uint8_t is_taken[LARGEST_ARENA / ROOM_UNIT];
    size_t units;
    unsigned sent, judged; /* its traces in these two states */
    bool is_paused, has_ended;
} Tracer;

typedef enum {
    RESERVED,
    SENT,
    JUDGED
} TraceState;

typedef struct Trace {
    Traced traced;
    Tracer *tracer;
    TraceState state;
    unsigned ticket;
    size_t first_unit, units;
    TraceParameter parameter;
    CUevent ended;
    CUstream stream;
    struct Trace *next; /* that was sent */
} Trace;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static Trace *slots[SLOTS_OF_TRACES], *first_sent;
static unsigned last_ticket, judges, idle_judges;
static uint64_t progress, progress_at_lapse = UINT64_MAX;
static bool has_poller;

static uint64_t arena_size(void)
{
    return MIN(FULL_TRACES * (race_settings(session_settings())->trace_megabytes << 20),
               LARGEST_ARENA);
}

uint64_t traces_share(size_t count)
{
    return count > SLOTS_OF_TRACES / 2 ? 0 : arena_size() / 2 / count / ROOM_UNIT * ROOM_UNIT;
}

static TraceControl fresh_control(uint32_t serial)
{
    return (TraceControl){.short_serial = serial, .long_serial = serial};
}

void traces_open_context(Job *job, Context *context)
{
    if (context->own[0])
        return;
    Tracer *tracer = NEW(job, Tracer, 1);
    uint8_t *controls = job_alloc(job, SLOTS_OF_TRACES, sizeof(TraceControl));
    TraceControl fresh = fresh_control(1);
    for (size_t slot = 0; slot < SLOTS_OF_TRACES; slot++) {
        memcpy(controls + slot * sizeof fresh, &fresh, sizeof fresh);
        tracer->serials[slot] = 1;
    }
    tracer->handle = context->handle;
    tracer->units = arena_size() / ROOM_UNIT;
    CHECK(job, cuMemAlloc, &tracer->arena, arena_size() + SLOTS_OF_TRACES * sizeof fresh);
    tracer->controls = tracer->arena + arena_size();
    CHECK(job, cuStreamCreate, &tracer->stream, CU_STREAM_NON_BLOCKING);
    CHECK(job, cuMemcpyHtoDAsync, tracer->controls, controls, SLOTS_OF_TRACES * sizeof fresh,
          tracer->stream);
    CHECK(job, cuStreamSynchronize, tracer->stream);
    Tracer *lasting = aligned_alloc(LOG_PAGE, STAGE_BYTES + align_up(sizeof *tracer, LOG_PAGE));
    if (!lasting)
        fail(job, REASON_OUT_OF_MEMORY, "the agent ran out of memory");
    tracer->stage = (uint8_t *)lasting + align_up(sizeof *tracer, LOG_PAGE);
    *lasting = *tracer;
    pthread_mutex_init(&lasting->stage_lock, NULL);
    driver.cuMemHostRegister(lasting->stage, STAGE_BYTES, 0); /* it only makes copies quicker */
    context->own[0] = (uintptr_t)lasting;
}

/* All of these need the lock. */

static void sleep_unlocked(void)
{
    pthread_mutex_unlock(&lock);
    usleep(POLL_MICROSECONDS);
    pthread_mutex_lock(&lock);
}

typedef struct {
    uint64_t progress;
    double since;
} Patience;

/* False once nothing has moved for too long, and from then on until something does. */
static bool wait_a_little(Patience *patience)
{
    if (!patience->since || patience->progress != progress || idle_judges + has_poller < judges)
        *patience = (Patience){progress, clock_seconds()};
    if (progress == progress_at_lapse || clock_seconds() - patience->since > PATIENCE_SECONDS) {
        progress_at_lapse = progress;
        return false;
    }
    sleep_unlocked();
    return true;
}

static bool take_room(Trace *trace)
{
    Tracer *tracer = trace->tracer;
    unsigned ticket = last_ticket + 1;
    for (unsigned tries = 0;
         tries < SLOTS_OF_TRACES && (!ticket || slots[ticket % SLOTS_OF_TRACES]); tries++)
        ticket++;
    size_t end = 0, run = 0;
    while (end < tracer->units && run < trace->units)
        run = tracer->is_taken[end++] ? 0 : run + 1;
    if (run < trace->units || !ticket || slots[ticket % SLOTS_OF_TRACES])
        return false;
    trace->ticket = last_ticket = ticket;
    trace->first_unit = end - run;
    memset(tracer->is_taken + trace->first_unit, true, run);
    slots[ticket % SLOTS_OF_TRACES] = trace;
    return true;
}

static void give_room(const Trace *trace)
{
    memset(trace->tracer->is_taken + trace->first_unit, false, trace->units);
    slots[trace->ticket % SLOTS_OF_TRACES] = NULL;
    progress++;
}

static Trace *reserved(unsigned ticket)
{
    Trace *trace = slots[ticket % SLOTS_OF_TRACES];
    return trace && trace->ticket == ticket && trace->state == RESERVED ? trace : NULL;
}

/* Within a stream they end in order, so only the first of each is asked about. */
static Trace *take_ended(CUresult *ending)
{
    enum {
        MOST_STREAMS = 16
    };
    CUstream busy[MOST_STREAMS];
    size_t count = 0;
    for (Trace **link = &first_sent, *trace; (trace = *link) && count < MOST_STREAMS;
         link = &trace->next) {
        size_t known = 0;
        while (known < count && busy[known] != trace->stream)
            known++;
        if (known < count || trace->tracer->is_paused)
            continue;
        if ((*ending = driver.cuEventQuery(trace->ended)) == CUDA_ERROR_NOT_READY) {
            busy[count++] = trace->stream;
            continue;
        }
        *link = trace->next;
        trace->state = JUDGED;
        trace->tracer->sent--;
        trace->tracer->judged++;
        return trace;
    }
    return NULL;
}

/* Judging, without the lock. */

static CUresult download(const Tracer *tracer, void *to, CUdeviceptr from, size_t size)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t at = 0; at < size && !result; at += STAGE_BYTES) {
        size_t piece = MIN(size - at, STAGE_BYTES);
        result = driver.cuMemcpyDtoHAsync(tracer->stage, from + at, piece, tracer->stream);
        result = result ? result : driver.cuStreamSynchronize(tracer->stream);
        memcpy((uint8_t *)to + at, tracer->stage, piece);
    }
    return result;
}

/* A launch that still has the old serial writes nothing after this. */
static CUresult renew_control(const Trace *trace)
{
    Tracer *tracer = trace->tracer;
    uint32_t *serial = &tracer->serials[trace->ticket % SLOTS_OF_TRACES];
    *serial = MAX(*serial + 1, 1);
    *(TraceControl *)tracer->stage = fresh_control(*serial);
    CUresult result = driver.cuMemcpyHtoDAsync(trace->parameter.control, tracer->stage,
                                               sizeof(TraceControl), tracer->stream);
    return result ? result : driver.cuStreamSynchronize(tracer->stream);
}

/* The caller frees *records. */
static CUresult fetch(const Trace *trace, Bytes *records)
{
    Tracer *tracer = trace->tracer;
    uint32_t used = 0;
    pthread_mutex_lock(&tracer->stage_lock);
    CUresult result = download(tracer, &used, trace->parameter.control, sizeof used);
    size_t size = result ? 0 : MIN(used, trace->units * ROOM_UNIT);
    void *data = malloc(size + 1);
    if (!result)
        result = data ? download(tracer, data, trace->parameter.records, size)
                      : CUDA_ERROR_OUT_OF_MEMORY;
    CUresult renewed = renew_control(trace);
    pthread_mutex_unlock(&tracer->stage_lock);
    *records = (Bytes){data, size};
    return result ? result : renewed;
}

static void judge(Trace *trace, CUresult ending)
{
    Bytes records = {0};
    const LaunchMark *mark = &trace->traced.subject.mark;
    driver.cuCtxPushCurrent(trace->tracer->handle);
    CUresult result = ending ? ending : fetch(trace, &records);
    driver.cuEventDestroy(trace->ended);
    pthread_mutex_lock(&lock);
    give_room(trace);
    pthread_mutex_unlock(&lock);
    Failure failure = {REASON_UNFINISHED};
    if (result)
        snprintf(failure.message, sizeof failure.message, "its trace was lost to %s",
                 driver_error(result));
    else
        failure = trace_replay(&trace->traced, records, trace->parameter.short_limit,
                               trace->parameter.long_limit);
    if (failure.reason) {
        launch_count_unfinished(mark, &failure);
    } else {
        mark->kernel->observed_launches++;
        mark->kernel->checked_launches++;
    }
    free((void *)records.data);
    driver.cuCtxPopCurrent(&(CUcontext){0});
}

/* One of those that have nothing to do asks the driver, and the others sleep. */
static void *run_judge(void *unused)
{
    driver.cuThreadExchangeStreamCaptureMode(
        &(CUstreamCaptureMode){CU_STREAM_CAPTURE_MODE_RELAXED});
    pthread_mutex_lock(&lock);
    for (;;) {
        for (; has_poller || !first_sent; idle_judges--) {
            idle_judges++;
            pthread_cond_wait(&has_work, &lock);
        }
        CUresult ending;
        Trace *trace = take_ended(&ending);
        has_poller = !trace;
        if (!trace) {
            sleep_unlocked();
            has_poller = false;
            continue;
        }
        pthread_cond_signal(&has_work);
        pthread_mutex_unlock(&lock);
        judge(trace, ending);
        pthread_mutex_lock(&lock);
        trace->tracer->judged--;
        free(trace);
    }
    return unused;
}

/* One core stays the program's. False if there is no thread at all. */
static bool start_judges(void)
{
    cpu_set_t cores;
    unsigned count =
        judges || sched_getaffinity(0, sizeof cores, &cores) ? 0 : (unsigned)CPU_COUNT(&cores);
    while (judges < MIN(MAX(count, 2) - 1, MOST_JUDGES) &&
           !start_unseen_thread(NULL, run_judge, NULL))
        judges++;
    return judges;
}

unsigned trace_reserve(Context *context, uint64_t bytes, const Traced *traced,
                       TraceParameter *parameter)
{
    Tracer *tracer = (Tracer *)context->own[0];
    Trace *trace = tracer ? malloc(sizeof *trace) : NULL;
    if (!trace)
        return 0;
    *trace = (Trace){*traced, tracer, .units = align_up(bytes, ROOM_UNIT) / ROOM_UNIT};
    pthread_mutex_lock(&lock);
    Patience patience = {0};
    while (!tracer->has_ended && start_judges() && !take_room(trace) && wait_a_little(&patience)) {
    }
    unsigned ticket = trace->ticket, slot = ticket % SLOTS_OF_TRACES;
    if (ticket) {
        parameter->records = tracer->arena + trace->first_unit * ROOM_UNIT;
        parameter->control = tracer->controls + slot * sizeof(TraceControl);
        parameter->serial = tracer->serials[slot];
        parameter->long_limit = (uint32_t)(trace->units * ROOM_UNIT - LARGEST_RECORD);
        parameter->short_limit = parameter->long_limit / 4;
        trace->parameter = *parameter;
    } else {
        free(trace);
    }
    pthread_mutex_unlock(&lock);
    return ticket;
}

bool trace_cancel(unsigned ticket)
{
    pthread_mutex_lock(&lock);
    Trace *trace = reserved(ticket);
    bool was_reserved = trace;
    if (trace)
        give_room(trace);
    pthread_mutex_unlock(&lock);
    free(trace);
    return was_reserved;
}

/* One whose end cannot be known keeps its room. */
bool trace_send(unsigned ticket, CUstream stream, const LaunchMark *mark, const Turn *turn)
{
    pthread_mutex_lock(&lock);
    Trace *trace = reserved(ticket);
    if (trace)
        trace->state = SENT;
    pthread_mutex_unlock(&lock);
    if (!trace)
        return false;
    trace->stream = stream;
    trace->traced.turn = *turn;
    trace->traced.subject.mark = *mark;
    trace->traced.subject.is_dependent = turn->overlaps_previous;
    driver.cuCtxPushCurrent(trace->tracer->handle);
    CUresult result = driver.cuEventCreate(&trace->ended, CU_EVENT_DISABLE_TIMING);
    driver.cuCtxPopCurrent(&(CUcontext){0});
    if (result || driver.cuEventRecord(trace->ended, stream))
        return false;
    pthread_mutex_lock(&lock);
    Trace **link = &first_sent;
    while (*link)
        link = &(*link)->next;
    *link = trace;
    trace->tracer->sent++;
    pthread_cond_signal(&has_work);
    pthread_mutex_unlock(&lock);
    return true;
}

void *traces_pause_context(Context *context)
{
    Tracer *tracer = (Tracer *)context->own[0];
    if (!tracer)
        return NULL;
    pthread_mutex_lock(&lock);
    for (Patience patience = {0}; tracer->sent && wait_a_little(&patience);) {
    }
    tracer->is_paused = true;
    while (tracer->judged)
        sleep_unlocked();
    pthread_mutex_unlock(&lock);
    return tracer;
}

/* A launch that is dropped here was never counted as checked. Other threads may still name the
   tracer at the process's end, so it stays. */
void traces_resume_context(void *paused, bool goes_on)
{
    Tracer *tracer = paused;
    pthread_mutex_lock(&lock);
    tracer->has_ended |= !goes_on;
    tracer->is_paused = tracer->has_ended;
    for (Trace **link = &first_sent, *trace; tracer->has_ended && (trace = *link);) {
        if (trace->tracer != tracer) {
            link = &trace->next;
            continue;
        }
        *link = trace->next;
        tracer->sent--;
        give_room(trace);
        free(trace);
    }
    pthread_mutex_unlock(&lock);
}
