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
    unsigned counters_per_site;
    const char *const *gap_names; /* by bit of Probe.select's mask, ending with null */
} Tool;

extern const Tool tool_none, tool_fp;

static inline const Tool *tool_by_id(ToolId id)
{
    return id == TOOL_FP ? &tool_fp : &tool_none;
}
