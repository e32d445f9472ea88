#include "record/record.h"

#include "record/room.h"

static Entry *entry_at(const LogHeader *log, EntryId id)
{
    return (Entry *)((const uint8_t *)log + (size_t)id * LOG_UNIT);
}

/* A large entry has slabs of its own. Small ones share a slab, and a filler tells the reader that
   no more will come there. */
static EntryId find_place(LogHeader *log, uint32_t units)
{
    if (units > SLAB_UNITS / 2)
        return slabs_claim(log, (units + SLAB_UNITS - 1) / SLAB_UNITS) * SLAB_UNITS;
    EntryId id = log->view.next;
    uint32_t left = (SLAB_UNITS - id % SLAB_UNITS) % SLAB_UNITS;
    if (units > left && left) {
        entry_at(log, id)->units = left;
        log_publish(entry_at(log, id), ENTRY_FILLER);
    }
    if (units > left)
        id = slabs_claim(log, 1) * SLAB_UNITS;
    log->view.next = id ? id + units : 0;
    return id;
}

Entry *log_append(LogHeader *log, size_t size)
{
    uint32_t units = (uint32_t)(align_up(MIN(size, LOG_SIZE), LOG_UNIT) / LOG_UNIT);
    pthread_mutex_lock(&log->view.lock);
    EntryId id = find_place(log, units);
    if (id)
        entry_at(log, id)->units = units;
    else
        log->overflowed = true;
    pthread_mutex_unlock(&log->view.lock);
    return id ? entry_at(log, id) : NULL;
}

uint32_t log_units(const LogHeader *log, EntryId id)
{
    if (id < FIRST_SLAB * SLAB_UNITS || !log_reach(log, ((uint64_t)id + 1) * LOG_UNIT))
        return 0;
    uint32_t units = entry_at(log, id)->units;
    return log_reach(log, ((uint64_t)id + units) * LOG_UNIT) ? units : 0;
}

const void *log_entry(const LogHeader *log, EntryId id, EntryKind kind, size_t least, size_t *size)
{
    *size = (size_t)log_units(log, id) * LOG_UNIT;
    bool fits = *size >= least && *size && atomic_load(&entry_at(log, id)->kind) == kind;
    return fits ? entry_at(log, id) : NULL;
}

JobRank log_rank(const ProcessEntry *process)
{
    JobRank rank = process ? process->rank : (JobRank){0};
    bool is_valid = rank.starter && rank.starter < STARTER_COUNT && rank.number < MOST_RANKS &&
                    rank.size <= MOST_RANKS;
    return is_valid ? rank : (JobRank){0};
}

EntryId log_next(const LogHeader *log, EntryId id)
{
    EntryId next = id + MAX(log_units(log, id), 1);
    if (next / SLAB_UNITS == id / SLAB_UNITS && log_units(log, next))
        return next;
    for (uint32_t slab = (next + SLAB_UNITS - 1) / SLAB_UNITS; slab < slabs_end(log); slab++)
        if (slab_starts_entry(log, slab) && log_units(log, slab * SLAB_UNITS))
            return slab * SLAB_UNITS;
    return 0;
}
