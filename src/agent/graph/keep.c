#include "agent/graph/state.h"

#include <stdlib.h>
#include <sys/queue.h>

typedef struct Kept {
    CUgraph graph;
    CheckedGraph *checked;
    bool is_given_up; /* by the program */
    LIST_ENTRY(Kept) all;
} Kept;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, Kept) all_kept;

bool graph_keep(CheckedGraph *checked, CUgraph graph)
{
    Kept *kept = malloc(sizeof *kept);
    if (!kept)
        return false;
    *kept = (Kept){graph, checked};
    checked->graph = graph;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&all_kept, kept, all);
    pthread_mutex_unlock(&lock);
    return true;
}

static CUresult destroy_when_unused(CUgraph graph)
{
    bool is_used = false;
    pthread_mutex_lock(&lock);
    for (Kept *kept = LIST_FIRST(&all_kept); kept; kept = LIST_NEXT(kept, all))
        if (kept->graph == graph)
            is_used = kept->is_given_up = true;
    pthread_mutex_unlock(&lock);
    return is_used ? CUDA_SUCCESS : driver.cuGraphDestroy(graph);
}

void graph_release(const CheckedGraph *checked)
{
    pthread_mutex_lock(&lock);
    Kept *kept = LIST_FIRST(&all_kept);
    while (kept && kept->checked != checked)
        kept = LIST_NEXT(kept, all);
    if (kept)
        LIST_REMOVE(kept, all);
    pthread_mutex_unlock(&lock);
    if (kept && kept->is_given_up)
        destroy_when_unused(kept->graph);
    free(kept);
}

HOOK(cuGraphDestroy, CUgraph graph)
{
    return destroy_when_unused(graph);
}

HOOK(cuGraphDestroyNode, CUgraphNode node)
{
    pthread_mutex_lock(&lock);
    for (Kept *kept = LIST_FIRST(&all_kept); kept; kept = LIST_NEXT(kept, all)) {
        VEC_EACH (kernel, &kept->checked->kernels) {
            if (kernel->found.node == node || kernel->found.child == node)
                kernel->is_fixed = true;
        }
    }
    pthread_mutex_unlock(&lock);
    return real_cuGraphDestroyNode(node);
}
