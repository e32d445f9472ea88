/* What the agent keeps of an executable graph. */
#pragma once

#include "agent/graph/survey.h"
#include "agent/launch/record.h"

typedef struct {
    FoundNode found; /* in the graph that was instantiated */
    bool needs_residency;
    CUkernelNodeAttrValue cluster;
    unsigned plan;         /* as in LaunchRecord */
    _Atomic bool is_fixed; /* it cannot be switched between replays */
    KernelFacts *facts;
    CUDA_KERNEL_NODE_PARAMS original; /* but for the arguments, which are packed below */
    Buffer parameters, spare;         /* an update that fails needs the old ones back */
    HostPlace place;
    bool is_chosen; /* then it runs a twin, unless there is a failure */
    Failure failure;
    Choice choice; /* for the replay under way */
} KernelNode;

typedef struct {
    Job job;
    CUgraphExec exec;
    CUgraph graph;           /* the one that was instantiated; null unless it is kept */
    VEC(KernelNode) kernels; /* a kernel's place here is its number within a replay */
    VEC(MemoryNode) memory;
    LaunchRecord *launches; /* one a kernel, of the replay under way */
    LaunchMark *marks;      /* likewise */
    VEC(ContextEntry *) contexts;
    CUdeviceptr base; /* its LaunchBase */
    uint64_t replays;
    bool has_unknown_order; /* as in Work */
    Failure hidden;         /* why some of its kernels may be missing above */
} CheckedGraph;

CheckedGraph *graph_find(CUgraphExec exec);

/* Null if the driver does not name the node's kernel. */
Twin *graph_twin(const CUDA_KERNEL_NODE_PARAMS *params);

/* Makes the node run its twin or the original from the next replay on, if it can be changed. */
void graph_switch(CheckedGraph *checked, KernelNode *kernel, bool is_chosen);

/* A node is changed through its handle in the program's graph. So that graph is kept, even if the
   program destroys it, until graph_release(). False if there is no memory. */
bool graph_keep(CheckedGraph *checked, CUgraph graph);
void graph_release(const CheckedGraph *checked);
