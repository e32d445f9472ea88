/* From code that torch.compile or XLA generated to the line that it was made from. */
#pragma once

#include "record/stack.h"
#include "report/document/callers.h"

/* What an instruction does, which tells the operations of a fused kernel apart. */
typedef enum {
    DOES_UNKNOWN,
    DOES_ADD,
    DOES_MULTIPLY,
    DOES_DIVIDE,
    DOES_ROOT,
    DOES_LOG,
    DOES_EXP,
    DOES_CONVERT,
    DOES_SELECT, /* also a minimum or a maximum */
    DOES_COMPARE,
    DOES_STORE,
} Does;

typedef struct {
    SourceLine source; /* none if the code is not known to be generated */
    const char *module;
    const char *op;  /* the framework's name for it, if only one can have made the instruction */
    bool is_guessed; /* other lines are possible too */
} Original;

/* Of a launch of the symbol `kernel` from the frames `python`, in the process that has
   `source_maps`. `kernel_line` is the instruction's line in the generated kernel, or 0. */
Original original_find(Job *job, const LogHeader *log, EntryId source_maps, const char *kernel,
                       const HostFrames *python, unsigned kernel_line, Does does);
