/* How a tool watches the executor. An observer sees the program's original code, and may read the
   machine's state. Each hook may be null.

   An observed launch runs on one thread, so its hooks need no lock for what belongs to that launch,
   unless the observer is concurrent. Launches of different streams run at the same time. */
#pragma once

#include "cpu/exec/machine.h"

/* An asynchronous operation: a copy, or a warp's part of a warp group's product. It makes its
   accesses at some time between its start and its end. */
typedef struct {
    const Node *node;
    uint32_t rank, thread;   /* that started it */
    uint8_t *mbarrier;       /* that counts its bytes; null if its warp waits for it in a group */
    uint32_t observation[3]; /* the observer's own */
} Deferred;

/* One instruction's accesses to global, shared or local memory, which have been found valid. */
typedef struct {
    const Node *node;
    AccessKind kind;
    unsigned size;
    uint32_t lanes;
    uint32_t changed;   /* once it is made: the lanes that left another value than they found */
    uint8_t **pointers; /* by lane; access_begins may point them elsewhere */
    const Deferred *deferred; /* unless null, what makes them; `lanes` then only counts pieces */
} Access;

/* The blocks that run, after each has had a turn. */
typedef struct {
    ThreadBlock *const *blocks;
    unsigned count;
    bool moved;       /* some warp did */
    bool can_take_in; /* there are more blocks, and room for them */
} Round;

typedef enum {
    ADVICE_NONE,
    ADVICE_TAKE_IN, /* start as many blocks again */
    ADVICE_SHUFFLE, /* vary the order and length of turns from now on */
} Advice;

typedef struct Observer {
    bool is_concurrent; /* blocks may run on several threads; each cluster stays on one */
    /* Several blocks take short turns, so that the first does not do all the work of a queue. */
    bool interleaves_blocks;

    /* They may keep what they like in Launch.observation and ThreadBlock.observation. A block that
       the launch leaves unfinished gets no block_ends. Those of a cluster begin and end together.
     */
    void (*launch_begins)(Launch *launch);
    void (*launch_ends)(Launch *launch);
    void (*block_begins)(ThreadBlock *block);
    void (*block_ends)(ThreadBlock *block);
    Advice (*round_ends)(Launch *launch, const Round *round);
    /* After each instruction, with the lanes that were at it. Having this hook costs speed. */
    void (*stepped)(RunningWarp *warp, const Node *node, uint32_t lanes);

    /* Lanes have arrived at one of the block's barriers, whether or not they wait there. */
    void (*barrier_reached)(RunningWarp *warp, uint32_t lanes, unsigned barrier);
    /* All have arrived. `warps` has a bit for each that waited, and whose living lanes go on. */
    void (*barrier_opens)(ThreadBlock *block, unsigned barrier, uint32_t warps);
    /* Lanes have waited for one another at a WARPSYNC, or passed a __syncwarp() together that the
       compiler made a NOP. Mere reconvergence is not told. */
    void (*lanes_meet)(RunningWarp *warp, uint32_t lanes);
    /* Lanes have shuffled, voted, matched or reduced together. */
    void (*lanes_exchange)(RunningWarp *warp, uint32_t lanes);

    /* The access is made between these two, and nothing faults there. */
    void (*access_begins)(RunningWarp *warp, const Access *access);
    void (*access_ends)(RunningWarp *warp, const Access *access);
    /* A MEMBAR, or a CCTL that empties the cache. */
    void (*fence)(RunningWarp *warp, const Node *node);

    /* An operation starts, and announces at once all the accesses that it will make. */
    void (*deferred_starts)(RunningWarp *warp, Deferred *deferred);
    void (*access_announced)(RunningWarp *warp, const Access *access);
    /* `block` has its mbarrier, or else its warp. */
    void (*deferred_ends)(ThreadBlock *block, const Deferred *deferred);
    /* Lanes have waited for their warp's bulk stores, or for their warp group's products. */
    void (*copies_awaited)(RunningWarp *warp, uint32_t lanes);
    void (*products_awaited)(RunningWarp *warp, uint32_t lanes);
    /* A fence between ordinary accesses and asynchronous ones. */
    void (*proxy_fence)(RunningWarp *warp);

    /* The running lanes set up an mbarrier, arrive at it, or find that its phase has ended. */
    void (*mbarrier_made)(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
    void (*mbarrier_reached)(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
    void (*mbarrier_passed)(RunningWarp *warp, const Node *node, const uint8_t *mbarrier);
    void (*mbarrier_phase_ends)(ThreadBlock *block, const uint8_t *mbarrier);

    void (*cluster_barrier_reached)(RunningWarp *warp, uint32_t lanes);
    void (*cluster_barrier_opens)(ThreadBlock *first);
    void (*cluster_barrier_passed)(RunningWarp *warp, uint32_t lanes);

    /* griddepcontrol: the running lanes wait for the launch before, or let the next one start. */
    void (*primary_awaited)(RunningWarp *warp);
    void (*dependents_allowed)(RunningWarp *warp);
} Observer;

/* Calls a hook of the launch's observer, if there is one. */
#define OBSERVE(launch, hook, ...)                                                                 \
    do {                                                                                           \
        const Observer *observer_ = (launch)->observer;                                            \
        if (__builtin_expect(observer_ != NULL, 0) && observer_->hook)                             \
            observer_->hook(__VA_ARGS__);                                                          \
    } while (0)

/* A tool with an observer defines one of these as NAME_observer. */
typedef const Observer *ObserverChoice(const Settings *settings);

/* In tools/: the observer of LogHeader.tool, or null. */
const Observer *observer_of_tool(const LogHeader *log);

/* What observers tell the launcher. These need Grid.mark.log. */

/* A place for a finding, with the way to its source line. */
CodeReference observed_code(const Launch *launch, const Node *node);
CodeReference code_reference(LogHeader *log, const Function *function, const Node *node);

/* finding_publish() for this launch. With an error it counts as checked, even if it never ends. */
FindingEntry *observed_finding(Launch *launch, const Draft *draft);

/* Counts the launch as checked or, with a failure, as unchecked. Only the first call counts, and
   the executor makes one after launch_ends. */
void observed_outcome(Launch *launch, const Failure *failure);
