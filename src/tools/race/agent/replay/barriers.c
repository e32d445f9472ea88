/* Lanes that wait for one another. A trace tells only of arrivals, all of which come before
   anything that follows the wait. */
#include "tools/race/agent/replay/state.h"

static void meet(const Step *step, uint32_t lanes)
{
    order_meet(&step->block->state->order, step->runners.warp,
               lanes == step->warp->alive ? ALL_LANES : lanes);
    step->warp->meeting &= ~lanes;
}

static void settle_meetings(const Step *step)
{
    TracedWarp *warp = step->warp;
    EACH_ACTIVE (lane, warp->meeting) {
        uint32_t members = (warp->members[lane] | 1U << lane) & warp->alive;
        if (warp->meeting >> lane & 1 && !(members & ~warp->meeting))
            meet(step, members);
    }
}

void replay_meeting(const Step *step)
{
    if (step->insn->op != OP_WARPSYNC) {
        meet(step, step->record->lanes);
        return;
    }
    EACH_ACTIVE (lane, step->record->lanes)
        step->warp->members[lane] = *item_of(step, lane);
    step->warp->meeting |= step->record->lanes;
    settle_meetings(step);
}

static void open_barrier(TracedBlock *block, unsigned number)
{
    uint32_t waiting = block->barriers[number].waiting;
    order_open_barrier(&block->state->order, number, waiting, waiting == block->live_warps);
    EACH_ACTIVE (warp, waiting)
        block->warps[warp].at_barrier = 0;
    block->barriers[number].arrivals = block->barriers[number].waiting = 0;
}

static void open_if_complete(TracedBlock *block, unsigned number)
{
    uint32_t arrivals = block->barriers[number].arrivals,
             expected = block->barriers[number].expected;
    if (arrivals &&
        arrivals >= (expected ? expected : (uint32_t)__builtin_popcount(block->live_warps)))
        open_barrier(block, number);
}

static void arrive(const Step *step, unsigned number, uint32_t threads, bool waits)
{
    TracedBlock *block = step->block;
    if (!waits)
        order_arrive(&block->state->order, step->runners.warp, number);
    block->barriers[number].waiting |= (uint32_t)waits << step->runners.warp;
    block->barriers[number].arrivals++;
    block->barriers[number].expected = (threads + LANES - 1) / LANES;
    open_if_complete(block, number);
}

static bool is_counted(const Step *step)
{
    return step->block->barriers[step->warp->barrier].waiting >> step->runners.warp & 1;
}

/* A warp arrives as a whole, once all its lanes have. */
static void arrive_if_whole(const Step *step)
{
    const TracedWarp *warp = step->warp;
    if (warp->at_barrier && !(warp->alive & ~warp->at_barrier) && !is_counted(step))
        arrive(step, warp->barrier, warp->barrier_threads, true);
}

void replay_barrier(const Step *step)
{
    enum {
        THREADS_MASK = 0xfff,
        PACKED_THREADS_SHIFT = 4
    };
    const Operand *operands = step->insn->operands;
    const uint32_t *item = item_of(step, first_lane(step));
    uint32_t number = (step->tag.words ? item[0] : (uint32_t)operands[0].value) % BARRIERS;
    uint32_t threads = step->tag.words ? item[1] : (uint32_t)operands[1].value;
    if (operands[0].kind == OPERAND_REG && operands[1].kind == OPERAND_REG)
        threads >>= PACKED_THREADS_SHIFT;
    if (insn_has(step->insn, "ARV")) {
        arrive(step, number, threads & THREADS_MASK, false);
        return;
    }
    step->warp->at_barrier |= step->record->lanes;
    step->warp->barrier = number;
    step->warp->barrier_threads = threads & THREADS_MASK;
    arrive_if_whole(step);
}

static Arrivals *cluster_arrivals(const Step *step, uint32_t lanes)
{
    return &step->block->cluster->arrivals[(step->warp->cluster_phase & lanes & -lanes) != 0];
}

/* No thread is two phases ahead of another, so each parity's arrivals can just add up. */
void replay_cluster_arrival(const Step *step)
{
    uint32_t lanes = step->record->lanes;
    step->warp->cluster_phase ^= lanes;
    order_hand_over(order_of(step->runners), step->runners.warp, lanes,
                    cluster_arrivals(step, lanes));
}

void replay_cluster_wait(const Step *step)
{
    step->warp->at_cluster |= step->record->lanes;
}

void replay_resume(const Step *step)
{
    TracedWarp *warp = step->warp;
    uint32_t active = step->record->active, passing = warp->at_cluster & active;
    if (warp->meeting & active)
        meet(step, warp->meeting);
    if (warp->at_barrier & active) {
        step->block->barriers[warp->barrier].waiting |= 1U << step->runners.warp;
        open_barrier(step->block, warp->barrier);
    }
    if (passing)
        order_take_over(&step->block->state->order, step->runners.warp, passing,
                        cluster_arrivals(step, passing));
    warp->at_cluster &= ~passing;
    if (warp->at_group)
        order_take_over(&step->block->state->order, step->runners.warp, warp->alive,
                        &step->block->warp_groups[step->runners.warp / GROUP_WARPS].arrivals);
    warp->at_group = false;
}

void replay_exit(const Step *step)
{
    step->warp->alive &= ~step->record->lanes;
    settle_meetings(step);
    arrive_if_whole(step);
    if (step->warp->alive)
        return;
    step->block->live_warps &= ~(1U << step->runners.warp);
    for (unsigned number = 0; number < BARRIERS && step->block->live_warps; number++)
        open_if_complete(step->block, number);
}
