/* What fp's probes and its findings agree on. */
#pragma once

#include "rewrite/probe.h"
#include "tools/fp/settings.h"

/* What a site watches. */
typedef enum {
    /* One instruction, which the routine runs again. */
    FP_ADD,
    FP_MULTIPLY,
    FP_FMA,
    FP_FUNCTION, /* one MUFU */
    FP_NARROW,
    FP_PACK, /* narrows two operands into one word */
    FP_EXTREME,
    FP_EXTREME3,
    /* A sequence of instructions, judged as one operation by its operands. */
    FP_DIVIDE,
    FP_SQRT,
    FP_RSQRT,
    FP_LOG,
    FP_SCALED_LOG, /* whose operand has been scaled up */
    FP_EXP,        /* its second operand is the least x that overflows to a constant */
    /* A use of values. */
    FP_SELECT, /* a third input says whether it takes the first */
    FP_COMPARE,
    FP_TEST, /* a compare that asks for Inf or NaN */
    FP_TO_INTEGER,
    FP_TO_BYTES,
    /* The device does not look at these. */
    FP_RECODE,       /* a store of what integer code has narrowed */
    FP_WIDEN,        /* changes no value, and so has no site */
    FP_UNSEEN_STORE, /* of what integer code has made */
    FP_INF_CONSTANT, /* `negated` is its sign, and `masked` says that no number has chosen it */
    FP_NAN_CONSTANT,
    FP_SHUFFLE,
    /* The inputs of the rest are a word, then an offset and an address. */
    FP_TO_SHARED,
    FP_FROM_SHARED, /* at the first use of what was loaded */
    /* A value enters or leaves the kernel. */
    FP_LOAD,   /* likewise */
    FP_MATRIX, /* at the first use of a matrix instruction's result */
    FP_STORE,
    FP_ATOMIC,
    FP_PRINT,
    FP_OPERATION_COUNT,
} FpOperation;

typedef enum {
    FP_NO_FORMAT,
    FP_F32,
    FP_TF32,
    FP_F64,
    FP_F64_HIGH, /* one word of it */
    FP_F64_LOW,
    FP_F16,
    FP_BF16,
    FP_E4M3,
    FP_E5M2,
    FP_INTEGER,
    FP_ANY_FORMAT, /* of what a separately compiled function takes or gives */
    FP_FORMAT_COUNT
} FpFormat;

typedef struct {
    const char *name;
    uint8_t bits, exponent_bits; /* within its highest word */
} FpLayout;

extern const FpLayout fp_layouts[FP_FORMAT_COUNT];

/* Which part of a register a packed operand is. */
typedef enum {
    FP_PICK_ALL,
    FP_PICK_F32,
    FP_PICK_LOW,
    FP_PICK_HIGH
} FpPick;

typedef union {
    uint64_t bits;
    struct {
        unsigned operation : 5;
        unsigned source : 4, result : 4; /* formats */
        unsigned last_element : 2;       /* of those that it works on side by side */
        unsigned picks : 6;              /* by operand */
        unsigned negated : 3;            /* by operand */
        unsigned absolute : 3;           /* by operand */
        unsigned flush : 1;              /* subnormal operands count as 0 */
        unsigned pole : 1;               /* an Inf from it is a division by zero */
        unsigned masked : 1;             /* a constant may stand in for the value at a boundary */
        unsigned unsure : 1;             /* the format is a guess */
        unsigned moved : 1;              /* more so: a word is only moved, and its bits must tell */
        unsigned blind : 1;              /* the value may come from a load that has no site */
        unsigned tiled : 1;       /* an operand stems from a matrix product of shared memory */
        unsigned given : 3;       /* by operand: no arithmetic of the kernel has made it */
        unsigned exponential : 1; /* it is a step of an exponential that can overflow */
        unsigned extreme : 1;     /* the select of a minimum or maximum */
        unsigned signal : 4;      /* under --screen, as are the next */
        unsigned passes_nan : 1;  /* only an Inf can end here */
        /* The mood may let a value pass unseen here, or for a store on its way here. */
        unsigned lenient : 1;
        unsigned block : 19; /* its number, which the sites of one tally share */
    };
} FpTag;

#define FP_LOG_SCALE_F32 0x1p23F
#define FP_LOG_SCALE_F64 0x1p54

enum {
    FP_RESULT = 3, /* in place of an operand's number */
    FP_OFFSET_INPUT = 1,
    FP_ADDRESS_INPUT = 2
};

unsigned fp_operand_count(FpOperation operation);

static inline bool fp_is_boundary(FpOperation operation)
{
    return operation >= FP_LOAD;
}

static inline bool fp_is_arrival(FpOperation operation)
{
    return operation >= FP_FROM_SHARED && operation <= FP_MATRIX;
}

static inline bool fp_is_masked_matrix(FpTag tag)
{
    return tag.operation == FP_MATRIX && tag.masked;
}

static inline bool fp_sees_subnormals(FpTag tag)
{
    return tag.operation == FP_STORE ? !tag.moved
                                     : tag.operation <= FP_PACK || tag.operation == FP_DIVIDE ||
                                           tag.operation == FP_MATRIX;
}

/* A *loss* is an underflow to 0, or with `pole` a saturation. Its site stands beside that of the
   operation, which it keeps in `block`. */
static inline FpTag fp_loss_tag(FpTag tag, bool saturates)
{
    tag.block = tag.operation;
    tag.operation = FP_WIDEN;
    tag.pole = saturates;
    return tag;
}

static inline bool fp_is_loss(FpTag tag)
{
    return tag.operation == FP_WIDEN;
}

static inline FpTag fp_losing_operation(FpTag tag)
{
    tag.operation = tag.block % (FP_PACK + 1U);
    return tag;
}

/* The least magnitude that a byte format cannot round to its largest. */
static inline double fp_saturating(FpFormat format)
{
    return format == FP_E4M3 ? 464.25 : 61440;
}

/* A loss's site has one counter, with the nonzero elements that it saw in the low word and those
   that were lost in the high one. A launch writes an event when it first comes there, and when it
   first loses one. The event has the counter in `count_before` and `result`, and these outcomes. */
enum {
    FP_LOSS_NEWS_SHIFT = 8, /* two bits: 1 for a first loss alone, if there is a loss */
    FP_LOST_SHIFT = 16,
    FP_WARP_ELEMENTS = 127
};

static inline FpPick fp_pick(FpTag tag, unsigned operand)
{
    return tag.picks >> 2 * operand & 3;
}

/* Where one number lies among a site's inputs, or in its result. */
typedef struct {
    FpFormat format; /* none if the operand has no part in this element */
    unsigned word, shift;
} FpElement;

FpElement fp_element(FpTag tag, unsigned operand, unsigned element);

typedef enum {
    CLASS_FINITE,
    CLASS_INF,
    CLASS_NAN
} FpClass;

/* The outcomes at a site are a mask: which operand had which class with which result, then births.
 */
static inline uint32_t fp_outcome(unsigned operand, FpClass seen, FpClass result)
{
    return (uint32_t)seen << (2 * operand + 6 * result);
}

static inline uint32_t fp_any_operand(FpClass seen, FpClass result)
{
    return 0x15 * fp_outcome(0, seen, result);
}

typedef enum {
    FP_BORN_SUBNORMAL,
    FP_BORN_INF,
    FP_BORN_DIV0,
    FP_BORN_NAN,
    FP_BIRTH_KINDS
} FpBirth;

enum {
    FP_FIRST_BIRTH_BIT = 18,
    FP_BIRTHS = ((1 << FP_BIRTH_KINDS) - 1) << FP_FIRST_BIRTH_BIT,
    FP_AT_BOUNDARY = 1 << 22,
    FP_SUBNORMAL_ENDS = FP_AT_BOUNDARY, /* at an operation; a store sends one like a birth */
    /* These are sent in every launch that has them, and the others once. */
    FP_SENT_EACH_LAUNCH = FP_BIRTHS | FP_AT_BOUNDARY,
    FP_OUTCOMES = (1 << 23) - 1,
    FP_IS_FIRST = 1 << 23, /* no earlier event has sent one of them */
};

/* A kernel has a credit of events. While that lasts, each thread sends an event for every Inf or
   NaN that it meets, which is a *trace*. The credit is renewed after a number of the process's
   launches. Outcomes with a NaN have one of their own, since masks use up the other. */
enum {
    FP_WITH_NAN =
        0x3f << 6 * CLASS_NAN | 0x555 * CLASS_NAN | 1 << (FP_FIRST_BIRTH_BIT + FP_BORN_NAN),
    FP_TRACE_CREDIT = 4096,
    FP_TRACE_RENEWAL = 1 << 16,
    FP_IS_TRACED = 1 << 30
};
#define FP_ENDS_TRACE (1U << 31)

static inline uint32_t fp_birth(FpBirth kind)
{
    return 1U << (FP_FIRST_BIRTH_BIT + kind);
}

/* What --screen watches for. Its outcomes are two bits for each, sent once in each launch. */
typedef enum {
    SIGNAL_NONE,          /* a site that is only listed */
    SIGNAL_WITNESSED_NAN, /* is sent as the next, but only for a NaN: an Inf here may be a mask */
    SIGNAL_WITNESSED, /* on its way to a place where it could be taken for a mask or an integer */
    SIGNAL_LOADED,
    SIGNAL_STORED,
    SIGNAL_STORED_MASK,   /* where an Inf may be meant */
    SIGNAL_STORED_UNSURE, /* where the format is a guess */
    SIGNAL_COMPARED,
    SIGNAL_KILLED,
    SIGNAL_KILLED_MASK, /* either of those, where an Inf may be meant or harmless */
    SIGNAL_PADDING,     /* or where the value may lie beyond a matrix's edge */
    SIGNAL_COUNT
} FpSignal;

static inline uint32_t fp_signalled(FpSignal signal, FpClass class)
{
    _Static_assert(2 * (SIGNAL_COUNT - SIGNAL_WITNESSED) <= FP_FIRST_BIRTH_BIT,
                   "they are no births");
    if (signal == SIGNAL_WITNESSED_NAN && class == CLASS_NAN)
        signal = SIGNAL_WITNESSED;
    return signal >= SIGNAL_WITNESSED && signal < SIGNAL_COUNT
               ? (uint32_t) class << 2 * (signal - SIGNAL_WITNESSED)
               : 0;
}

/* What the device has sent of a site: in one launch, or for launch 0 ever. */
typedef struct {
    uint32_t outcomes, launch;
} FpSent;

/* Each launch has a stretch of one table for this, so launches that run at the same time hide
   nothing from one another. Later ones overwrite earlier ones. */
enum {
    FP_SENT_SLOTS = 1 << 19,
    FP_SENT_STRIDE = 324029 /* the golden section, which keeps nearby launches far apart */
};

/* A *level* is a stored magnitude, cut to 4 bits of mantissa and shifted so that all formats end at
   the same level, above the number of its site. A gauged launch keeps its highest so far in a slot
   after that table, with its own number. Each rise is an event with the level in `result`. */
enum {
    FP_LEVEL_SHIFT = 19,
    FP_LEVEL_SITES = 1 << FP_LEVEL_SHIFT,
    FP_LEVELS_PER_BIT = 16,
    FP_LEVELS = 1 << (31 - FP_LEVEL_SHIFT), /* the last step below Inf, which masks use, has none */
    FP_LEVEL_SLOTS = 1 << 10,
    FP_FIRST_GAUGED_STEP = 2, /* a program that never trains stays in the first */
    FP_LEVELS_START = FP_SENT_SLOTS * sizeof(FpSent)
};
#define FP_LEVEL_EVENT UINT32_MAX /* in place of the outcomes */

static inline bool fp_has_levels(FpFormat format)
{
    return format == FP_F16 || format == FP_BF16 || format == FP_F32;
}

/* What is added to a cut magnitude to give its level. */
static inline uint32_t fp_level_bias(FpFormat format)
{
    return FP_LEVELS + 1 - ((1U << fp_layouts[format].exponent_bits) - 1) * FP_LEVELS_PER_BIT;
}

/* The digests of stubs that had nothing more to send come last, one in a slot. */
enum {
    FP_DIGEST_SLOTS = 1 << 19,
    FP_DIGESTS_START = FP_LEVELS_START + FP_LEVEL_SLOTS * sizeof(uint64_t),
    FP_SHARED_SIZE = FP_DIGESTS_START + FP_DIGEST_SLOTS * sizeof(uint64_t)
};

/* What a site keeps on the device. */
typedef struct {
    FpSent ever;
    uint64_t births[FP_BIRTH_KINDS];
} FpState;

/* A kernel's state starts with this. Under --histogram a table of counts follows: for each format,
   zero and then each exponent field. The sites' states come last. */
typedef struct {
    uint32_t spent[2];   /* of its credits: without a NaN, and with one */
    uint32_t has_stored; /* not 0 once it has stored an Inf or NaN, if its checks may be hushed */
    uint32_t padding;
} FpKernelState;

enum {
    FP_HISTOGRAM_OFFSET = sizeof(FpKernelState)
};

unsigned fp_histogram_start(FpFormat format);

static inline uint32_t fp_sites_offset(const FpSettings *settings)
{
    return FP_HISTOGRAM_OFFSET +
           (settings->histogram ? 8 * fp_histogram_start(FP_FORMAT_COUNT) : 0);
}

/* Floating-point results that no probe covers. */
enum {
    FP_GAP_BULK_REDUCTIONS = 1
};

/* The paths that a value can take through one section: a header, then its edges, its sites, and a
   kind for each node. */
typedef struct {
    uint32_t edges, sites, nodes;
} FpGraphHeader;

#define FP_NO_NODE UINT32_MAX

typedef struct {
    uint64_t parameters; /* a mask of those that its address is made from */
    uint32_t node;       /* its result, or the value that it sees arrive */
    uint32_t sources[3]; /* the nodes of its operands */
    /* Masks of operands. */
    uint32_t blind;  /* it may come from a load that has no site */
    uint32_t staged; /* and that from a copy in shared memory, of what the kernel has loaded */
    uint32_t given, padding; /* it may be an argument, or the work of integer code */
} FpGraphSite;

enum {
    FP_CALLS_NODE = 0, /* stands in every section for what separate functions pass to one another */
    FP_NO_SITE = (1 << 26) - 1
};

typedef struct {
    uint32_t from, to;
    unsigned site : 26; /* which sees the value go this way */
    unsigned operand : 2;
    unsigned open : 1;      /* an Inf or NaN goes on here whether or not that is seen */
    unsigned witnessed : 1; /* into shared memory, by a store that has a site */
    unsigned control : 1;   /* a predicate or an address, which only has an influence */
} FpEdge;

typedef enum {
    FP_NODE_PLAIN,
    FP_NODE_CARRIES,  /* arithmetic that an Inf or NaN survives */
    FP_NODE_JOIN,     /* one of several values goes on */
    FP_NODE_SELECT,   /* the same, with a site */
    FP_NODE_LOW_WORD, /* of a double, which says nothing that its high word does not */
    FP_NODE_SHARED,   /* all of shared memory */
    FP_NODE_MATRIX,   /* it takes values from all lanes */
    FP_NODE_ESCAPE,   /* a branch or an access to memory */
} FpNodeKind;
