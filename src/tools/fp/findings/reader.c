/* Sorts one process's events by launch, and follows each launch's story in order. */
#include "base/clock.h"
#include "base/tree.h"
#include "tools/fp/findings.h"
#include "tools/fp/findings/headroom/gauges.h"
#include "tools/fp/findings/losses.h"
#include "tools/fp/findings/memory/tensors.h"

#include "tools/fp/findings/describe.h"
#include "tools/fp/findings/histogram.h"
#include "tools/fp/findings/launch/story.h"
#include "tools/fp/findings/memory/spoils.h"

#include <stdlib.h>

enum {
    /* Launches whose events are kept, since those of several streams come mixed. */
    OPEN_LAUNCHES = 128,
    WAITING_COPIES = 1 << 14,
    LONGEST_FLOW = 100000
};

typedef struct {
    LaunchLog log;
    uint64_t opened_at, used_at; /* by the count of events */
    bool is_fresh;               /* it got one since the last settling */
    double paused_at;            /* the time of the first settling after that */
} OpenLaunch;

typedef struct {
    KnownKernel known;
    uint32_t *shown; /* by site: the outcomes that --flow has had */
} Kernel;

typedef struct {
    History history;
    Losses *losses;
    Gauges *gauges;
    Tensors *tensors;
    void *kernels; /* a search tree */
    OpenLaunch launches[OPEN_LAUNCHES];
    OpenLaunch *latest;
    Note copies[WAITING_COPIES]; /* to the host, in a ring */
    size_t noted_copies, followed_copies;
    uint64_t step, events, dropped_copies;
} Process;

static void *open_process(const Reading *reading, uint32_t pid)
{
    Process *process = NEW(reading->scratch, Process, 1);
    process->history =
        (History){reading, past_open(reading->scratch, reading->log), calls_open(reading),
                  episodes_open(reading, pid), NEW(reading->scratch, Spoils, 1)};
    process->losses = losses_open(&process->history, pid);
    process->gauges = gauges_open(&process->history, pid);
    process->tensors = tensors_open(reading);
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
                  job_alloc(job, code->site_count, sizeof *kernel->known.examples)},
                 NEW(job, uint32_t, code->site_count)};
    return tsearch(kernel, &process->kernels, by_code) ? kernel : NULL;
}

static void show_flow(const Process *process, const OpenLaunch *launch)
{
    const Reading *reading = process->history.reading;
    Kernel *kernel = (Kernel *)launch->log.kernel;
    const Launch *noted = past_launch(process->history.past, launch->log.number);
    for (size_t i = launch->log.followed; i < launch->log.sightings.count; i++) {
        const Event *event = &launch->log.sightings.items[i].event;
        uint32_t outcomes = event->outcomes & FP_OUTCOMES;
        if (!(outcomes & ~kernel->shown[event->site]) ||
            field_length(reading->report->fields, "flow") == LONGEST_FLOW)
            continue;
        kernel->shown[event->site] |= outcomes;
        describe_step(reading, kernel->known.code, event, noted ? noted->place : (HostPlace){0});
        if (field_length(reading->report->fields, "flow") == LONGEST_FLOW)
            *VEC_ADD(reading->job, &reading->report->remarks) =
                job_format(reading->job, "--flow stopped at its limit of %d steps", LONGEST_FLOW);
    }
}

static void follow_copies_before(Process *process, uint64_t launch)
{
    for (; process->followed_copies < process->noted_copies; process->followed_copies++) {
        const Note *copy = &process->copies[process->followed_copies % WAITING_COPIES];
        if (copy->launch >= launch)
            return;
        story_follow_copy(&process->history, copy);
    }
    process->noted_copies = process->followed_copies = 0; /* which spares the rest of the ring */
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
    const Spoils *spoils = process->history.spoils;
    for (size_t i = 0; i < spoils->count; i++)
        episodes_keep(episodes, &spoils->items[i].origins);
    for (const OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
         launch++) {
        VEC_EACH (start, &launch->log.starts)
            episodes_keep(episodes, &start->origins);
        VEC_EACH (begun, &launch->log.begun)
            episodes_keep(episodes, &(Origins){{begun->episode}, 1});
    }
    episodes_close_unwanted(episodes, process->step);
}

/* Tells the stories of the launches before `end`. */
static void follow_until(Process *process, uint64_t end)
{
    for (;;) {
        OpenLaunch *next = NULL;
        for (OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
             launch++)
            if (launch->log.followed < launch->log.sightings.count && launch->log.number < end &&
                (!next || launch->log.number < next->log.number))
                next = launch;
        follow_copies_before(process, next ? next->log.number : end);
        if (!next)
            return;
        if (fp_settings(process->history.reading->settings)->flow)
            show_flow(process, next);
        learn_from_companions(process, next);
        story_follow(&process->history, &next->log);
        if (episodes_are_crowded(process->history.episodes))
            close_finished_episodes(process);
    }
}

static void take_note(void *argument, const Note *note)
{
    Process *process = argument;
    past_take_note(process->history.past, note);
    if (note->kind == NOTE_CENSUS)
        tensors_take(process->tensors, note);
    process->step = MAX(process->step, note->place.step);
    if (note->kind == NOTE_TO_HOST &&
        process->noted_copies - process->followed_copies < WAITING_COPIES)
        process->copies[process->noted_copies++ % WAITING_COPIES] = *note;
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
    if (oldest->log.followed < oldest->log.sightings.count)
        follow_until(process, oldest->log.number + 1);
    story_release(&oldest->log);
    *oldest =
        (OpenLaunch){.log = {.number = number, .kernel = kernel}, .opened_at = process->events};
    return oldest;
}

static bool take_event(void *argument, Code *code, const Event *event)
{
    Process *process = argument;
    uint64_t number = event->base.launches_before + event->launch;
    if (event->outcomes == FP_LEVEL_EVENT)
        return gauges_take_event(process->gauges, code, event);
    if (fp_is_loss(SITE_TAG(code, event->site))) {
        losses_take_event(process->losses, code, event);
        return true;
    }
    OpenLaunch *launch = process->latest;
    if (!launch || launch->log.number != number || launch->log.kernel->code != code) {
        Kernel *kernel = open_kernel(process, code);
        if (!kernel || !number || number == UINT64_MAX)
            return false;
        launch = process->latest = open_launch(process, &kernel->known, number);
    }
    story_add(&launch->log, event);
    launch->is_fresh = true;
    launch->used_at = ++process->events;
    return true;
}

/* In a flood, one warp sends an outcome for all, and others may overtake it. A GPU that is shared
   can stop that warp for many time slices. The wait ends before the launch's note is forgotten. */
static bool has_paused(const Process *process, OpenLaunch *launch)
{
    const double flood_seconds = 0.25;
    const uint64_t most_launches = 1024;
    bool was_fresh = launch->is_fresh;
    launch->is_fresh = false;
    if (was_fresh)
        launch->paused_at = clock_seconds();
    return !was_fresh &&
           (!launch->log.gaps || clock_seconds() > launch->paused_at + flood_seconds ||
            past_latest_launch(process->history.past) > launch->log.number + most_launches);
}

/* A launch waits for its note, and until its events have paused: those of one warp may overtake
   those of another that they follow from. */
static void settle(void *argument, bool is_idle)
{
    Process *process = argument;
    uint64_t end = is_idle ? UINT64_MAX : past_latest_launch(process->history.past) + 1;
    if (process->latest && !has_paused(process, process->latest) && !is_idle)
        end = MIN(end, process->latest->log.number);
    follow_until(process, end);
    gauges_settle(process->gauges);
    spoils_find_readers(&process->history);
    tensors_match(process->tensors, &process->history, end);
}

static uint64_t failed_launch(void *argument)
{
    Process *process = argument;
    return episodes_failed_launch(process->history.episodes, process->step);
}

static bool has_news(void *argument)
{
    Process *process = argument;
    bool has_losses = losses_have_news(process->losses);
    bool has_growth = gauges_have_news(process->gauges);
    return episodes_have_news(process->history.episodes, process->step) || has_losses || has_growth;
}

static void take_state(void *argument, Code *code, Bytes state, bool is_final)
{
    Process *process = argument;
    const Reading *reading = process->history.reading;
    size_t table = fp_sites_offset(fp_settings(reading->settings));
    if (state.size < table + code->site_count * sizeof(FpState))
        return;
    if (fp_settings(reading->settings)->histogram)
        histogram_add(reading->job, reading->report, code->name,
                      (const uint64_t *)(state.data + FP_HISTOGRAM_OFFSET));
    const Kernel *kernel = find_kernel(process, code);
    const FpState *sites = (const FpState *)(state.data + table);
    for (uint32_t site = 0; site < code->site_count; site++)
        if (fp_is_loss(SITE_TAG(code, site)))
            losses_take_count(process->losses, code, site, sites[site].births[0], is_final);
    for (uint32_t site = 0; kernel && site < code->site_count; site++)
        for (FpBirth kind = 0; kind < FP_BIRTH_KINDS; kind++)
            episodes_finish_count(process->history.episodes, &kernel->known.counters[site][kind],
                                  sites[site].births[kind], is_final);
}

static Severity gravest_since(void *argument, uint64_t since)
{
    Process *process = argument;
    Severity gravest = episodes_gravest_since(process->history.episodes, since, process->step);
    return gauges_warned_at(process->gauges) > since ? MIN(gravest, SEVERITY_WARNING) : gravest;
}

static void close_process(void *argument, bool has_finished)
{
    Process *process = argument;
    if (!has_finished && process->latest)
        episodes_cut_off(process->history.episodes, process->latest->log.number);
    const Reading *reading = process->history.reading;
    if (reading->has_faulted)
        episodes_blame_crash(process->history.episodes, past_latest_launch(process->history.past));
    episodes_close(process->history.episodes, process->step);
    losses_close(process->losses);
    gauges_close(process->gauges);
    spoils_close(process->history.spoils);
    if (process->dropped_copies)
        *VEC_ADD(reading->job, &reading->report->remarks) =
            job_format(reading->job,
                       "%lu copies to the host came too fast to be followed; a value may have "
                       "reached the host where no fate says so",
                       process->dropped_copies);
    for (OpenLaunch *launch = process->launches; launch < process->launches + OPEN_LAUNCHES;
         launch++)
        story_release(&launch->log);
    tree_release(process->kernels);
}

static bool has_crashed(const Finding *finding)
{
    VEC_EACH (fate, &finding->fates) {
        if (!strcmp(fate->fate, "crash"))
            return true;
    }
    return false;
}

/* The CPU device tells of a fault as a finding, which is then part of a value's story. */
static void conclude(const Reading *reading)
{
    const Finding *findings = reading->report->findings.items;
    VEC_EACH (fault, &reading->report->findings) {
        for (size_t i = 0;
             !strcmp(fault->kind, "fault") && !fault->cause && i < reading->report->findings.count;
             i++) {
            if (findings[i].pid == fault->pid && has_crashed(&findings[i])) {
                fault->cause = i + 1;
                fault->cause_is_inferred = true;
            }
        }
    }
}

const Reader fp_reader = {open_process,         take_note,
                          take_event,           settle,
                          failed_launch,        take_state,
                          close_process,        .conclude = conclude,
                          .has_news = has_news, .gravest_since = gravest_since};
