/* A trace is what some blocks of one launch did, as records in device memory.

   A warp takes the room for each record from one counter, so their order is one in which things
   really happened. What releases is recorded before it runs, and what acquires afterwards. Every
   start of a trace is therefore a run of its own, in which nothing is acquired from the future. */
#pragma once

#include "base/hardware.h"
#include "record/record.h"
#include "rewrite/probe.h"

typedef struct {
    ProbeParameter common;
    uint64_t records, control;
    /* The blocks that write: a box of the grid, within which they are numbered. */
    uint32_t origin[3], box[3];
    uint32_t serial;
    uint32_t long_blocks; /* so many of the first write on when the others have stopped */
    uint32_t short_limit, long_limit; /* no record starts beyond the second */
} TraceParameter;

/* Blocks write only while their word holds the launch's serial, and clear it at their limit. It
   has a cache line of its own. */
typedef struct {
    _Alignas(128) uint32_t used;
    _Alignas(128) uint32_t short_serial;
    uint32_t long_serial;
} TraceControl;

enum {
    RECORD_SITE_BITS = 26,
    RECORD_ALIGNMENT = 8,
    ITEM_WORDS = 4,
    LARGEST_RECORD = 16 + WARP_SIZE * 4 * ITEM_WORDS
};

typedef struct {
    uint32_t site : RECORD_SITE_BITS;
    uint32_t warp : 32 - RECORD_SITE_BITS;
    uint32_t block;
    uint32_t lanes, active; /* those that count, and all that run with them */
    uint32_t items[];       /* one for each that counts, from the highest down */
} Record;

/* What a record tells, and what its items hold. */
typedef enum {
    ACT_ACCESS,      /* the address; of a store also a hash of the value */
    ACT_SENDING,     /* the address, before an atomic operation that may wait */
    ACT_SWAPPED,     /* after that: the address, the result, and the operand to compare it with */
    ACT_RECEIVING,   /* the address, after another atomic operation whose result is used */
    ACT_SMALL_COPY,  /* cp.async: the destination, and the source's low word */
    ACT_OPERANDS,    /* more words for the next */
    ACT_COPY,        /* the last of them */
    ACT_REMOTE_COPY, /* st.async: the destination and the mbarrier */
    ACT_PRODUCT,     /* the descriptors */
    ACT_COMMIT,
    ACT_WAIT,          /* for a scoreboard that counts groups of copies */
    ACT_GROUP_ARRIVAL, /* wgmma.fence */
    ACT_GROUP_WAIT,    /* for products, or just for the other warps of the group */
    ACT_FENCE,
    ACT_MEETING, /* the mask, if the instruction has one */
    ACT_BARRIER, /* its two operands */
    ACT_CLUSTER_ARRIVAL,
    ACT_CLUSTER_WAIT,
    ACT_MBARRIER_INIT,    /* the address and the state */
    ACT_MBARRIER_ARRIVAL, /* the address and the operand */
    ACT_MBARRIER_PASS,    /* likewise */
    ACT_GRID_CONTROL,
    ACT_EXIT,
    ACT_UNKNOWN /* it may order accesses in a way that is not known */
} Act;

/* How the first inputs make an address. The instruction's offset is not added, unless the tag says
 * so. */
typedef enum {
    NO_ADDRESS,
    SHARED_ADDRESS,  /* one word, from a register and a uniform one */
    GLOBAL_ADDRESS,  /* two, from a pair and perhaps a base */
    GENERIC_ADDRESS, /* likewise; the high word is SHARED_MARK for shared memory */
    MAP_ADDRESS      /* the item is a piece of the tensor map at the pair */
} AddressForm;

#define SHARED_MARK UINT32_MAX

/* The words of a copy come in these parts. A tensor map has the first four. */
enum {
    MAP_PARTS = 4,
    COPY_PARTS = MAP_PARTS + 2
};

typedef union {
    uint64_t bits;
    struct {
        uint32_t act : 5, form : 3;
        uint32_t inputs : 3;
        uint32_t has_base : 1, base_is_offset : 1;
        uint32_t stride_shift : 3;  /* of a shared address's register */
        uint32_t hashes : 1;        /* the inputs after the address make one word */
        uint32_t has_condition : 1; /* the last input, without which a lane does not count */
        uint32_t part : 3;
        uint32_t words : 3; /* of an item: 0, 1, 2 or 4 */
    };
} TraceTag;

static inline unsigned address_inputs(TraceTag tag)
{
    return tag.form == NO_ADDRESS ? 0 : tag.has_base ? 4 : 2;
}

static inline unsigned address_words(TraceTag tag)
{
    return tag.form == NO_ADDRESS ? 0 : tag.form == SHARED_ADDRESS ? 1 : 2;
}

/* The scoreboards on which the instruction counts a group of copies that it closes. */
static inline unsigned committed_scoreboards(const Insn *insn)
{
    unsigned marks = 1U << insn->control.read_scoreboard | 1U << insn->control.write_scoreboard;
    return insn->op == OP_LDGDEPBAR || insn->op == OP_UTMACMDFLUSH ? marks & ~(1U << NO_SCOREBOARD)
                                                                   : 0;
}

/* Those that it waits for until they are 0. */
static inline unsigned drained_scoreboards(const Insn *insn)
{
    return insn->control.wait |
           (insn->op == OP_DEPBAR ? (unsigned)insn->operands[insn->operand_count - 1].value : 0);
}

/* Whether it is a DEPBAR that lets some remain: operands[1] of them on scoreboard operands[0]. */
static inline bool waits_for_some(const Insn *insn)
{
    return insn->op == OP_DEPBAR && insn->operand_count > 1;
}

Selection race_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings);

extern const Probe race_probe;
