#include "agent/graph/branches.h"

#include <stdlib.h>

typedef struct BranchNode {
    CUgraphNode handle;
    NodeOrder order;
    size_t waits; /* for so many that have no place yet */
    VEC(struct BranchNode *) successors;
} BranchNode;

static int by_handle(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const BranchNode *)left)->handle;
    uintptr_t b = (uintptr_t)((const BranchNode *)right)->handle;
    return (a > b) - (a < b);
}

static BranchNode *find(Job *job, const Branches *branches, CUgraphNode handle)
{
    BranchNode *found =
        bsearch(&(BranchNode){handle}, branches->nodes, branches->count, sizeof *found, by_handle);
    if (!found)
        fail(job, REASON_GRAPH, "the driver does not show all of the graph's nodes");
    return found;
}

static Branches read_graph(Job *job, CUgraph graph)
{
    size_t count = 0, edges = 0;
    CHECK(job, cuGraphGetNodes, graph, NULL, &count);
    CHECK(job, cuGraphGetEdges, graph, NULL, NULL, NULL, &edges);
    CUgraphNode *handles = NEW(job, CUgraphNode, count);
    CUgraphNode *from = NEW(job, CUgraphNode, edges), *to = NEW(job, CUgraphNode, edges);
    if (count)
        CHECK(job, cuGraphGetNodes, graph, handles, &count);
    if (edges)
        CHECK(job, cuGraphGetEdges, graph, from, to, NEW(job, CUgraphEdgeData, edges), &edges);
    Branches branches = {NEW(job, BranchNode, count), count};
    for (size_t i = 0; i < count; i++)
        branches.nodes[i].handle = handles[i];
    qsort(branches.nodes, count, sizeof(BranchNode), by_handle);
    for (size_t i = 0; i < edges; i++) {
        BranchNode *earlier = find(job, &branches, from[i]), *later = find(job, &branches, to[i]);
        *VEC_ADD(job, &earlier->successors) = later;
        later->waits++;
    }
    return branches;
}

static void follow(NodeOrder *order, const NodeOrder *earlier)
{
    for (unsigned branch = 0; branch < GRAPH_BRANCHES; branch++)
        order->reached[branch] = MAX(order->reached[branch], earlier->reached[branch]);
}

/* It lengthens the first branch whose last node it follows, or else the last branch. */
static void place(NodeOrder *order, NodeOrder tails[GRAPH_BRANCHES])
{
    unsigned branch = 0;
    while (branch + 1 < GRAPH_BRANCHES && order->reached[branch] != tails[branch].reached[branch])
        branch++;
    follow(order, &tails[branch]);
    order->branch = branch;
    order->reached[branch]++;
    tails[branch] = *order;
}

Branches branches_of(Job *job, CUgraph graph)
{
    Branches branches = read_graph(job, graph);
    NodeOrder tails[GRAPH_BRANCHES] = {0};
    VEC(BranchNode *) ready = {0};
    for (size_t i = 0; i < branches.count; i++)
        if (!branches.nodes[i].waits)
            *VEC_ADD(job, &ready) = &branches.nodes[i];
    while (ready.count) {
        BranchNode *node = ready.items[--ready.count];
        place(&node->order, tails);
        VEC_EACH (next, &node->successors) {
            follow(&(*next)->order, &node->order);
            if (!--(*next)->waits)
                *VEC_ADD(job, &ready) = *next;
        }
    }
    return branches;
}

NodeOrder branches_find(Job *job, const Branches *branches, CUgraphNode node)
{
    return find(job, branches, node)->order;
}
