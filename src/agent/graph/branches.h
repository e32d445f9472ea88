/* Which of a graph's own nodes follow which. Where more branches run side by side than a NodeOrder
   has, some nodes are taken to follow others that they need not. */
#pragma once

#include "agent/tool.h"

typedef struct {
    struct BranchNode *nodes; /* by handle */
    size_t count;
} Branches;

Branches branches_of(Job *job, CUgraph graph);
NodeOrder branches_find(Job *job, const Branches *branches, CUgraphNode node);
