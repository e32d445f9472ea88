/* A block's operations that have started and not ended. Private to this folder. */
#pragma once

#include "cpu/async/async.h"
#include "cpu/async/mbarrier.h"
#include "cpu/exec/access.h"
#include "machine/factor.h"

enum {
    BLOCK_WARPS = DEVICE_MAX_THREADS / LANES,
    ANNOUNCEMENTS = 64
};

typedef enum {
    COPY_RANGE,
    COPY_VALUE, /* st.async and red.async */
    COPY_FROM_TENSOR,
    COPY_TO_TENSOR,
} CopyKind;

/* It lies with the block that has its mbarrier, or else its warp. */
typedef struct {
    Deferred deferred;
    CopyKind kind;
    uint32_t size;
    uint32_t group, round; /* of its warp and its block, when it started */
    uint8_t *to, *from;    /* null for the side that is a tensor or a value */
    Update update;         /* with a size of 0, it stores */
    _Alignas(8) uint8_t value[PIECE];
    TensorMap tensor;
    int32_t corner[TENSOR_RANKS];
    uint32_t box_address; /* in shared memory, which decides the swizzle */
} Copy;

typedef struct {
    Deferred deferred;
    uint32_t group;
    bool accumulates;
    uint64_t descriptors[2];
    uint8_t a[PRODUCT_ROWS][PRODUCT_DEPTH_BYTES]; /* where that factor was in registers */
} Product;

typedef struct {
    VEC(Product) products;
    uint32_t product_groups, copy_groups; /* committed so far */
    uint32_t scoreboards;                 /* the mask of those that count its groups of copies */
} WarpBacklog;

typedef struct Backlog {
    VEC(Copy) copies;
    WarpBacklog warps[BLOCK_WARPS];
    uint32_t round;
    Announcement announcements[ANNOUNCEMENTS];
} Backlog;

/* Makes one if there is none. */
Backlog *backlog_of(ThreadBlock *block);

static inline WarpBacklog *warp_backlog(const RunningWarp *warp)
{
    return &backlog_of(warp->block)->warps[warp->first_thread / LANES];
}

_Noreturn static inline void refuse(const RunningWarp *warp, const Step *step, unsigned lane,
                                    const char *what)
{
    raise_fault(warp, step, lane, FAULT_UNSUPPORTED,
                "the CPU device cannot run %s; use --device gpu", what);
}

/* Each gives null for a form that the device lacks. */
Handler prepare_mbarrier(Step *step);
Handler prepare_copy(Step *step);
Handler prepare_product(Step *step);

/* transfer.c */

/* Faults unless all that it touches in global memory is there, and tells the observer of it. */
void copy_announce(RunningWarp *warp, Copy *copy);
void copy_perform(RunningWarp *warp, Copy *copy);

/* copies.c */

void copy_start(RunningWarp *warp, ThreadBlock *home, Copy copy);
void commit_copies(Warp *warp, const Step *step, uint32_t mask);

/* Ends the oldest copy that the mbarrier counts. False if there is none. */
bool copies_deliver(ThreadBlock *home, const uint8_t *mbarrier);

/* mbarrier.c */

void mbarrier_count_bytes(RunningWarp *warp, const Deferred *copy, uint32_t bytes);

/* These let the warps go on whose wait is over, in a warp group and in a cluster. */
void products_advance(RunningWarp *member);
void cluster_advance(ThreadBlock *member);
