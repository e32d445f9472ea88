#include "tools/race/analysis/view.h"

#include "base/job.h"
#include "tools/race/analysis/shortage.h"

struct View {
    _Atomic uint32_t references;
    uint32_t bits;   /* it covers 2^bits keys */
    uint32_t floor;  /* the time that holds for all of them; 0 above a block */
    uint32_t latest; /* the greatest time at or below it */
    uint64_t key;
    View *halves[2]; /* the smallest nodes that cover what each half adds */
};

View *view_hold(View *view)
{
    if (view)
        atomic_fetch_add_explicit(&view->references, 1, memory_order_relaxed);
    return view;
}

#ifndef __clang_analyzer__ /* which cannot count references */
void view_drop(View *view)
{
    if (!view || --view->references)
        return;
    view_drop(view->halves[0]);
    view_drop(view->halves[1]);
    free(view);
}
#endif

static uint32_t latest_of(const View *view)
{
    return view ? view->latest : 0;
}

/* Takes the references to the halves. */
static View *make(uint64_t key, unsigned bits, uint32_t floor, View *low, View *high)
{
    View *view = race_alloc_unset(sizeof *view);
    if (!view) {
        view_drop(low);
        view_drop(high);
        return NULL;
    }
    uint32_t latest = MAX(floor, MAX(latest_of(low), latest_of(high)));
    *view = (View){1, bits, floor, latest, key >> bits << bits, {low, high}};
    return view;
}

View *view_of_range(uint64_t key, unsigned bits, uint32_t time)
{
    return time ? make(key, bits, time, NULL, NULL) : NULL;
}

static View *some_of_range(uint64_t key, unsigned bits, uint32_t members, uint32_t time)
{
    unsigned half = 1U << bits >> 1;
    if (!members || !bits || (unsigned)__builtin_popcount(members) == 2 * half)
        return members ? view_of_range(key, bits, time) : NULL;
    View *low = some_of_range(key, bits - 1, members & ((1U << half) - 1), time);
    View *high = some_of_range(key + half, bits - 1, members >> half, time);
    return !low ? high : !high ? low : make(key, bits, 0, low, high);
}

View *view_of_lanes(uint64_t key, uint32_t lanes, uint32_t time)
{
    return some_of_range(key, WARP_BITS, lanes, time);
}

static bool covers(const View *view, uint64_t key)
{
    return !((view->key ^ key) >> view->bits);
}

static unsigned half_of(const View *view, uint64_t key)
{
    return view->bits ? key >> (view->bits - 1) & 1 : 0;
}

View *view_of_block(View *view, uint32_t block)
{
    uint64_t key = thread_key(block, 0);
    while (view && view->bits > BLOCK_BITS)
        view = view->halves[half_of(view, key)];
    return view && view->key >> BLOCK_BITS == block ? view_hold(view) : NULL;
}

bool view_has(const View *view, uint64_t key, uint32_t time)
{
    for (; view && covers(view, key); view = view->halves[half_of(view, key)])
        if (view->floor >= time)
            return true;
    return false;
}

static View *above(View *view, uint32_t floor)
{
    return latest_of(view) > floor ? view : NULL;
}

/* As make(), but it neither takes nor gives a reference. */
static View *make_loose(uint64_t key, unsigned bits, uint32_t floor, View *low, View *high)
{
    View *view = make(key, bits, floor, view_hold(low), view_hold(high));
    if (view)
        atomic_store_explicit(&view->references, 0, memory_order_relaxed);
    return view;
}

/* Gives no reference, since counting them for every node on the way would be most of the work. */
static View *join(View *a, View *b)
{
    if (!a || !b || a == b)
        return a ? a : b;
    if (a->bits < b->bits)
        return join(b, a);
    if (!covers(a, b->key)) {
        unsigned bits = 64 - (unsigned)__builtin_clzll(a->key ^ b->key);
        return make_loose(a->key, bits, 0, a->key < b->key ? a : b, a->key < b->key ? b : a);
    }
    if (b->latest < a->floor)
        return a;
    bool is_level = a->bits == b->bits;
    uint32_t floor = is_level ? MAX(a->floor, b->floor) : a->floor;
    View *halves[2];
    for (unsigned half = 0; half < 2; half++) {
        View *own = a->halves[half];
        View *added = is_level ? b->halves[half] : half == half_of(a, b->key) ? b : NULL;
        halves[half] = floor ? join(above(own, floor), above(added, floor)) : join(own, added);
    }
    /* Of equal nodes the same one always wins, so that copies die out and joins stay shallow. */
    View *const candidates[] = {is_level && b < a ? b : a, is_level && b > a ? b : a};
    for (View *const *same = candidates; same < candidates + COUNT(candidates); same++)
        if ((*same)->floor == floor && (*same)->halves[0] == halves[0] &&
            (*same)->halves[1] == halves[1])
            return *same;
    return make_loose(a->key, a->bits, floor, halves[0], halves[1]);
}

View *view_join(View *a, View *b)
{
    return view_hold(join(a, b));
}

void view_absorb(View **view, View *added)
{
    View *joined = view_join(*view, added);
    view_drop(*view);
    view_drop(added);
    *view = joined;
}
