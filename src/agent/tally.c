#include "agent/tally.h"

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
    journal_write_launch(&note, launch->parameters);
}
