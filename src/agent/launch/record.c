#include "agent/launch/record.h"

#include "agent/host/place.h"
#include "agent/journal.h"
#include "agent/session.h"
#include "base/hash.h"

#include <pthread.h>

bool launch_is_cooperative(const LaunchRecord *launch)
{
    const CUlaunchAttribute *attributes = launch->config->attrs;
    for (unsigned i = 0; attributes && i < launch->config->numAttrs; i++)
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && attributes[i].value.cooperative)
            return true;
    return launch->is_cooperative;
}

bool launch_is_wanted(const LaunchRecord *launch, size_t count)
{
    return !session_samples() || session_tool()->chooses(launch, count);
}

unsigned launch_plan(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                     void *parameter)
{
    return session_tool()->plan ? session_tool()->plan(twin, variant, config, parameter) : 0;
}

void work_begin(Work *work)
{
    if (session_tool()->before_work)
        session_tool()->before_work(work);
}

void work_end(Work *work)
{
    if (session_tool()->after_work)
        session_tool()->after_work(work);
}

LaunchMark launch_mark(const LaunchRecord *launch, HostPlace place)
{
    if (!launch->facts)
        return (LaunchMark){0};
    return (LaunchMark){session_log(),
                        launch->facts->entry,
                        launch->number,
                        launch->replay,
                        place,
                        launch->state,
                        launch->state == LAUNCH_CHECKED && session_observes(),
                        launch->state == LAUNCH_CHECKED && session_tool()->judges_later};
}

static uint16_t stream_hash(CUstream stream)
{
    uint64_t name = stream == CU_STREAM_PER_THREAD ? pthread_self()
                    : stream == CU_STREAM_LEGACY   ? 0
                                                   : (uintptr_t)stream;
    return (uint16_t)(name ? hash_add(0, name) : 0);
}

void launch_note(const LaunchRecord *launch, const HostPlace *place)
{
    KernelEntry *entry = launch->facts ? launch->facts->entry : NULL;
    kernel_count_launch(entry, launch->state, launch->failure);
    if (entry && launch->facts->unchecked_callee && !session_ignores())
        process_note_unchecked(session_log(), launch->facts->unchecked_callee);
    if (!journal_is_kept())
        return;
    Note note = {.launch = launch->number,
                 .place = place ? *place : place_here(),
                 .kernel = session_id(entry),
                 .stream = stream_hash(launch->stream),
                 .state = launch->state,
                 .threads = {(uint16_t)launch->block[0], (uint16_t)launch->block[1]}};
    if (session_tool()->launched)
        session_tool()->launched(launch, note);
    else
        journal_write_launch(&note, launch->parameters);
}
