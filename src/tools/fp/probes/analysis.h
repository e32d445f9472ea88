/* What fp knows of one section before it picks sites. */
#pragma once

#include "sass/values.h"
#include "tools/fp/probes/idioms.h"

/* SASS has no types, so a value's format is that of the instruction that made it. */
typedef struct {
    uint8_t format;
    union {
        uint32_t flags;
        struct {
            bool computed : 1;  /* floating-point arithmetic has an influence on it */
            bool loaded : 1;    /* it may have only been moved since a load from global memory */
            bool matrix : 1;    /* or since a matrix instruction */
            bool several : 1;   /* `producer` is one of several, or ran in another lane */
            bool exchanged : 1; /* or since one from shared memory, the `producer` if no other is */
            bool mixed : 1;     /* `several` for that */
            bool unsure : 1;    /* the format is a guess */
            bool constant : 1;  /* it may be one other than 0, such as a mask */
            bool stated : 1;    /* an instruction that made it names the format */
            bool tiled : 1;     /* it stems from a matrix product of shared memory */
            bool blind : 1;     /* it may come from a load that gets no site */
            bool staged : 1;    /* it may come from global memory, by way of a copy in shared */
            bool wide : 1;      /* it holds bits of an f32 or f64 result */
            bool nan_byte : 1;  /* it may hold the constant that is a NaN in fp8 */
            bool altered : 1;   /* integer code has done more than move it */
            bool
                recoded : 1; /* integer code has shifted a wide one down, to some narrower format */
            bool hidden : 1; /* it may be the -Inf of an f32 mask, or have come of one */
            /* For --screen: */
            bool disputed : 1;  /* the code also states another format, or gives it an integer */
            bool fresh : 1;     /* it may be an Inf or NaN that no minimum or maximum has taken */
            bool returned : 1;  /* it may be as a helper left it, with no instruction since */
            bool masking : 1;   /* it may be Inf because a constant is */
            bool growing : 1;   /* or because an exponential is, which a division brings back */
            bool shrinking : 1; /* or on the way into an exponential */
            bool
                logarithm : 1; /* it is a multiple of one, which a power puts into an exponential */
        };
    };
    uint32_t producer; /* that load or matrix instruction */
    uint8_t part;      /* and which of its words */
} FpValue;

typedef struct {
    Job *job;
    const Program *program;
    const FpRole *roles;
    const FpUse *uses;
    Values values;
    FpValue *known;              /* by node */
    const uint64_t *parameters;  /* by node: a mask of those that it is made from */
    const uint32_t *loop_starts; /* by instruction: that of the innermost loop around it, or 0 */
} FpAnalysis;

FpAnalysis fp_analyse(Job *job, const Program *program, const Liveness *liveness);

/* Where word `word` of an operand of instruction `index` comes from. */
Source fp_source(const FpAnalysis *analysis, uint32_t index, const Operand *operand, unsigned word);

static inline bool fp_is_predicate(Source source)
{
    return source.id >= FIRST_PRED && source.id < FIRST_UREG;
}

/* In constants.c. It needs only `values` and `uses`. */
void fp_find_constants(const FpAnalysis *analysis, FpRole *roles);

/* In parameters.c. */
const uint64_t *fp_trace_parameters(const FpAnalysis *analysis);

/* Those that the access to global memory at `index` may go through. */
uint64_t fp_access_parameters(const FpAnalysis *analysis, uint32_t index);

/* With the format of that one word. */
FpValue fp_value(const FpAnalysis *analysis, Source source);

static inline bool is_half_of_double(FpValue value)
{
    return value.format == FP_F64_HIGH || value.format == FP_F64_LOW;
}

/* The f64 functions sort their arguments by treating high words as f32. That is no arithmetic. */
bool fp_reads_half_of_double(const FpAnalysis *analysis, uint32_t index);

/* The words of local memory that are sent apart; the last stands for an unknown one. */
enum {
    FP_LOCAL_CELLS = 257
};
unsigned fp_local_cell(const Insn *insn, unsigned word);

/* A site, and what the graph needs to know of it. */
typedef struct {
    uint32_t node;       /* its result, or for a load or matrix site the value that it sees */
    uint32_t sources[3]; /* the nodes of its operands, or NO_NODE */
    uint64_t parameters; /* of its access to global memory */
    bool carries;
    bool only_watches; /* it adds nothing to the graph */
} FpWiring;

typedef VEC(FpWiring) FpWirings;

typedef struct {
    Selection selection; /* without its graph */
    FpWirings wirings;
} FpPicks;

/* In sites.c. */
FpPicks fp_pick_sites(const FpAnalysis *analysis, const FpSettings *settings);
Selection fp_select(Job *job, const Program *program, const Liveness *liveness,
                    const void *settings);

/* In folds.c: says how each site's values are folded. True if the kernel gets a mood. */
bool fp_choose_folds(const FpAnalysis *analysis, const Liveness *liveness,
                     const FpSettings *settings, FpPicks *picks);

/* In graph.c: the section's paths, in the layout of FpGraphHeader. */
Bytes fp_graph(const FpAnalysis *analysis, const Sites *sites, const FpWiring *wirings);

/* Whether a store with this tag, of a word from `source`, can have a gauge. */
bool fp_can_gauge(const FpAnalysis *analysis, FpTag tag, Source source);
