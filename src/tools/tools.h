/* The tools, as the agent and `inspect` know them. */
#pragma once

#include "rewrite/rewrite.h"

typedef enum {
    TOOL_NONE,
    TOOL_FP,
    TOOL_HANG,
    TOOL_FENCE,
    TOOL_DIVERGE,
    TOOL_PORT,
    TOOL_SCREEN, /* what fp becomes under --screen */
    TOOL_COUNT
} ToolId;

typedef struct {
    const char *name;
    Probe probe;
    /* The bytes of device memory that a kernel with so many sites needs. */
    uint64_t (*state_size)(const Settings *settings, uint32_t sites);
    uint64_t shared_size;         /* and those that all kernels of a context share */
    const char *const *gap_names; /* by bit of Probe.select's mask, ending with null */
    bool observes;        /* on the CPU device it has an observer, and nothing is rewritten */
    bool watches;         /* its state is the watchdog's notes */
    bool counts;          /* its state is counters, which reach the launcher without any event */
    bool weighs_crowds;   /* it needs to know how many warps share a scheduler */
    bool varies_by_run;   /* its code depends on more than the kernel, and is not cached */
    bool searches_copies; /* the journal says which copies from the host hold an Inf or NaN */
    bool compares_copies; /* the journal has digests of what crosses the bus */
    /* Unless null, the journal has each launch's shape, with this mask for its kernel. */
    unsigned (*traits)(Job *job, const Kernel *kernel, const Rewritten *rewritten);
} Tool;

extern const Tool tool_none, tool_fp, tool_hang, tool_fence, tool_diverge, tool_port, tool_screen;

static inline uint64_t tool_state_size(const Tool *tool, const Settings *settings, uint32_t sites)
{
    return tool->state_size ? tool->state_size(settings, sites) : 0;
}

static inline const Tool *tool_by_id(ToolId id)
{
    static const Tool *const tools[TOOL_COUNT] = {
        &tool_none, &tool_fp, &tool_hang, &tool_fence, &tool_diverge, &tool_port, &tool_screen};
    return id < TOOL_COUNT ? tools[id] : &tool_none;
}
