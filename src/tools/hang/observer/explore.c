/* Depth first, with Tarjan's method for the strongly connected components. */
#include "tools/hang/observer/explore.h"

enum {
    WORK_A_STATE = 200,
    LEAST_WORK = 1000000,
    NONE = UINT32_MAX
};

/* A state's number is also the order of its discovery. */
typedef struct {
    uint32_t first_edge, end_edge;
    uint32_t low;       /* the earliest open state that it is known to reach */
    uint32_t component; /* its first state, or NONE while it is open */
} State;

typedef struct {
    uint32_t state, next_edge;
    size_t history;
} Frame;

/* Of one actor within one component. */
typedef struct {
    uint32_t component, able_states;
    bool moves;
} Share;

typedef struct {
    Job *job;
    Sandbox *box;
    Mover *mover;
    Table numbers;
    VEC(State) states;
    Indices actors, targets; /* by edge; a target is NONE until the edge is tried */
    Indices open;
    VEC(Frame) frames;
    Share *shares; /* by actor */
} Graph;

/* The number of the sandbox's state. A new one is entered. */
static uint32_t visit(Graph *g)
{
    uint32_t number = table_number(g->job, &g->numbers, mover_hash(g->mover));
    if (number < g->states.count)
        return number;
    uint32_t first = (uint32_t)g->actors.count;
    mover_list(g->mover, &g->actors);
    while (g->targets.count < g->actors.count)
        *VEC_ADD(g->job, &g->targets) = NONE;
    *VEC_ADD(g->job, &g->states) = (State){first, (uint32_t)g->actors.count, number, NONE};
    *VEC_ADD(g->job, &g->open) = number;
    *VEC_ADD(g->job, &g->frames) = (Frame){number, first, g->box->history.count};
    return number;
}

#define EACH_EDGE(edge, g, state) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                 \
    for (uint32_t edge = (g)->states.items[state].first_edge;                                      \
         (edge) < (g)->states.items[state].end_edge; (edge)++)

static bool stays_in(const Graph *g, uint32_t edge, uint32_t component)
{
    uint32_t target = g->targets.items[edge];
    return target != NONE && (component == NONE || g->states.items[target].component == component);
}

/* Closes the component whose first state is `root`, and tells whether it holds a fair cycle. */
static bool close_component(Graph *g, uint32_t root)
{
    size_t end = g->open.count;
    do
        g->states.items[g->open.items[--g->open.count]].component = root;
    while (g->open.items[g->open.count] != root);
    for (size_t i = g->open.count; i < end; i++) {
        EACH_EDGE (edge, g, g->open.items[i]) {
            Share *share = &g->shares[g->actors.items[edge]];
            if (share->component != root + 1)
                *share = (Share){root + 1};
            share->able_states++;
            share->moves |= stays_in(g, edge, root);
        }
    }
    bool is_fair = g->states.items[root].first_edge != g->states.items[root].end_edge;
    EACH_EDGE (edge, g, root) {
        const Share *share = &g->shares[g->actors.items[edge]];
        is_fair &= share->moves || share->able_states < end - g->open.count;
    }
    return is_fair;
}

/* Shortest ways, for the schedule */

typedef struct {
    const Graph *graph;
    uint32_t component; /* that it stays in, or NONE */
    uint32_t at;
    uint32_t *parents, *via; /* by state; a parent is plus 1 */
    Indices queue;
} Walk;

static uint32_t edge_of(const Graph *g, uint32_t state, uint32_t actor)
{
    EACH_EDGE (edge, g, state) {
        if (g->actors.items[edge] == actor)
            return edge;
    }
    return NONE;
}

static bool is_destination(const Walk *walk, uint32_t state, uint32_t wanted, uint32_t actor)
{
    if (wanted != NONE)
        return state == wanted;
    uint32_t edge = edge_of(walk->graph, state, actor);
    return edge == NONE || stays_in(walk->graph, edge, walk->component);
}

/* Goes to the state `wanted` or, for NONE, to one where the actor moves or cannot. There is one. */
static void walk_to(Walk *walk, uint32_t wanted, uint32_t actor, Indices *moves)
{
    const Graph *g = walk->graph;
    uint32_t state = walk->at;
    walk->queue.count = 0;
    *VEC_ADD(g->job, &walk->queue) = state;
    walk->parents[state] = state + 1;
    for (size_t i = 1; !is_destination(walk, state, wanted, actor);
         state = walk->queue.items[i++]) {
        EACH_EDGE (edge, g, state) {
            uint32_t target = g->targets.items[edge];
            if (!stays_in(g, edge, walk->component) || walk->parents[target])
                continue;
            walk->parents[target] = state + 1;
            walk->via[target] = g->actors.items[edge];
            *VEC_ADD(g->job, &walk->queue) = target;
        }
    }
    for (uint32_t back = state; back != walk->at; back = walk->parents[back] - 1)
        VEC_ADD(g->job, moves);
    size_t end = moves->count;
    for (uint32_t back = state; back != walk->at; back = walk->parents[back] - 1)
        moves->items[--end] = walk->via[back];
    VEC_EACH (seen, &walk->queue)
        walk->parents[*seen] = 0;
    walk->at = state;
}

static Schedule schedule_for(const Graph *g, uint32_t root)
{
    Schedule schedule = {.points = mover_points(g->mover)};
    Walk walk = {g, NONE, 0, NEW(g->job, uint32_t, g->states.count),
                 NEW(g->job, uint32_t, g->states.count)};
    walk_to(&walk, root, NONE, &schedule.prefix);
    walk.component = root;
    EACH_EDGE (able, g, root) {
        uint32_t actor = g->actors.items[able];
        walk_to(&walk, NONE, actor, &schedule.cycle);
        uint32_t edge = edge_of(g, walk.at, actor);
        if (edge != NONE) {
            *VEC_ADD(g->job, &schedule.cycle) = actor;
            walk.at = g->targets.items[edge];
        }
    }
    walk_to(&walk, root, NONE, &schedule.cycle);
    return schedule;
}

/* The search */

static void try_edge(Graph *g, Frame *frame)
{
    uint32_t from = frame->state, edge = frame->next_edge++;
    mover_undo(g->mover, frame->history);
    mover_move(g->mover, g->actors.items[edge]);
    uint32_t target = visit(g);
    g->targets.items[edge] = target;
    if (g->states.items[target].component == NONE)
        g->states.items[from].low = MIN(g->states.items[from].low, target);
}

/* Leaves a state whose edges are all tried. True if it is the goal. */
static bool leave_state(Graph *g, Goal goal)
{
    uint32_t number = g->frames.items[--g->frames.count].state;
    State state = g->states.items[number];
    if (state.low != number) {
        State *parent = &g->states.items[g->frames.items[g->frames.count - 1].state];
        parent->low = MIN(parent->low, state.low);
        return false;
    }
    bool cycles = close_component(g, number), is_last = state.first_edge == state.end_edge;
    bool ends = is_last && !sandbox_living_threads(g->box);
    return goal == GOAL_END ? ends : cycles || (is_last && !ends);
}

static void start_over(Graph *g)
{
    mover_restart(g->mover);
    g->numbers = (Table){0};
    g->states.count = g->actors.count = g->targets.count = g->open.count = g->frames.count = 0;
    memset(g->shares, 0, g->box->blocks.count * g->box->launch.threads * sizeof *g->shares);
    visit(g);
}

Search explore(Sandbox *box, Goal goal, uint64_t bound)
{
    Graph g = {box->job, box, mover_open(box, NULL),
               .shares = NEW(box->job, Share, box->blocks.count * box->launch.threads)};
    Search search = {SEARCH_EXHAUSTED, .mover = g.mover};
    start_over(&g);
    while (search.result == SEARCH_EXHAUSTED && g.frames.count) {
        Frame *frame = &g.frames.items[g.frames.count - 1];
        uint32_t state = frame->state;
        if (g.states.count > bound ||
            mover_work(g.mover) + g.actors.count > bound * WORK_A_STATE + LEAST_WORK) {
            search.result = SEARCH_AT_BOUND;
        } else if (mover_is_stale(g.mover)) {
            start_over(&g);
        } else if (frame->next_edge < g.states.items[state].end_edge) {
            try_edge(&g, frame);
        } else if (leave_state(&g, goal)) {
            search.result = SEARCH_FOUND;
            if (goal == GOAL_HANG)
                search.schedule = schedule_for(&g, state);
        }
    }
    search.states = MIN(g.states.count, bound);
    return search;
}
