/* What threads wait for on Hopper: mbarriers, the cluster's barrier, groups of asynchronous
   operations, and the launch before. All of a cluster runs on one thread, so none needs a lock. */
#pragma once

#include "tools/race/analysis/order.h"

typedef struct {
    uint32_t offset; /* of its mbarrier */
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
Gate *gate_of(Gates *gates, uint32_t offset);

/* What has arrived so far is what the threads that pass learn from now on. */
void gate_open(Gate *gate);
void gate_clear(Gate *gate);

void arrivals_assign(Arrivals *place, Arrivals arrivals);
