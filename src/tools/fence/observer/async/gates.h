/* What threads wait for on Hopper: mbarriers, the cluster's barrier, groups of asynchronous
   operations, and the launch before. All of a cluster runs on one thread, so none needs a lock. */
#pragma once

#include "cpu/observer.h"
#include "tools/fence/observer/order.h"

typedef struct {
    const uint8_t *mbarrier;
    Stamp made;
    Arrivals arrived, opened; /* so far, and up to the end of the last phase */
} Gate;

/* A block's. */
typedef struct {
    Gate *mbarriers;
    uint32_t count;
    Gate cluster;                                   /* in the block of rank 0 */
    View *ended_stores[DEVICE_MAX_THREADS / LANES]; /* by warp */
    View *ended_products[DEVICE_MAX_THREADS / LANES / GROUP_WARPS];
} Gates;

void gates_close(Gates *gates);

/* Makes one if there is none. Null after a shortage. It may move at the next call. */
Gate *gate_of(const ThreadBlock *home, const uint8_t *mbarrier);

/* The warp's number, once its block's order follows its running lanes. */
unsigned follow_lanes(BlockOrder *order, const RunningWarp *warp);

/* The observer's hooks. */
void mbarrier_made(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_reached(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_passed(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
void mbarrier_phase_ends(ThreadBlock *block, const uint8_t *mbarrier);
void cluster_barrier_reached(RunningWarp *warp, uint32_t lanes);
void cluster_barrier_opens(ThreadBlock *first);
void cluster_barrier_passed(RunningWarp *warp, uint32_t lanes);
