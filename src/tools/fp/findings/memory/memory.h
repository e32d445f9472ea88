/* Finds out where an Inf or NaN in device memory came from. */
#pragma once

#include "tools/fp/findings/memory/past.h"
#include "tools/fp/findings/origins.h"
#include "tools/fp/fp.h"

enum {
    MAX_SUSPECTS = 3
};

typedef struct {
    bool is_linked; /* then `origins` tell, and else the rest */
    Origins origins;
    HostWrite write;
    bool write_holds_it;           /* else it is only the host's latest there */
    Launch suspects[MAX_SUSPECTS]; /* that may have written it since, the latest first */
    unsigned suspect_count;
} Trace;

/* A value that a launch has loaded. */
typedef struct {
    uint64_t launch;
    uint64_t address;    /* 0 if it is unknown, and then those of its buffers stand for it */
    uint64_t parameters; /* a mask of those that the address is made from */
    FpClass class;
    FpFormat format;  /* none if the kernel may have widened it since */
    bool may_be_mask; /* it is -Inf */
    bool may_be_born; /* so only sure ties count, since a wrong one would hide a birth */
} Load;

struct History;

Trace memory_trace(struct History *history, Load load);

/* Ties a value that nothing explains to the latest of its class that was stored, if there is one.
 */
void memory_guess(struct History *history, uint64_t launch, FpClass class, Trace *trace);

/* Calls `take` for the origins of each value that a NOTE_TO_HOST may have found. */
void memory_trace_copy(struct History *history, const Note *note, FpClass class,
                       void (*take)(const Origins *origins, void *argument), void *argument);
