/* What the compiler's idioms make of each instruction. */
#pragma once

#include "tools/fp/probes/operations.h"

typedef struct {
    bool internal;       /* its Inf or NaN is healed or judged elsewhere */
    bool transparent;    /* a select that stands for all of its operands */
    bool in_exponential; /* a multiplication of its argument or result */
    bool rescales;       /* it adjusts a function's argument or result, and keeps its class */
    uint8_t constant;    /* the FpClass of one that it may give */
    bool is_negative, is_double, is_mask; /* of that; a mask is an Inf that no number has chosen */
    uint8_t helper; /* for the call of an idiom's helper: the format of its result */
    bool has_site;
    Site site;
    uint32_t reads_at, result_at; /* the steps that read the site's operands and give its result */
} FpRole;

FpRole *fp_find_idioms(Job *job, const Program *program);
