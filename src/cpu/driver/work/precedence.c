#include "cpu/driver/work/precedence.h"

#include "cpu/driver/work/stream.h"

static uint64_t launch_count;
static LaunchSet seen_by_host;

static uint64_t bits_as_of(LaunchSet set, uint64_t newest)
{
    return newest - set.newest < OVERLAP_WINDOW ? set.bits << (newest - set.newest) : 0;
}

void launches_add(LaunchSet *set, LaunchSet added)
{
    uint64_t newest = MAX(set->newest, added.newest);
    *set = (LaunchSet){newest, bits_as_of(*set, newest) | bits_as_of(added, newest)};
}

LaunchSet launches_before(CUstream stream)
{
    LaunchSet before = seen_by_host;
    for (CUstream other = stream->context->streams; other; other = other->next)
        if (other == stream || streams_are_ordered(stream, other))
            launches_add(&before, other->launches);
    return before;
}

void launches_note_seen(LaunchSet seen)
{
    launches_add(&seen_by_host, seen);
}

LaunchSet launches_queue(CUstream stream, Operation *operation)
{
    uint64_t previous = stream->last_launch;
    stream->launches = launches_before(stream);
    stream->last_launch = 0;
    if (operation->kind != DO_KERNEL)
        return stream->launches;
    uint64_t number = stream->last_launch = ++launch_count, in_context = 0;
    for (CUstream other = stream->context->streams; other; other = other->next)
        in_context |= bits_as_of(other->launches, number);
    bool may_overlap = operation->kernel.is_dependent && number - previous < OVERLAP_WINDOW &&
                       !(bits_as_of(seen_by_host, number) >> (number - previous) & 1);
    operation->kernel.overlaps = (Overlaps){
        number, in_context & ~bits_as_of(stream->launches, number), may_overlap ? previous : 0};
    launches_add(&stream->launches, (LaunchSet){number, 1});
    return stream->launches;
}
