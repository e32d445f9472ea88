#include "tools/hang/observer/repeat.h"

Trail *trail_new(const Sandbox *box)
{
    Trail *trail = NEW(box->job, Trail, 1);
    trail->has = NEW(box->job, bool, box->launch.grid->function->module->node_count);
    return trail;
}

void trail_add(Job *job, Trail *trail, const Node *node)
{
    if (!trail->has[node->number])
        *VEC_ADD(job, &trail->nodes) = node;
    trail->has[node->number] = true;
}

RegSet trail_inputs(const Trail *trail, bool and_memory)
{
    RegSet inputs = {0};
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = trail->nodes.count; i--;) {
            const Node *node = trail->nodes.items[i];
            const Insn *insn = &node->step.insn;
            if (node->members != RZ)
                regset_add(&inputs, node->members);
            if (!node->step.run || insn->op == OP_BMOV || regset_meets(&insn->defs, &inputs) ||
                (and_memory && insn_operand(insn, OPERAND_ADDRESS)))
                grew |= regset_merge(&inputs, &insn->uses);
        }
    }
    return inputs;
}

static bool depends_on_time(const Trail *trail, const RegSet *inputs)
{
    VEC_EACH (node, &trail->nodes) {
        if (node_reads_clock(*node) && regset_meets(&(*node)->step.insn.defs, inputs))
            return true;
    }
    return false;
}

static void run_iteration(const Scheduler *scheduler, RunningWarp *warp, unsigned choice)
{
    for (const Node *last = NULL; scheduler->choices(warp) >> choice & 1;) {
        const Node *node = warp_next(warp, choice).node;
        if (last && node->number <= last->number)
            return;
        scheduler->step(warp, choice);
        last = node;
    }
}

bool play_round(Sandbox *box)
{
    const Scheduler *scheduler = box->launch.scheduler;
    uint64_t steps = box->steps;
    VEC_EACH (block, &box->blocks) {
        EACH_WARP (warp, *block) {
            EACH_ACTIVE (choice, scheduler->choices(warp))
                run_iteration(scheduler, warp, choice);
        }
    }
    return box->steps != steps;
}

static void follow_trail(void *context, RunningWarp *warp, const Node *node, uint32_t lanes)
{
    (void)lanes;
    trail_add(((Sandbox *)warp->block->launch)->job, context, node);
}

static uint64_t hash_state(const Sandbox *box, const RegSet *inputs)
{
    uint64_t hash = hash_add(box->traffic.read_hash, box->traffic.new_reads);
    VEC_EACH (block, &box->blocks)
        hash = hash_add(hash, sandbox_hash_block(box, *block, inputs));
    return hash;
}

/* Whether the registers that were compared are all that the trail depends on. */
static bool is_closed(const Trail *trail, RegSet compared)
{
    RegSet inputs = trail_inputs(trail, true);
    return !regset_merge(&compared, &inputs) && !depends_on_time(trail, &inputs);
}

/* Brent's method: each stretch is twice as long as the last, and is compared with its own start. */
Repeat find_repeat(Sandbox *box, uint64_t budget, bool stops_at_exit)
{
    uint64_t threads = sandbox_living_threads(box), end = box->steps + budget, anchor = 0;
    Repeat repeat = {0};
    Trail *trail = trail_new(box);
    RegSet inputs = {0};
    Traffic before = box->traffic;
    for (uint64_t length = 0, done = 0;
         !repeat.course && box->steps < end && !(stops_at_exit && repeat.has_exits);) {
        if (done == length) {
            inputs = trail_inputs(trail, true);
            trail = trail_new(box);
            box->listener = (Listener){follow_trail, .context = trail};
            anchor = hash_state(box, &inputs);
            before = box->traffic;
            length = MAX(2 * length, 1);
            done = 0;
        }
        bool moved = play_round(box);
        uint64_t living = sandbox_living_threads(box);
        repeat.has_exits = living != threads;
        repeat.rounds++;
        done++;
        if (!living)
            repeat.course = COURSE_ENDS;
        else if (!moved)
            repeat = (Repeat){COURSE_REPEATS, 0, repeat.has_exits};
        else if (hash_state(box, &inputs) == anchor && is_closed(trail, inputs))
            repeat = (Repeat){COURSE_REPEATS, done, repeat.has_exits,
                              box->traffic.disturbances != before.disturbances,
                              box->traffic.global_reads != before.global_reads};
    }
    box->listener = (Listener){0};
    return repeat;
}
