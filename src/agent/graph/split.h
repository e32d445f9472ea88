/* Replays a graph in three parts, so that one of its launches runs by itself. */
#pragma once

#include "agent/graph/state.h"

typedef enum {
    PART_BEFORE, /* all that the launch depends on */
    PART_LAUNCH,
    PART_AFTER,
    PART_ALL
} GraphPart;

typedef struct {
    Job job;
    CUgraphExec exec;
    VEC(struct SplitNode {
        CUgraphNode node;
        GraphPart part;
        bool is_switched; /* it does work, and the program has left it enabled */
    })
    nodes;
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config; /* of the launch */
} Split;

/* False for a graph with a node that cannot be turned off. Otherwise it needs split_close(). */
bool split_open(Split *split, const CheckedGraph *checked, const KernelNode *kernel);

/* Leaves only that part enabled. */
CUresult split_choose(const Split *split, GraphPart part);

void split_close(Split *split);
