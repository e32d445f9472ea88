/* What a graph holds, with the nodes of inner graphs in place of those. */
#pragma once

#include "agent/launch/transfer.h"
#include "base/vec.h"

typedef struct {
    CUgraphNode node;
    CUgraphNode child; /* the top-level node that it lies in, or null */
    bool is_disabled;  /* in the executable graph */
    NodeOrder order;   /* of that top-level node or its own; zeros unless the tool follows order */
} FoundNode;

/* A copy, a fill, an allocation or a free. */
typedef struct {
    FoundNode found;
    CUgraphNodeType type;
    size_t kernels_before;
    Transfer transfer; /* the last two have only `to.start`, and an allocation its `width` */
    bool is_filled;
} MemoryNode;

typedef struct {
    VEC(FoundNode) kernels;
    VEC(MemoryNode) memory;
    bool has_hidden_part;
    bool has_unknown_order; /* as in Work */
} Survey;

Survey graph_survey(Job *job, CUgraph graph);

/* The driver does not tell a conditional node's graphs except when it makes them. */
void graph_note_bodies(CUgraphNode node, const CUgraph *bodies, unsigned count);
