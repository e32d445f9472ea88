/* Explains a race by the flag or lock that was meant to order it.

   Following every flag as if it were fenced would cost as much as the run is long. So only the
   latest polls of each running thread are kept, and the latest signals of the latest blocks. */
#pragma once

#include "tools/race/analysis/order.h"
#include "tools/race/analysis/race.h"
#include "tools/race/analysis/sites.h"

/* A launch's signals: its marked writes to global memory. Safe from any thread. */
typedef struct {
    struct BlockSignals *_Atomic *blocks;
    uint32_t count;
} Signals;

bool signals_open(Signals *signals, uint64_t blocks);
void signals_close(Signals *signals);

typedef struct {
    Signals *signals;
    const BlockOrder *order;
    struct WarpPolls *warps[DEVICE_MAX_THREADS / LANES];
    Stamp narrow_fence; /* the block's last */
    uint32_t acquire_time;
} Handovers;

void handovers_close(Handovers *handovers);

/* `signal` is by one of `lanes`. */
void handovers_note_signal(Handovers *handovers, Stamp signal, uint32_t lanes, uint64_t address);

/* `poll` has read what `signal` wrote. False if that is nothing new. */
bool handovers_note_poll(Handovers *handovers, Stamp poll, Stamp signal, uint64_t address,
                         Knowledge *message);

/* Whether the thread's past holds a poll of `address`. */
bool handovers_have_polled(const Handovers *handovers, unsigned thread, uint64_t address);

/* Whether a barrier, which waits for loads, lay between `load` and a signal of its block, and the
   thread has waited for a signal. Look-back algorithms that work in place rely on no more. */
bool handovers_follow_load(const Handovers *handovers, Stamp load, unsigned thread);

/* `later` is being made now, at `address`. With `wants_wait`, a volatile load counts as a poll only
   in a loop that waits for it. */
Cause handovers_explain(const Handovers *handovers, Stamp earlier, Stamp later, uint64_t address,
                        bool wants_wait);
