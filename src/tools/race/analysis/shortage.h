/* The detector's memory. Running out never ends the program: the detector goes on knowing less, so
   a launch during which the count of shortages rose reports nothing more and counts as unchecked.
 */
#pragma once

#include <stdatomic.h>
#include <stdlib.h>

extern _Atomic unsigned race_shortages;

/* Zeroed, or null. */
static inline void *race_alloc(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        race_shortages++;
    return memory;
}

/* For small records that come and go: glibc's calloc skips its per-thread cache, and takes a lock.
 */
static inline void *race_alloc_unset(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        race_shortages++;
    return memory;
}
