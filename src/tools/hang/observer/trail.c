#include "tools/hang/observer/trail.h"

typedef struct Visit {
    RegSet inputs; /* first, so that Trail.inputs leads to the rest */
    const Node *node;
    VEC(const Node *) next; /* where threads have gone from here */
    bool is_needed;
} Visit;

struct Trail {
    Sandbox *box;
    RegSet **inputs; /* by Node.number */
    VEC(Visit *) visits;
    Visit **last; /* by thread */
};

static Visit *visit_of(const Trail *trail, const Node *node)
{
    return (Visit *)trail->inputs[node->number];
}

static void link_visit(Job *job, Visit *from, const Node *to)
{
    VEC_EACH (known, &from->next) {
        if (*known == to)
            return;
    }
    *VEC_ADD(job, &from->next) = to;
}

static void stepped(void *context, RunningWarp *warp, const Node *node, uint32_t lanes)
{
    Trail *trail = context;
    Job *job = trail->box->job;
    Visit *visit = visit_of(trail, node), *linked = NULL;
    if (!visit) {
        visit = *VEC_ADD(job, &trail->visits) = NEW(job, Visit, 1);
        visit->node = node;
        trail->inputs[node->number] = &visit->inputs;
        if (node->step.insn.op != OP_BRA) /* for threads that were waiting here when it began */
            link_visit(job, visit, node + 1);
    }
    EACH_ACTIVE (lane, lanes) {
        Visit **last = &trail->last[thread_number(warp, lane)];
        if (*last && *last != linked)
            link_visit(job, linked = *last, node);
        *last = visit;
    }
}

Trail *trail_follow(Sandbox *box)
{
    Trail *trail = NEW(box->job, Trail, 1);
    *trail = (Trail){box, NEW(box->job, RegSet *, box->launch.grid->function->module->node_count),
                     .last = NEW(box->job, Visit *, box->blocks.count * box->launch.threads)};
    box->listener = (Listener){stepped, .context = trail};
    return trail;
}

/* The steps that would close each thread's loop. */
static void link_places(const Trail *trail, const RunningWarp *warp)
{
    Path places[LANES];
    warp_places(warp, places);
    EACH_ACTIVE (lane, warp->alive) {
        Visit *last = trail->last[thread_number(warp, lane)];
        if (last)
            link_visit(trail->box->job, last, places[lane].node);
    }
}

/* True if the instruction's inputs grew. */
static bool pass_back(const Trail *trail, Visit *visit, bool and_memory)
{
    const Node *node = visit->node;
    const Insn *insn = &node->step.insn;
    RegSet inputs = {0};
    VEC_EACH (next, &visit->next) {
        if (trail->inputs[(*next)->number])
            regset_merge(&inputs, trail->inputs[(*next)->number]);
    }
    visit->is_needed = regset_meets(&insn->defs, &inputs);
    if (insn_always_writes(insn))
        regset_remove(&inputs, &insn->defs);
    if (node->members != RZ)
        regset_add(&inputs, node->members);
    if (visit->is_needed || !node->step.run || insn->op == OP_BMOV ||
        (and_memory && insn_operand(insn, OPERAND_ADDRESS)))
        regset_merge(&inputs, &insn->uses);
    return regset_merge(&visit->inputs, &inputs);
}

const RegSet *const *trail_inputs(Trail *trail, bool and_memory)
{
    VEC_EACH (block, &trail->box->blocks) {
        EACH_WARP (warp, *block)
            link_places(trail, warp);
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = trail->visits.count; i--;)
            grew |= pass_back(trail, trail->visits.items[i], and_memory);
    }
    return (const RegSet *const *)trail->inputs;
}

bool trail_needs(const Trail *trail, const Node *node)
{
    return visit_of(trail, node) && visit_of(trail, node)->is_needed;
}

bool trail_needs_clock(const Trail *trail)
{
    VEC_EACH (visit, &trail->visits) {
        if ((*visit)->is_needed && node_reads_clock((*visit)->node))
            return true;
    }
    return false;
}
