/* The tools, as the agent and `inspect` know them. */
#pragma once

#include "rewrite/probe.h"

typedef enum {
    TOOL_NONE,
    TOOL_FP,
    TOOL_COUNT
} ToolId;

typedef struct {
    const char *name;
    Probe probe;
    /* The bytes of device memory that a kernel with so many sites needs. */
    uint64_t (*state_size)(const Settings *settings, uint32_t sites);
    uint64_t shared_size;         /* and those that all kernels of a context share */
    const char *const *gap_names; /* by bit of Probe.select's mask, ending with null */
} Tool;

extern const Tool tool_none, tool_fp;

static inline const Tool *tool_by_id(ToolId id)
{
    return id == TOOL_FP ? &tool_fp : &tool_none;
}
