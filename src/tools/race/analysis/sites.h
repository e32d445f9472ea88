/* What an access or a fence is for, as far as its code tells. */
#pragma once

#include "machine/lanes.h"
#include "tools/race/analysis/code.h"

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

/* Whether a store closely follows a loop that takes a lock. */
typedef enum {
    NOT_UNDER_LOCK,
    UNDER_LOCK,
    UNDER_BARE_LOCK /* with no acquire of the device's scope in between */
} Locking;

typedef enum {
    BY_THREAD,
    BY_THREAD_ON_MBARRIER,
    BY_SMALL_COPY, /* cp.async; from here on they are asynchronous */
    BY_MESSAGE,    /* st.async and red.async */
    BY_COPY,       /* from here on they are in the async proxy */
    BY_PRODUCT,
} Maker;

typedef struct {
    const void *origin; /* the feed's own */
    uint32_t id;
    AccessKind kind;
    Marking marking;
    Use use;
    bool is_block_scoped;
    bool may_be_atomic; /* a volatile access that cuda::atomic would also compile to */
    uint32_t ignored;   /* the bytes that a widened load fetches for nothing */
    Maker maker;
    Locking locking;
    uint32_t section, offset;
} AccessSite;

/* One instruction, from which a feed has sites made once. */
typedef struct {
    const void *origin;
    Instructions code;
    Bytes attributes; /* of its section */
    uint32_t section, offset;
    bool defers_small_copies; /* else they are plain accesses */
} SiteSource;

/* Gives *cached, once it holds the id of the instruction's site. One that copies gets two: a load,
   and then a store or an update. 0 after a shortage. Safe from any thread. */
uint32_t sites_make(_Atomic uint32_t *cached, const SiteSource *source, AccessKind kind);

const AccessSite *site_by_id(uint32_t id);

/* Of an instruction's sites from `first` on. Null for 0. */
static inline const AccessSite *site_of_kind(uint32_t first, AccessKind kind)
{
    const AccessSite *site = first ? site_by_id(first) : NULL;
    return site ? site + (site->kind != kind) : NULL;
}

static inline bool is_marked(const AccessSite *site)
{
    return site->marking != MARK_PLAIN;
}

static inline bool is_deferred(const AccessSite *site)
{
    return site->maker >= BY_SMALL_COPY;
}

/* Whether it follows what other blocks have released, without an acquire. */
static inline bool bypasses_cache(const AccessSite *site)
{
    return is_deferred(site) ||
           (is_marked(site) && (!site->is_block_scoped || site->kind != ACCESS_LOAD));
}
