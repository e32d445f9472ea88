/* Sorts one process's events by launch, and has each launch's story told in order. */
#include "tools/fp/findings.h"

#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/histogram.h"
#include "tools/fp/findings/story.h"

#include <search.h>
#include <stdlib.h>

enum {
    /* Launches whose events are kept, since those of several streams come mixed. */
    OPEN_LAUNCHES = 128,
    WAITING_COPIES = 256,
    LONGEST_FLOW = 100000
};

typedef struct {
    LaunchLog log;
    Job job;
    size_t told;                 /* of its sightings */
    uint64_t opened_at, used_at; /* by the count of events */
    bool is_fresh;               /* it got one since the last settling */
} OpenLaunch;

typedef struct {
    KnownKernel known;
    uint32_t *shown; /* by site: the outcomes that --flow has had */
} Kernel;

typedef struct {
    History history;
    void *kernels; /* a search tree */
    OpenLaunch launches[OPEN_LAUNCHES];
    OpenLaunch *latest;
    Note copies[WAITING_COPIES]; /* to the host, in order */
    size_t copy_count;
    uint64_t step, events, dropped_copies;
} Process;

static void *open_process(const Reading *reading, uint32_t pid)
{
    Process *process = NEW(reading->scratch, Process, 1);
    process->history = (History){reading, memory_open(reading->scratch, reading->log),
                                 episodes_open(reading, pid)};
    return process;
}

static int by_code(const void *left, const void *right)
{
    EntryId a = ((const Kernel *)left)->known.code->id, b = ((const Kernel *)right)->known.code->id;
    return (a > b) - (a < b);
}

static Kernel *find_kernel(const Process *process, Code *code)
{
    Kernel *const *known = tfind(&(Kernel){{code}}, &process->kernels, by_code);
    return known ? *known : NULL;
}

static void keep_kernel(void *kernel)
{
    (void)kernel;
}

static Kernel *open_kernel(Process *process, Code *code)
{
    Job *job = process->history.reading->scratch;
    Kernel *kernel = find_kernel(process, code);
    Paths *paths = kernel ? NULL : paths_open(job, code);
    if (!paths)
        return kernel;
    kernel = NEW(job, Kernel, 1);
    *kernel =
        (Kernel){{code, paths, job_alloc(job, code->site_count, sizeof *kernel->known.counters),
                  NEW(job, const Event *, code->site_count)},
                 NEW(job, uint32_t, code->site_count)};
    return tsearch(kernel, &process->kernels, by_code) ? kernel : NULL;
}

static void show_flow(const Process *process, const OpenLaunch *launch)
{
    const Reading *reading = process->history.reading;
    Kernel *kernel = (Kernel *)launch->log.kernel;
    const Launch *noted = memory_launch(process->history.memory, launch->log.number);
    for (size_t i = launch->told; i < launch->log.sightings.count; i++) {
        const Event *event = &launch->log.sightings.items[i].event;
        uint32_t outcomes = event->outcomes & FP_OUTCOMES;
        if (!(outcomes & ~kernel->shown[event->site]) ||
            reading->report->flow.count == LONGEST_FLOW)
            continue;
        kernel->shown[event->site] |= outcomes;
        describe_step(reading, kernel->known.code, event, noted ? noted->place : (HostPlace){0});
        if (reading->report->flow.count == LONGEST_FLOW)
            *VEC_ADD(reading->job, &reading->report->remarks) =
                job_format(reading->job, "--flow stopped at its limit of %d steps", LONGEST_FLOW);
    }
}

static void tell_copies_before(Process *process, uint64_t launch)
{
    size_t done = 0;
    while (done < process->copy_count && process->copies[done].launch < launch)
        story_tell_copy(&process->history, &process->copies[done++]);
    process->copy_count -= done;
    memmove(process->copies, process->copies + done, process->copy_count * sizeof(Note));
}

/* An outcome that is told once may have been told by a later launch that ran at the same time. */
static void learn_from_companions(const Process *process, const OpenLaunch *launch)
{
    KnownKernel *kernel = launch->log.kernel;
    for (const OpenLaunch *other = process->launches; other < process->launches + OPEN_LAUNCHES;
         other++) {
        if (other->log.kernel != kernel || other->log.number <= launch->log.number ||
            other->opened_at >= launch->used_at)
            continue;
        VEC_EACH (sighting, &other->log.sightings) {
            if (!(sighting->event.outcomes & FP_AT_BOUNDARY))
                story_learn(process->history.reading, kernel, &sighting->event);
        }
    }
}

/* A value can still get a fate while it lies in memory, or its launch may tell more. */
static void close_finished_episodes(Process *process)
{
    Episodes *episodes = process->history.episodes;
    const Origins *stored;
    for (size_t i = 0; (stored = memory_origins(process->history.memory, i)); i++)
        episodes_keep(episodes, stored);
    for (const OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
         launch++) {
        episodes_keep(episodes, &launch->log.staged);
        VEC_EACH (sighting, &launch->log.sightings) {
            for (FpBirth kind = 0; kind < FP_BIRTH_KINDS; kind++)
                episodes_keep(episodes, &(Origins){{sighting->born[kind]}, 1});
            for (size_t i = 0; i < COUNT(sighting->origins); i++)
                episodes_keep(episodes, &sighting->origins[i]);
        }
    }
    episodes_close_unwanted(episodes, process->step);
}

/* Tells the stories of the launches before `end`. */
static void tell_until(Process *process, uint64_t end)
{
    for (;;) {
        OpenLaunch *next = NULL;
        for (OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
             launch++)
            if (launch->told < launch->log.sightings.count && launch->log.number < end &&
                (!next || launch->log.number < next->log.number))
                next = launch;
        tell_copies_before(process, next ? next->log.number : end);
        if (!next)
            return;
        if (process->history.reading->settings->flow)
            show_flow(process, next);
        learn_from_companions(process, next);
        story_tell(&process->history, &next->log);
        next->told = next->log.sightings.count;
        if (episodes_are_crowded(process->history.episodes))
            close_finished_episodes(process);
    }
}

static void take_note(void *argument, const Note *note)
{
    Process *process = argument;
    memory_take_note(process->history.memory, note);
    process->step = MAX(process->step, note->place.step);
    if (note->kind == NOTE_TO_HOST && process->copy_count < WAITING_COPIES)
        process->copies[process->copy_count++] = *note;
    else if (note->kind == NOTE_TO_HOST)
        process->dropped_copies++;
}

static OpenLaunch *open_launch(Process *process, KnownKernel *kernel, uint64_t number)
{
    OpenLaunch *oldest = process->launches;
    for (OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
         launch++) {
        if (launch->log.number == number && launch->log.kernel == kernel)
            return launch;
        if (launch->used_at < oldest->used_at)
            oldest = launch;
    }
    if (oldest->told < oldest->log.sightings.count)
        tell_until(process, oldest->log.number + 1);
    job_release(&oldest->job);
    *oldest = (OpenLaunch){.log = {number, kernel}, .opened_at = process->events};
    return oldest;
}

static bool take_event(void *argument, Code *code, const Event *event)
{
    Process *process = argument;
    uint64_t number = event->base.launches_before + event->launch;
    OpenLaunch *launch = process->latest;
    if (!launch || launch->log.number != number || launch->log.kernel->code != code) {
        Kernel *kernel = open_kernel(process, code);
        if (!kernel || !number || number == UINT64_MAX)
            return false;
        launch = process->latest = open_launch(process, &kernel->known, number);
    }
    *VEC_ADD(&launch->job, &launch->log.sightings) = (Sighting){*event};
    launch->is_fresh = true;
    launch->used_at = ++process->events;
    return true;
}

/* A launch waits for its note, and until its events have paused: those of one warp may overtake
   those of another that they follow from. */
static void settle(void *argument, bool is_idle)
{
    Process *process = argument;
    uint64_t end = is_idle ? UINT64_MAX : memory_latest_launch(process->history.memory) + 1;
    if (!is_idle && process->latest && process->latest->is_fresh)
        end = MIN(end, process->latest->log.number);
    if (process->latest)
        process->latest->is_fresh = false;
    tell_until(process, end);
}

static uint64_t failed_launch(void *argument)
{
    Process *process = argument;
    return episodes_failed_launch(process->history.episodes, process->step);
}

static bool has_news(void *argument)
{
    Process *process = argument;
    return episodes_have_news(process->history.episodes, process->step);
}

static void take_state(void *argument, Code *code, Bytes state, bool is_final)
{
    Process *process = argument;
    const Reading *reading = process->history.reading;
    size_t table = fp_table_size(reading->settings);
    if (state.size < table + code->site_count * sizeof(FpState))
        return;
    if (table)
        histogram_add(reading->job, reading->report, code->name, (const uint64_t *)state.data);
    const Kernel *kernel = find_kernel(process, code);
    const FpState *sites = (const FpState *)(state.data + table);
    for (uint32_t site = 0; kernel && site < code->site_count; site++)
        for (FpBirth kind = 0; kind < FP_BIRTH_KINDS; kind++)
            episodes_finish_count(process->history.episodes, &kernel->known.counters[site][kind],
                                  sites[site].births[kind], is_final);
}

static void close_process(void *argument, bool has_finished)
{
    Process *process = argument;
    if (!has_finished && process->latest)
        episodes_cut_off(process->history.episodes, process->latest->log.number);
    episodes_close(process->history.episodes, process->step);
    const Reading *reading = process->history.reading;
    if (process->dropped_copies)
        *VEC_ADD(reading->job, &reading->report->remarks) =
            job_format(reading->job,
                       "%lu copies to the host came too fast to be followed; a value may have "
                       "reached the host where no fate says so",
                       process->dropped_copies);
    for (OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
         launch++)
        job_release(&launch->job);
    tdestroy(process->kernels, keep_kernel);
}

const Reader fp_reader = {open_process,  take_note,  take_event,    settle,
                          failed_launch, take_state, close_process, .has_news = has_news};
