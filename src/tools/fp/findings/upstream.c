/* Follows the code's paths backwards. */
#include "tools/fp/findings/paths.h"

typedef struct Backwards {
    uint32_t *latest_edge, *earlier_edge; /* lists of those into a node, each 1 above its index */
    uint32_t *latest_site, *earlier_site; /* likewise */
    uint32_t *visited, search;            /* by node and way: the last search that came there */
    const Upstream *(*known)[DEPTH_COUNT];
} Backwards;

enum {
    ANY_THREAD = MAX_SHUFFLES + 1,
    WAYS
};

static Backwards *open_backwards(const Paths *paths)
{
    Job *job = paths->job;
    uint32_t nodes = paths->node_count, edges = paths->first[nodes],
             sites = paths->code->site_count;
    Backwards *b = NEW(job, Backwards, 1);
    *b = (Backwards){NEW(job, uint32_t, nodes),
                     NEW(job, uint32_t, edges),
                     NEW(job, uint32_t, nodes),
                     NEW(job, uint32_t, sites),
                     NEW(job, uint32_t, (size_t)nodes * WAYS),
                     .known = job_alloc(job, nodes, sizeof *b->known)};
    for (uint32_t i = 0; i < edges; i++) {
        b->earlier_edge[i] = b->latest_edge[paths->edges[i].to];
        b->latest_edge[paths->edges[i].to] = i + 1;
    }
    for (uint32_t site = 0; site < sites; site++) {
        b->earlier_site[site] = b->latest_site[paths->sites[site].node];
        b->latest_site[paths->sites[site].node] = site + 1;
    }
    return b;
}

/* Takes the sites at a node, which `at` names, and gives the way on to the node's own sources. */
static Feeder take_sites(const Paths *paths, Feeder at, Depth depth, Upstream *upstream)
{
    const Backwards *b = paths->backwards;
    Feeder further = at;
    if (paths->kinds[at.site] == FP_NODE_MATRIX || paths->kinds[at.site] == FP_NODE_SHARED)
        further.shuffle_count = ANY_THREAD;
    further.is_through_shared |= paths->kinds[at.site] == FP_NODE_SHARED;
    for (uint32_t i = b->latest_site[at.site]; i; i = b->earlier_site[i - 1]) {
        FpTag tag = SITE_TAG(paths->code, at.site = i - 1);
        FpOperation operation = tag.operation;
        if (operation == FP_SHUFFLE && at.shuffle_count < MAX_SHUFFLES)
            further.shuffles[at.shuffle_count] = at.site;
        if (operation == FP_SHUFFLE)
            further.shuffle_count = MIN(at.shuffle_count + 1, ANY_THREAD);
        else if (operation == FP_INF_CONSTANT || operation == FP_NAN_CONSTANT)
            *VEC_ADD(paths->job, &upstream->constants) = at.site;
        else if (depth != DEPTH_ALL && (operation < FP_RECODE || fp_is_arrival(operation)))
            *VEC_ADD(paths->job, &upstream->feeders) = at;
    }
    return further;
}

static bool goes_through(const Paths *paths, const FpEdge *edge, Depth depth)
{
    if (edge->control || edge->site == FP_NO_SITE)
        return !edge->control;
    FpTag tag = SITE_TAG(paths->code, edge->site);
    return depth >= DEPTH_ALL
               ? tag.operation < FP_COMPARE
               : depth == DEPTH_PAST_SUMS && tag.operation == FP_FMA && tag.source == FP_F32;
}

const Upstream *paths_upstream(Paths *paths, uint32_t node, Depth depth)
{
    Backwards *b = paths->backwards = paths->backwards ? paths->backwards : open_backwards(paths);
    if (b->known[node][depth])
        return b->known[node][depth];
    Upstream *upstream = NEW(paths->job, Upstream, 1);
    Job job = {0};
    VEC(Feeder) work = {0}; /* with nodes for sites */
    *VEC_ADD(&job, &work) = (Feeder){node, .shuffle_count = depth >= DEPTH_ALL ? ANY_THREAD : 0};
    b->search++;
    for (size_t next = 0; next < work.count; next++) {
        Feeder at = work.items[next];
        uint32_t *visited = &b->visited[at.site * WAYS + at.shuffle_count];
        if (*visited == b->search)
            continue;
        *visited = b->search;
        bool is_shared = paths->kinds[at.site] == FP_NODE_SHARED;
        upstream->has_shared |= is_shared;
        Feeder further = take_sites(paths, at, depth, upstream);
        for (uint32_t i = b->latest_edge[at.site]; i; i = b->earlier_edge[i - 1]) {
            /* A store to shared memory whose format is not known has no site of its own. */
            const FpEdge *edge = &paths->edges[i - 1];
            further.site = edge->from;
            if (goes_through(paths, edge, depth) &&
                (!is_shared || !edge->witnessed || depth >= DEPTH_ALL))
                *VEC_ADD(&job, &work) = further;
        }
    }
    job_release(&job);
    return b->known[node][depth] = upstream;
}
