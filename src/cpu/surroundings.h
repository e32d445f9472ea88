/* What else could write the memory that a kernel reads. Only the driver knows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From the least exposed on. */
typedef enum {
    OWNED_BY_DEVICE,
    OWNED_BY_HOST,  /* pinned or managed: the host writes it without a call */
    OWNED_BY_ANYONE /* registered: another process may have it too */
} MemoryOwner;

typedef struct {
    uint64_t epoch;     /* changes when work ends or pauses, or the host starts to wait */
    uint64_t questions; /* how often the host has been told that work is not ready */
    bool host_waits;    /* some thread of it does, in the driver */
    bool others_run;    /* other work is under way and not paused */
    /* Every thread of the host waits, and all other work waits or is paused as of this epoch. */
    bool is_still;
} Situation;

typedef struct {
    /* A kernel is paused while it writes nothing and waits for memory to change. It gives the epoch
       after which it last saw that memory unchanged, or 0 if it runs. */
    Situation (*look)(uint64_t paused_at);
    MemoryOwner (*owner_of)(uint64_t address);
} Surroundings;
