#include "tools/hang/observer/vigil.h"

#include "tools/hang/observer/repeat.h"

#include <stdio.h>

bool has_lasted_timeout(const Watch *watch, double since)
{
    return (clock_seconds() - since) * 1000 >= (double)timeout_milliseconds(watch->settings);
}

bool is_late(const Watch *watch)
{
    return watch->settings->timeout && has_lasted_timeout(watch, watch->started);
}

void watch_withdraw(Watch *watch)
{
    if (watch->standing)
        watch->standing->is_withdrawn = true;
    if (watch->foresight.finding)
        watch->foresight.finding->is_withdrawn = false;
    watch->standing = NULL;
    watch->has_standing_hang = false;
}

void watch_publish(Job *job, Watch *watch, Draft draft, Detail evidence, bool ends_program)
{
    draft.details.items = job_copy(job, draft.details.items, draft.details.count * sizeof(Detail));
    draft.details.capacity = draft.details.count;
    *VEC_ADD(job, &draft.details) = evidence;
    bool is_hang = draft.severity == SEVERITY_ERROR;
    if (is_hang)
        add_replay(job, &draft, &watch->foresight);
    draft.ends_program = ends_program;
    draft.is_provisional = !ends_program;
    if (ends_program && !ftrylockfile(stdout)) { /* what the program has printed must not be lost */
        fflush_unlocked(stdout);
        funlockfile(stdout);
    }
    FindingEntry *earlier = watch->standing, *foreseen = watch->foresight.finding;
    if (ends_program && earlier)
        earlier->is_withdrawn = true;
    if (foreseen)
        foreseen->is_withdrawn = is_hang;
    watch->standing = observed_finding(watch->launch, &draft);
    watch->has_standing_hang = is_hang;
    if (earlier)
        earlier->is_withdrawn = true;
}

void play_stretch(Sandbox *box, void *argument)
{
    const Stretch *stretch = argument;
    uint64_t start = box->steps;
    for (uint64_t i = 0; i < stretch->rounds && box->steps - start < stretch->steps; i++)
        play_round(box);
}
