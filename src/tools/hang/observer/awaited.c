#include "tools/hang/observer/awaited.h"

#include "cpu/async/mbarrier.h"
#include "tools/hang/lack.h"

static const char *name_block(Job *job, const ThreadBlock *block)
{
    return job_format(job, "block (%u,%u,%u)", block->index[0], block->index[1], block->index[2]);
}

const char *awaited_by_group(Job *job, const RunningWarp *warp, const Node *node)
{
    if (node->step.insn.op == OP_WARPGROUP)
        return "for a wgmma that another warp of the warp group has not started";
    const ThreadBlock *first = warp->block;
    unsigned missing = 0;
    for (uint32_t rank = first->launch->cluster_size; rank--;) {
        EACH_WARP (other, warp->block->peers[rank]) {
            uint32_t lanes = other->alive & ~other->cluster_arrived;
            missing += (unsigned)__builtin_popcount(lanes);
            first = lanes ? other->block : first;
        }
    }
    return job_format(job, "at the cluster's barrier for %u thread%s in %s", missing,
                      missing == 1 ? "" : "s, the first", name_block(job, first));
}

const char *awaited_by_mbarrier(Job *job, const uint8_t *value)
{
    return mbarrier_lack(job, mbarrier_read(load_le(value, MBARRIER_SIZE)));
}

bool add_announcement(Job *job, Draft *draft, const ThreadBlock *home, const uint8_t *mbarrier,
                      const uint8_t *value)
{
    const Announcement *last = mbarrier_announcement(home, mbarrier);
    if (!last || !mbarrier_read(load_le(value, 8)).bytes)
        return false;
    *VEC_ADD(job, &draft->places) = (DraftPlace){
        observed_code(home->launch, last->node), "announces",
        job_format(job, "thread %u of %s last announced %u bytes to that mbarrier here",
                   last->thread, name_block(job, home->peers[last->rank]), last->bytes)};
    return true;
}
