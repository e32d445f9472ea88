/* When copies end: a load when its mbarrier's phase lacks nothing else and a thread waits for it,
   and a store when its warp waits for its group. */
#include "cpu/async/backlog.h"

/* So that a copy which nothing waits for neither piles up nor stays away for ever. */
enum {
    MOST_COPIES = 1024,
    MOST_ROUNDS = 1024
};

static void end_copy(ThreadBlock *home, size_t index)
{
    Backlog *backlog = home->backlog;
    Copy *place = &backlog->copies.items[index], copy = *place;
    memmove(place, place + 1, (--backlog->copies.count - index) * sizeof copy);
    RunningWarp *warp = &home->peers[copy.deferred.rank]->warps[copy.deferred.thread / LANES];
    copy_perform(warp, &copy);
    OBSERVE(home->launch, deferred_ends, home, &copy.deferred);
    if (copy.deferred.mbarrier)
        mbarrier_count_bytes(warp, &copy.deferred, copy.size);
}

void copy_start(RunningWarp *warp, ThreadBlock *home, Copy copy)
{
    Backlog *backlog = backlog_of(home);
    copy.group = warp_backlog(warp)->copy_groups;
    copy.round = backlog->round;
    copy_announce(warp, &copy);
    *VEC_ADD(home->job, &backlog->copies) = copy;
    /* A sandbox asks whether threads can go on, so it puts nothing off. */
    if (home->launch->is_sandbox || backlog->copies.count > MOST_COPIES)
        end_copy(home, 0);
}

bool copies_deliver(ThreadBlock *home, const uint8_t *mbarrier)
{
    for (size_t i = 0; home->backlog && i < home->backlog->copies.count; i++) {
        if (home->backlog->copies.items[i].deferred.mbarrier == mbarrier) {
            end_copy(home, i);
            return true;
        }
    }
    return false;
}

void commit_copies(Warp *warp, const Step *step, uint32_t mask)
{
    (void)mask;
    WarpBacklog *own = warp_backlog(running(warp));
    own->copy_groups++;
    own->scoreboards |=
        1U << step->insn.control.read_scoreboard | 1U << step->insn.control.write_scoreboard;
}

/* cp.async may count its groups on the same scoreboard. Leaving those out ends no copy too late for
   the program, which cannot rely on them. */
void copies_wait(RunningWarp *warp, const Insn *insn, uint32_t lanes)
{
    ThreadBlock *block = warp->block;
    const WarpBacklog *own = warp_backlog(warp);
    bool waits_for_all = last_operand(insn)->value & own->scoreboards;
    if (!waits_for_all &&
        (insn->operand_count == 1 || !(own->scoreboards >> insn->operands[0].value & 1)))
        return;
    uint32_t left = waits_for_all ? 0 : (uint32_t)insn->operands[1].value;
    for (size_t i = 0; i < block->backlog->copies.count;) {
        const Copy *copy = &block->backlog->copies.items[i];
        if (!copy->deferred.mbarrier &&
            copy->deferred.thread / LANES == warp->first_thread / LANES &&
            own->copy_groups - copy->group > left)
            end_copy(block, i);
        else
            i++;
    }
    OBSERVE(block->launch, copies_awaited, warp, lanes);
}

void copies_age(ThreadBlock *block)
{
    Backlog *backlog = block->backlog;
    backlog->round++;
    while (backlog->copies.count && backlog->round - backlog->copies.items->round > MOST_ROUNDS)
        end_copy(block, 0);
}

void copies_finish(ThreadBlock *block)
{
    while (block->backlog && block->backlog->copies.count)
        end_copy(block, 0);
}
