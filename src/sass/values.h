/* Which result each instruction reads, as a graph. Its nodes are the instructions, then the
   entry, then joins: places where a register holds one of several results. */
#pragma once

#include "sass/program.h"

#define NO_NODE UINT32_MAX

typedef struct {
    uint32_t node; /* NO_NODE for a register that nothing has written */
    uint16_t id;   /* the register that it is read from */
    uint8_t part;  /* its place among the node's consecutive results */
} Source;

typedef struct {
    uint32_t count;
    uint32_t entry;  /* stands for the arguments of a separately compiled function */
    uint32_t *first; /* by node, into `sources`; a last one ends the list */
    Source *sources;
} Values;

/* A call out of the section reads and writes the ABI's registers. One that `opaque` marks, by
   instruction, is not followed, and is itself the source of what its callee writes. */
Values program_values(Job *job, const Program *program, const Liveness *liveness,
                      const bool *opaque);

/* What instruction `index` finds in a register that it reads. */
Source values_read(const Values *values, uint32_t index, unsigned id);

#define SOURCES_EACH(source, values, node)                                                         \
    /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                                               \
    for (const Source *source = &(values)->sources[(values)->first[node]];                         \
         (source) < &(values)->sources[(values)->first[(node) + 1]]; (source)++)
