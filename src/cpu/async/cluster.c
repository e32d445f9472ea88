/* A cluster's barrier, and what its code reads about its shape. */
#include "cpu/async/backlog.h"

#include <math.h>

static uint32_t lanes_at_barrier(const RunningWarp *warp)
{
    uint32_t lanes = 0;
    EACH_PATH (path, warp)
        lanes |=
            path->state == PATH_AT_GROUP && insn_of(path)->op == OP_UCGABAR_WAIT ? path->lanes : 0;
    return lanes;
}

static void pass(RunningWarp *warp, uint32_t lanes)
{
    if (!lanes)
        return;
    OBSERVE(warp->block->launch, cluster_barrier_passed, warp, lanes);
    release(warp, lanes);
}

/* Threads that have ended are not waited for. */
void cluster_advance(ThreadBlock *member)
{
    ThreadBlock *const *end = member->peers + member->launch->cluster_size;
    uint32_t arrived = 0;
    for (ThreadBlock *const *block = member->peers; block < end; block++) {
        EACH_WARP (warp, *block) {
            if (warp->alive & ~warp->cluster_arrived)
                return;
            arrived |= warp->cluster_arrived;
        }
    }
    if (!arrived)
        return;
    OBSERVE(member->launch, cluster_barrier_opens, member->peers[0]);
    for (ThreadBlock *const *block = member->peers; block < end; block++) {
        EACH_WARP (warp, *block) {
            warp->cluster_arrived = 0;
            pass(warp, lanes_at_barrier(warp));
        }
    }
}

void cluster_arrive(RunningWarp *warp, uint32_t lanes)
{
    if (warp->cluster_arrived & lanes)
        refuse(
            warp, &warp->paths->node->step, (unsigned)__builtin_ctz(lanes),
            "a second arrival at a cluster's barrier before it opens, which has no defined effect");
    OBSERVE(warp->block->launch, cluster_barrier_reached, warp, lanes);
    warp->cluster_arrived |= lanes;
    warp->paths->node++;
    cluster_advance(warp->block);
}

void cluster_wait(RunningWarp *warp, uint32_t lanes)
{
    wait_here(warp, lanes, PATH_AT_GROUP);
    pass(warp, lanes & ~warp->cluster_arrived);
}

void cluster_describe(const Launch *launch, uint8_t *bank)
{
    enum {
        AT_IS_EXPLICIT = 0x140,
        AT_SHAPE = 0x144,
        AT_RECIPROCALS = 0x150,
        AT_COUNTS = 0x15c,
        AT_SIZE = 0x188
    };
    store_le(bank + AT_IS_EXPLICIT, 4, launch->grid->cluster[0] != 0);
    store_le(bank + AT_SIZE, 4, launch->cluster_size);
    for (size_t axis = 0; axis < 3; axis++) {
        uint32_t side = launch->cluster[axis];
        /* The code divides a block's index by multiplying and truncating, so this is rounded up. */
        float reciprocal = 1 / (float)side;
        if ((double)reciprocal * side < 1)
            reciprocal = nextafterf(reciprocal, 1);
        store_le(bank + AT_SHAPE + 4 * axis, 4, side);
        memcpy(bank + AT_RECIPROCALS + 4 * axis, &reciprocal, 4);
        store_le(bank + AT_COUNTS + 4 * axis, 4, launch->grid->grid[axis] / side);
    }
}
