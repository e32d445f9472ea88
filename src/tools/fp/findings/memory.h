/* What one process's device memory is known to hold: the recent launches with their pointers, the
   host's writes, and the places where an Inf or NaN was stored. It keeps a bounded past. */
#pragma once

#include "record/record.h"
#include "report/report.h"
#include "tools/fp/fp.h"

enum {
    MAX_ORIGINS = 6,
    MAX_SUSPECTS = 3
};

/* The episodes that a value may stem from. None for one that the program means to have. */
typedef struct {
    uint64_t episodes[MAX_ORIGINS];
    uint8_t count;
    Link link; /* the least sure on the way */
} Origins;

/* Keeps the earliest if there are too many. */
void origins_include(Origins *origins, const Origins *more);

typedef struct {
    uint64_t number;
    HostPlace place;
    EntryId kernel;
    LaunchState state;
    uint64_t first_pointer; /* in the history of all pointers */
    uint32_t pointer_count;
    uint16_t stream;
    bool was_given_inf; /* among its parameters; known only under --screen */
    bool saw_value;     /* it loaded or stored an Inf or NaN */
} Launch;

typedef struct {
    NoteKind kind; /* NOTE_LAUNCH if there is none */
    uint64_t launch, address, size;
    uint64_t detail; /* the note's source, pattern or poison */
    HostPlace place;
} HostWrite;

/* Where a loaded value came from. */
typedef struct {
    bool is_linked; /* then `origins` tell, and else the rest */
    Origins origins;
    HostWrite write;
    Launch suspects[MAX_SUSPECTS]; /* that may have written it since, the latest first */
    unsigned suspect_count;
} Trace;

typedef struct Memory Memory;

Memory *memory_open(Job *job, const LogHeader *log);
void memory_take_note(Memory *memory, const Note *note);

/* Null if it has not been noted, or is forgotten. */
Launch *memory_launch(const Memory *memory, uint64_t number);
uint64_t memory_latest_launch(const Memory *memory);

/* The origins of the stored values that it knows, from 0 on, and then null. */
const Origins *memory_origins(const Memory *memory, size_t number);

bool memory_same_buffer(Memory *memory, uint64_t launch, uint64_t a, uint64_t b);

/* In these, an address of 0 is unknown, and the launch's pointers then stand for it. */

void memory_spoil(Memory *memory, uint64_t launch, uint64_t address, FpClass class, FpFormat format,
                  const Origins *origins);

/* With `may_guess`, a value that nothing else explains is tied to the latest that was stored. */
Trace memory_trace(Memory *memory, uint64_t launch, uint64_t address, FpClass class,
                   bool may_guess);

/* The same for an operation whose operands in memory are not seen. It takes only sure ties, since a
   wrong one would hide a birth. The buffer that holds `output` is no operand. */
Trace memory_trace_operands(Memory *memory, uint64_t launch, uint64_t address, uint64_t output,
                            FpClass class);

/* The origins of what a NOTE_TO_HOST found. */
Origins memory_trace_copy(Memory *memory, const Note *note, FpClass class);
