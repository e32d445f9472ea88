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
    FP_EXP,    /* its second operand is the least x that overflows to a constant */
    FP_DOMAIN, /* some function outside its domain; its operands are unknown */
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
    static const uint8_t counts[FP_OPERATION_COUNT] = {
        [FP_ADD] = 2,    [FP_MULTIPLY] = 2, [FP_FMA] = 3,   [FP_FUNCTION] = 1, [FP_NARROW] = 1,
        [FP_DIVIDE] = 2, [FP_SQRT] = 1,     [FP_RSQRT] = 1, [FP_LOG] = 1,      [FP_EXP] = 2,
    };
    return counts[operation];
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
    FP_GAP_ATOMICS = 4,
    FP_GAP_CONSTANTS = 8
};

unsigned fp_select(Job *job, const Program *program, Sites *sites);

/* The site that watches instruction `index` compute `operation` on `operands`. */
Site fp_site(const Program *program, uint32_t index, FpOperation operation, const Operand *operands,
             bool wide);

/* What the compiler's idioms make of each instruction. */
typedef struct {
    bool internal;    /* its Inf or NaN is healed or judged elsewhere */
    bool unexplained; /* it picks a constant Inf or NaN for an unknown reason */
    bool has_site;
    Site site;
} FpRole;

FpRole *fp_find_idioms(Job *job, const Program *program);
