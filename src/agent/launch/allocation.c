#include "agent/launch/allocation.h"

#include "agent/journal.h"

void memory_note_allocation(Note call, Range range, bool is_filled)
{
    ranges_add(range);
    call.kind = NOTE_ALLOCATE;
    call.address = range.start;
    call.size = range.size;
    call.was_filled = is_filled;
    journal_write(&call);
}

void memory_note_free(Note call, Range range)
{
    call.kind = NOTE_FREE;
    call.address = range.start;
    call.size = range.size;
    if (ranges_remove(range) && range.kind != RANGE_LENT)
        journal_write(&call);
}
