/* What fp's probes and its findings agree on. */
#pragma once

#include "rewrite/probe.h"

/* What a site computes. All from FP_DIVIDE on are sequences of instructions, judged as one
   operation by their operands. */
typedef enum {
    FP_ADD,
    FP_MULTIPLY,
    FP_FMA,
    FP_FUNCTION, /* one MUFU */
    FP_NARROW,   /* f64 to f32 */
    FP_DIVIDE,
    FP_SQRT,
    FP_RSQRT,
    FP_LOG,
    FP_OPERATION_COUNT,
} FpOperation;

typedef union {
    uint32_t bits;
    struct {
        unsigned operation : 4;
        unsigned wide : 1;     /* f64 operands, of two inputs each */
        unsigned flush : 1;    /* subnormal operands count as 0 */
        unsigned pole : 1;     /* an Inf from it is a division by zero */
        unsigned scaled : 1;   /* a logarithm's operand, which has been scaled up */
        unsigned negated : 3;  /* by operand */
        unsigned absolute : 3; /* by operand */
    };
} FpTag;

#define FP_LOG_SCALE_F32 0x1p23F
#define FP_LOG_SCALE_F64 0x1p54

static inline unsigned fp_operand_count(FpOperation operation)
{
    if (operation == FP_FMA)
        return 3;
    return operation == FP_ADD || operation == FP_MULTIPLY || operation == FP_DIVIDE ? 2 : 1;
}

/* A site's counters. */
typedef enum {
    FP_COUNTER_INF,
    FP_COUNTER_DIV0,
    FP_COUNTER_NAN,
    FP_COUNTERS
} FpCounter;

/* Floating-point results that no probe covers. */
enum {
    FP_GAP_SHORT_FORMATS = 1,
    FP_GAP_MATRIX = 2,
    FP_GAP_ATOMICS = 4
};

unsigned fp_select(Job *job, const Program *program, Sites *sites);

/* The site that watches instruction `index` compute `operation` on `operands`. */
Site fp_site(const Program *program, uint32_t index, FpOperation operation, const Operand *operands,
             bool wide);

/* What the compiler's idioms make of each instruction. */
typedef struct {
    bool internal; /* its Inf or NaN is healed or judged elsewhere */
    bool has_site;
    Site site;
} FpRole;

FpRole *fp_find_idioms(Job *job, const Program *program);
