#include "agent/tally.h"

#include "agent/context.h"
#include "agent/journal.h"
#include "agent/place.h"
#include "agent/session.h"

LaunchMark launch_mark(const LaunchRecord *launch, HostPlace place)
{
    if (launch->state != LAUNCH_CHECKED || !launch->profile)
        return (LaunchMark){0};
    return (LaunchMark){session_log(), launch->profile->entry, launch->number, launch->replay,
                        place};
}

static void note_shape(const LaunchRecord *launch, const KernelEntry *entry, Note note)
{
    const Context *context = context_current();
    if (!entry || !context || launch->state == LAUNCH_SKIPPED || !launch->grid[0])
        return;
    note.kind = NOTE_SHAPE;
    note.shaped = session_id(entry);
    note.traits = entry->traits;
    note.multiprocessors = context->multiprocessors;
    memcpy(note.grid, launch->grid, sizeof note.grid);
    memcpy(note.block, launch->block, sizeof note.block);
    journal_write(&note);
}

void tally_launch(const LaunchRecord *launch, const HostPlace *place)
{
    KernelEntry *entry = launch->profile ? launch->profile->entry : NULL;
    kernel_count_launch(entry, launch->state, launch->failure);
    if (!journal_is_kept())
        return;
    Note note = {.launch = launch->number,
                 .place = place ? *place : place_here(),
                 .kernel = session_id(entry),
                 .state = launch->state};
    if (session_tool()->traits)
        note_shape(launch, entry, note);
    else
        journal_write_launch(&note, launch->parameters);
}
