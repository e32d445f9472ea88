/* Keeps the time for one process under the watchdog. */
#include "tools/hang/findings.h"
#include "tools/hang/findings/describe.h"
#include "tools/hang/settings.h"

enum {
    KEPT_LAUNCHES = 1 << 16,
    MOST_SHARED = 1 << 12,
};

typedef struct {
    uint64_t number;
    HostPlace place;
    GridShape grid;
} KnownLaunch;

typedef struct {
    Scene scene;
    VEC(Activity) contexts;
    KnownLaunch *launches;  /* a ring */
    Note latest, unchecked; /* launches */
    uint64_t busy_at;
} Process;

static void *open_process(const Reading *reading, uint32_t pid)
{
    Process *process = NEW(reading->scratch, Process, 1);
    process->scene = (Scene){reading, pid};
    process->launches = NEW(reading->scratch, KnownLaunch, KEPT_LAUNCHES);
    return process;
}

static void take_note(void *argument, const Note *note)
{
    Process *process = argument;
    Scene *scene = &process->scene;
    process->busy_at = clock_milliseconds();
    if (note->kind == NOTE_SHARE && scene->shared.count < MOST_SHARED)
        *VEC_ADD(scene->reading->scratch, &scene->shared) =
            (SharedRange){note->address, note->size};
    for (size_t i = 0; note->kind == NOTE_FREE && i < scene->shared.count; i++)
        if (scene->shared.items[i].address == note->address)
            scene->shared.items[i--] = scene->shared.items[--scene->shared.count];
    if (note->kind == NOTE_GRID)
        process->launches[note->launch % KEPT_LAUNCHES].grid = (GridNote){*note}.grid;
    if (note->kind != NOTE_LAUNCH)
        return;
    process->launches[note->launch % KEPT_LAUNCHES] = (KnownLaunch){note->launch, note->place};
    process->latest = *note;
    if (note->state != LAUNCH_CHECKED)
        process->unchecked = *note;
}

static void take_entry(void *argument, Entry *entry, size_t size)
{
    Process *process = argument;
    if (size >= sizeof(WatchEntry))
        *VEC_ADD(process->scene.reading->scratch, &process->contexts) =
            (Activity){(WatchEntry *)entry};
}

static void settle(void *argument, bool is_idle)
{
    (void)is_idle;
    Process *process = argument;
    VEC_EACH (context, &process->contexts) {
        activity_update(process->scene.reading->scratch, context);
        if (watch_is_stalled(context->entry))
            process->busy_at = clock_milliseconds();
        VEC_EACH (launch, &context->launches) {
            const KnownLaunch *known = &process->launches[launch->number % KEPT_LAUNCHES];
            if ((uint32_t)known->number != launch->number)
                continue;
            launch->note = (Note){.launch = known->number, .place = known->place};
            launch->grid = known->grid;
        }
    }
}

/* 0 until there have been enough copies to tell whether it gets on. */
static uint64_t running_time(const Running *launch)
{
    return launch->copies > RECENT_COPIES ? launch->ran_at - launch->first_seen : 0;
}

/* For how long the context has had work with no sign of a checked kernel. */
static uint64_t unseen_time(const Activity *context)
{
    uint64_t busy_since = context->entry->busy_since, since = MAX(busy_since, context->seen_at);
    return busy_since && context->copied_at > since ? context->copied_at - since : 0;
}

static Delay delay(void *argument)
{
    const Process *process = argument;
    uint64_t timeout = timeout_milliseconds(hang_settings(process->scene.reading->settings));
    Delay found = {.has_launched = process->latest.launch,
                   .idle = clock_milliseconds() - process->busy_at};
    VEC_EACH (context, &process->contexts) {
        /* The driver is also silent while it compiles. */
        uint64_t allowed = MAX(timeout, 2 * (uint64_t)WATCH_SHORTEST) *
                           (context->entry->is_asking ? BUSY_HOST_FACTOR : 1);
        found.is_overdue |= unseen_time(context) >= allowed;
        VEC_EACH (launch, &context->launches) {
            found.is_overdue |= running_time(launch) >= MAX(timeout, WATCH_SHORTEST);
            found.has_slow_launch |= running_time(launch) >= WATCH_SHORTEST;
        }
    }
    return found;
}

/* A program that gives up or is interrupted before the timeout is described too. */
static void close_process(void *argument, bool has_finished)
{
    const Process *process = argument;
    const Scene *scene = &process->scene;
    const Report *report = scene->reading->report;
    size_t before = report->findings.count;
    if (has_finished || (!report->was_stopped && !report->exit_code))
        return;
    VEC_EACH (context, &process->contexts) {
        VEC_EACH (launch, &context->launches) {
            if (running_time(launch) >= WATCH_SHORTEST)
                describe_launch(scene, context, launch);
        }
        if (report->was_stopped && !context->launches.count &&
            unseen_time(context) >= WATCH_SHORTEST)
            describe_unseen(scene, &process->unchecked, unseen_time(context));
    }
    uint64_t idle = clock_milliseconds() - process->busy_at;
    if (report->findings.count == before && report->was_stopped && process->latest.launch &&
        idle >= WATCH_SHORTEST)
        describe_idle(scene, &process->latest, idle);
}

const Reader hang_reader = {.open = open_process,
                            .take_note = take_note,
                            .take_entry = take_entry,
                            .settle = settle,
                            .delay = delay,
                            .close = close_process};
