/* A view is a set of accesses: for each thread of a launch, all those up to some time of its block.
   It is a vector clock for millions of threads, kept as an immutable trie. One node stands for a
   whole warp or block, and views share the nodes in which they agree, so a join costs only their
   difference. Null is the empty view. A function that gives a view gives a reference to it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct View View;

/* A thread's key is its block's number, then its number in the block. */
enum {
    WARP_BITS = 5,
    BLOCK_BITS = 10
};

static inline uint64_t thread_key(uint32_t block, unsigned thread)
{
    return (uint64_t)block << BLOCK_BITS | thread;
}

/* The 2^bits threads from `key` on, up to `time`. They must lie in one block. */
View *view_of_range(uint64_t key, unsigned bits, uint32_t time);

/* Some lanes of the warp that starts at `key`, up to `time`. */
View *view_of_lanes(uint64_t key, uint32_t lanes, uint32_t time);

/* The part of `view` that is about one block. */
View *view_of_block(View *view, uint32_t block);

/* Gives `a` or `b` itself if the other adds nothing to it. */
View *view_join(View *a, View *b);

/* Replaces *view by its join with `added`, whose reference it takes. */
void view_absorb(View **view, View *added);

bool view_has(const View *view, uint64_t key, uint32_t time);

View *view_hold(View *view);
void view_drop(View *view);
