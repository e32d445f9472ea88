/* The rows of a line table name inlined functions by offsets into .debug_str. That section serves
   a whole module, so a kernel's cut-out table gets one with only the names that it uses. */
#pragma once

#include "base/vec.h"

typedef struct {
    uint64_t before, after;
} MovedName;

typedef struct {
    Bytes all; /* the module's section */
    Buffer kept;
    VEC(MovedName) moved;
} InlinedNames;

/* Appends rows to `out`, with their names' offsets moved from `base` of `all` to 0 of `kept`.
   `operand_counts` is the header's list for the standard opcodes. False if they name nothing. */
bool inlined_names_move(Job *job, InlinedNames *names, uint64_t base, Bytes operand_counts,
                        Bytes rows, Buffer *out);
