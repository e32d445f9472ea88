/* Graphs, as the program builds them. */
#pragma once

#include "cpu/driver/work/operation.h"

/* Zero-initialise to start one. */
typedef struct {
    CUgraphNode *items;
    size_t count;
} Nodes;

void nodes_add(Nodes *nodes, CUgraphNode node);
bool nodes_hold(const Nodes *nodes, CUgraphNode node);
void nodes_merge(Nodes *nodes, const Nodes *more);
void nodes_clear(Nodes *nodes);

struct CUgraph_st {
    Object object;
    Nodes nodes;      /* in the order of their creation */
    bool is_borrowed; /* a node or a capture owns it */
};

struct CUgraphNode_st {
    Object object;
    CUgraph graph;
    size_t index;
    uint64_t original_id; /* of the node that it is a clone of */
    Nodes after;
    Operation operation;
    CUgraph child;    /* runs in place of the operation */
    void **pointers;  /* to a kernel's parameters, once the program has asked for them */
    bool is_disabled; /* only in an executable graph */
};

CUgraph graph_new(void);
CUgraph graph_clone(CUgraph graph);
void graph_delete(CUgraph graph);

/* These take over the operation. */
CUgraphNode graph_add(CUgraph graph, Operation operation, const Nodes *after);
void node_replace(CUgraphNode node, Operation operation);

CUgraphNodeType node_type(CUgraphNode node);
bool node_is(CUgraphNode node, CUgraphNodeType type);

/* CUDA lets such a graph be neither cloned nor made a child. */
bool graph_has_memory_nodes(CUgraph graph);

/* The node of `clone`, or of a graph within it, that was made from `original`. Null if none. */
CUgraphNode graph_find_clone(CUgraph clone, CUgraphNode original);
