/* A tool within the program. Each defines `const ToolAgent NAME_agent`, and any member may be null.
   The hooks are called from any thread. cli/tool.h has the launcher's side. */
#pragma once

#include "agent/driver.h"
#include "record/record.h"
#include "rewrite/rewrite.h"

typedef struct Context Context;
typedef struct LaunchRecord LaunchRecord;
typedef struct Transfer Transfer;
typedef struct Twin Twin;
typedef struct Variant Variant;

enum {
    GRAPH_BRANCHES = 8
};

/* Where a node stands in its graph, whose nodes are strung into a few branches. */
typedef struct {
    uint32_t branch;
    uint32_t reached[GRAPH_BRANCHES]; /* how many nodes of each it follows, or is */
} NodeOrder;

/* A call that orders work. Each has a stream, an event, or both. */
typedef enum {
    ORDER_RECORD,   /* without a stream, of a whole context */
    ORDER_WAIT,     /* likewise */
    ORDER_SEEN,     /* the host has seen it end; with neither, all work so far */
    ORDER_UNKNOWN,  /* the stream waits for, or tells, something that the agent cannot follow */
    ORDER_DESTROYED /* the event */
} Ordering;

/* What one call puts into a stream: a launch, or all those of a graph's replay. */
typedef struct {
    CUcontext context; /* null if every launch is skipped */
    CUstream stream;
    const CUlaunchConfig *config; /* null for a whole replay */
    const LaunchRecord *launches;
    size_t count;
    bool has_unknown_order; /* its graph has nodes that wait for the outside, or signal to it */
    bool is_refused;        /* by the driver; known only afterwards */
    uint64_t own[16];       /* zeroed, for the tool to carry from before the call to after it */
} Work;

typedef struct {
    const Probe *probe; /* the code that goes into kernels */

    size_t context_size; /* of Context.own */
    /* Before the first twin is loaded there, during a visit. After a failure it may come again. */
    void (*open_context)(Job *job, Context *context);
    /* These surround a call that may end the context. The second gets what the first gave, unless
       that is null. Without `goes_on`, the tool must leave the context alone for good. */
    void *(*pause_context)(Context *context);
    void (*resume_context)(void *paused, bool goes_on);

    /* A kernel has been rewritten. The tool may keep what it learns in twin->entry->own. */
    void (*rewritten)(Job *job, const Twin *twin, const Kernel *kernel, const Rewritten *rewritten);

    /* A launch or a graph's node is about to be set up. It gives LaunchRecord.plan, and may fill in
       the twin's added `parameter`. That and `variant` are null where the original must run. */
    unsigned (*plan)(const Twin *twin, const Variant *variant, const CUlaunchConfig *config,
                     void *parameter);
    void (*before_work)(Work *work);
    void (*after_work)(Work *work);
    /* Where a graph allows it, its first chosen launch is a work of its own, and the rest none. */
    bool isolates_launch;

    /* Whether a launch that the options have chosen is to run its twin, as one of `count` in its
       work. If so, it is planned anew. It has no number yet if it is a node. */
    bool (*chooses)(const LaunchRecord *launch, size_t count);
    /* Such a launch counts as checked only once the tool has added it to `observed_launches`. */
    bool judges_later;

    /* The driver has accepted such a call. A tool with this hook also gets each node's order. */
    void (*ordered)(Ordering kind, CUstream stream, CUevent event);

    /* The rest comes only if the launcher reads the journal. */

    /* The driver has accepted a launch. By default, journal_write_launch() gets the note. */
    void (*launched)(const LaunchRecord *launch, Note note);

    /* `stream` has accepted a copy or a fill, and not captured it. `call` gives the launch and the
       place. With `is_done`, data for the host has arrived. */
    void (*transferred)(const Transfer *transfer, Note call, CUstream stream, bool is_done);

    /* New memory, usable in the order of `stream`, or at once if that is null. True if the tool has
       filled it. A graph captures such a fill, which the second hook then recognises. */
    bool (*allocated)(CUdeviceptr address, size_t size, CUstream stream);
    bool (*is_own_fill)(const Transfer *fill);

    /* Physical memory has been mapped. True if the tool will fill it. */
    bool (*mapped)(CUmemGenericAllocationHandle handle);

    /* Another process, or another API, can write the allocation at this address from now on. */
    void (*shared)(CUdeviceptr address);
} ToolAgent;

/* In tools/: the descriptor for LogHeader.tool. */
const ToolAgent *tool_agent(uint32_t number);
