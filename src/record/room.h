/* The log's memory: how a process maps it, and how slabs are claimed and given back. */
#pragma once

#include "record/record.h"

/* The launcher, and each writer by its number, locks one byte of the log's file. The lock goes with
   the last descriptor and mapping, so it tells of an end in any PID namespace. */
enum {
    LAUNCHER_BYTE = 0
};

/* Null, with errno set, if that fails. Under a limit on address space only what is in use is
   mapped, and the mapping grows in place. */
LogHeader *log_map(int file);
void log_unmap(LogHeader *log);

/* Whether the first `size` bytes are mapped, if need be from now on. */
bool log_reach(const LogHeader *log, uint64_t size);

bool log_lock_byte(int file, uint32_t byte);
bool log_byte_is_locked(int file, uint32_t byte);

/* The first of `count` zeroed slabs in a row that now are this process's, or 0 if the log is full.
 */
uint32_t slabs_claim(LogHeader *log, uint32_t count);

/* Past the last slab that was ever claimed. */
uint32_t slabs_end(const LogHeader *log);

static inline uint32_t slab_writer(const LogHeader *log, uint32_t slab)
{
    return log->slabs[slab] / SLAB_WRITER;
}

static inline bool slab_starts_entry(const LogHeader *log, uint32_t slab)
{
    return log->slabs[slab] & SLAB_STARTS_ENTRY;
}

/* For the launcher: frees the writer's slabs from `first` up to `end`. */
void slabs_release(LogHeader *log, uint32_t writer, uint32_t first, uint32_t end);
