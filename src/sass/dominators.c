/* By the iteration of Cooper, Harvey and Kennedy. */
#include "sass/dominators.h"

/* Over the blocks, and one more that stands for the end. */
typedef struct {
    const Indices *successors;
    uint32_t end;
    uint32_t *rank; /* in a postorder from the end */
    uint32_t *dominator;
} Graph;

static Indices *link_backwards(Job *job, const Graph *graph)
{
    Indices *predecessors = NEW(job, Indices, graph->end + 1);
    for (uint32_t b = 0; b < graph->end; b++) {
        VEC_EACH (next, &graph->successors[b])
            *VEC_ADD(job, &predecessors[*next]) = b;
        if (!graph->successors[b].count)
            *VEC_ADD(job, &predecessors[graph->end]) = b;
    }
    return predecessors;
}

static Indices postorder(Job *job, const Graph *graph)
{
    const Indices *predecessors = link_backwards(job, graph);
    Indices order = {0}, work = {0};
    uint32_t *followed = NEW(job, uint32_t, graph->end + 1);
    bool *seen = NEW(job, bool, graph->end + 1);
    *VEC_ADD(job, &work) = graph->end;
    while (work.count) {
        uint32_t b = work.items[work.count - 1];
        if (followed[b] == predecessors[b].count) {
            graph->rank[b] = (uint32_t)order.count;
            *VEC_ADD(job, &order) = b;
            work.count--;
            continue;
        }
        uint32_t earlier = predecessors[b].items[followed[b]++];
        if (!seen[earlier])
            *VEC_ADD(job, &work) = earlier;
        seen[earlier] = true;
    }
    return order;
}

static uint32_t common_dominator(const Graph *graph, uint32_t a, uint32_t b)
{
    while (a != b) {
        if (graph->rank[a] < graph->rank[b])
            a = graph->dominator[a];
        else
            b = graph->dominator[b];
    }
    return a;
}

uint32_t *post_dominators(Job *job, const Indices *successors, uint32_t count)
{
    Graph graph = {successors, count, NEW(job, uint32_t, count + 1), NEW(job, uint32_t, count + 1)};
    Indices order = postorder(job, &graph);
    memset(graph.dominator, 0xff, count * sizeof *graph.dominator);
    graph.dominator[count] = count;
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = order.count - 1; i--;) {
            uint32_t b = order.items[i], found = successors[b].count ? NEVER_ENDS : count;
            VEC_EACH (next, &successors[b]) {
                if (graph.dominator[*next] != NEVER_ENDS)
                    found = found == NEVER_ENDS ? *next : common_dominator(&graph, found, *next);
            }
            changed |= graph.dominator[b] != found;
            graph.dominator[b] = found;
        }
    }
    return graph.dominator;
}
