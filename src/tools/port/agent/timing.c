#include "tools/port/agent/timing.h"

#include "agent/launch/record.h"
#include "tools/port/port.h"

#include <stdlib.h>

enum {
    MOST_LAPS = 1 << 14 /* more than the driver queues */
};

struct Lap {
    CUevent start, end;
    KernelEntry *kernel;
    Lap *next;
};

/* Work.own. */
typedef struct {
    Context *context;
    Lap *lap;
} Timed;

static void put_aside(Stopwatch *watch, Lap *lap)
{
    lap->next = watch->spare;
    watch->spare = lap;
}

static void read_laps(Stopwatch *watch)
{
    for (Lap *lap;
         (lap = watch->oldest) && driver.cuEventQuery(lap->end) != CUDA_ERROR_NOT_READY;) {
        float milliseconds;
        if (!driver.cuEventElapsedTime(&milliseconds, lap->start, lap->end)) {
            lap->kernel->own[OWN_NANOSECONDS] += (uint64_t)(1e6 * milliseconds);
            lap->kernel->own[OWN_TRAITS] -= UNTIMED_LAUNCH;
        }
        watch->oldest = lap->next;
        put_aside(watch, lap);
    }
}

static Lap *take_lap(Stopwatch *watch)
{
    if (!watch->spare)
        read_laps(watch);
    Lap *lap = watch->spare;
    if (lap) {
        watch->spare = lap->next;
        return lap;
    }
    if (watch->count == MOST_LAPS || !(lap = calloc(1, sizeof *lap)))
        return NULL;
    watch->count++;
    if (!driver.cuEventCreate(&lap->start, CU_EVENT_DEFAULT) &&
        !driver.cuEventCreate(&lap->end, CU_EVENT_DEFAULT))
        return lap;
    free(lap);
    return NULL;
}

/* The launches of a graph cannot be told apart, and stay untimed. */
void timing_before_work(Work *work)
{
    KernelEntry *kernel = NULL;
    for (const LaunchRecord *launch = work->launches; launch < work->launches + work->count;
         launch++) {
        if (launch->facts && launch->state == LAUNCH_CHECKED)
            (kernel = launch->facts->entry)->own[OWN_TRAITS] += UNTIMED_LAUNCH;
    }
    Context *context = kernel && work->config ? context_find(work->context) : NULL;
    if (!context)
        return;
    Stopwatch *watch = (void *)context->own;
    Visit visit = context_enter(context);
    Lap *lap = take_lap(watch);
    if (lap && driver.cuEventRecord(lap->start, work->stream)) {
        put_aside(watch, lap);
    } else if (lap) {
        *lap = (Lap){lap->start, lap->end, kernel};
        memcpy(work->own, &(Timed){context, lap}, sizeof(Timed));
    }
    context_leave(&visit);
}

void timing_after_work(Work *work)
{
    Timed timed;
    memcpy(&timed, work->own, sizeof timed);
    if (!timed.lap)
        return;
    Stopwatch *watch = (void *)timed.context->own;
    Visit visit = context_enter(timed.context);
    if (driver.cuEventRecord(timed.lap->end, work->stream)) {
        put_aside(watch, timed.lap);
    } else {
        *(watch->oldest ? &watch->newest->next : &watch->oldest) = timed.lap;
        watch->newest = timed.lap;
    }
    context_leave(&visit);
}

void *timing_pause_context(Context *context)
{
    Stopwatch *watch = (void *)context->own;
    if (!watch->count)
        return NULL;
    Visit visit = context_enter(context);
    read_laps(watch);
    context_leave(&visit);
    return context;
}

static void free_laps(Lap *lap)
{
    for (Lap *next; lap; lap = next) {
        next = lap->next;
        free(lap);
    }
}

/* The events end with their context. */
void timing_resume_context(void *context, bool goes_on)
{
    Context *paused = context;
    Stopwatch *watch = (void *)paused->own;
    if (goes_on)
        return;
    pthread_mutex_lock(&paused->lock);
    free_laps(watch->oldest);
    free_laps(watch->spare);
    *watch = (Stopwatch){0};
    pthread_mutex_unlock(&paused->lock);
}
