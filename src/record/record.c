#include "record/record.h"

enum {
    FIRST_ENTRY = sizeof(LogHeader) / LOG_UNIT,
    LOG_UNITS = ROSTER_OFFSET / LOG_UNIT
};

static Entry *entry_at(const LogHeader *log, EntryId id)
{
    return (Entry *)((const uint8_t *)log + (size_t)id * LOG_UNIT);
}

/* The size is claimed before the cursor moves, so a writer that is killed leaves no hole. */
Entry *log_append(LogHeader *log, size_t size)
{
    uint64_t units = align_up(size, LOG_UNIT) / LOG_UNIT;
    uint64_t id = MAX(atomic_load(&log->next), FIRST_ENTRY);
    while (id + units < LOG_UNITS) {
        Entry *entry = entry_at(log, (EntryId)id);
        uint32_t taken = 0;
        if (atomic_compare_exchange_strong(&entry->units, &taken, (uint32_t)units)) {
            atomic_store(&log->next, (EntryId)(id + units));
            return entry;
        }
        id += taken;
    }
    atomic_store(&log->overflowed, 1);
    return NULL;
}

static uint32_t units_of(const LogHeader *log, uint64_t id)
{
    if (id < FIRST_ENTRY || id >= LOG_UNITS)
        return 0;
    uint32_t units = atomic_load(&entry_at(log, (EntryId)id)->units);
    return id + units < LOG_UNITS ? units : 0;
}

const void *log_entry(const LogHeader *log, EntryId id, EntryKind kind, size_t least, size_t *size)
{
    *size = (size_t)units_of(log, id) * LOG_UNIT;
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
    EntryId next = id ? id + MAX(units_of(log, id), 1) : FIRST_ENTRY;
    return units_of(log, next) ? next : 0;
}
