/* What an access or a fence is for, as far as its code tells. */
#pragma once

#include "cpu/observer.h"

typedef enum {
    MARK_PLAIN,    /* and every LDS and STS, where `volatile` leaves no trace */
    MARK_VOLATILE, /* or with a cache operator: it may be data or a flag */
    MARK_ATOMIC,
} Marking;

/* What becomes of the value that it reads, from the weakest claim to the strongest. */
typedef enum {
    USE_NONE,
    USE_DATA,
    USE_TESTED, /* it is compared, or handed to code that may compare it */
    USE_POLLED, /* a loop waits for it to change, or it comes from a swap or from adding 0 */
} Use;

typedef enum {
    BY_THREAD,
    BY_THREAD_ON_MBARRIER,
    BY_MESSAGE, /* st.async and red.async; from here on they are asynchronous */
    BY_COPY,    /* from here on they are in the async proxy */
    BY_PRODUCT,
} Maker;

typedef struct {
    const Node *node; /* only while its launch runs */
    uint32_t id;
    AccessKind kind;
    Marking marking;
    Use use;
    bool is_block_scoped;
    bool may_be_atomic; /* a volatile access that cuda::atomic would also compile to */
    uint32_t ignored;   /* the bytes that a widened load fetches for nothing */
    Maker maker;
    uint32_t section, offset;
} Site;

/* Each is worked out once in a process. Null after a shortage. Safe from any thread. */
const Site *site_of(const Module *module, const Node *node, AccessKind kind);
const Site *site_by_id(uint32_t id);

static inline bool is_marked(const Site *site)
{
    return site->marking != MARK_PLAIN;
}

static inline bool is_deferred(const Site *site)
{
    return site->maker >= BY_MESSAGE;
}

/* Whether it follows what other blocks have released, without an acquire. */
static inline bool bypasses_cache(const Site *site)
{
    return is_deferred(site) ||
           (is_marked(site) && (!site->is_block_scoped || site->kind != ACCESS_LOAD));
}
