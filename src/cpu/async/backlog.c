#include "cpu/async/backlog.h"

Backlog *backlog_of(ThreadBlock *block)
{
    if (!block->backlog)
        block->backlog = NEW(block->job, Backlog, 1);
    return block->backlog;
}

/* The arrays stay, for the next block. */
void backlog_clear(ThreadBlock *block)
{
    Backlog *backlog = block->backlog;
    if (!backlog)
        return;
    backlog->copies.count = 0;
    memset(backlog->announcements, 0, sizeof backlog->announcements);
    for (WarpBacklog *warp = backlog->warps; warp < backlog->warps + BLOCK_WARPS; warp++) {
        warp->products.count = 0;
        warp->product_groups = warp->copy_groups = warp->scoreboards = 0;
    }
}

void backlog_copy(ThreadBlock *to, const ThreadBlock *from)
{
    if (!from->backlog)
        return;
    Backlog *backlog = to->backlog = job_copy(to->job, from->backlog, sizeof *backlog);
    memset(&backlog->copies, 0, sizeof backlog->copies);
    VEC_EACH (copy, &from->backlog->copies)
        *VEC_ADD(to->job, &backlog->copies) = *copy;
    for (unsigned i = 0; i < BLOCK_WARPS; i++) {
        memset(&backlog->warps[i].products, 0, sizeof backlog->warps[i].products);
        VEC_EACH (product, &from->backlog->warps[i].products)
            *VEC_ADD(to->job, &backlog->warps[i].products) = *product;
    }
}

size_t backlog_size(const ThreadBlock *block)
{
    size_t size = block->backlog ? block->backlog->copies.count : 0;
    for (unsigned i = 0; block->backlog && i < block->warp_count; i++)
        size += block->backlog->warps[i].products.count;
    return size;
}
