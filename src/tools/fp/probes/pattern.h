/* Recognises a sequence of arithmetic instructions from its last one.

   A pattern is a list of steps such as "z=f(s,d,q)", the first of which is the last instruction.
   The operations are f (a * b + c), m (a * b, fused or not), r (reciprocal) and q (reciprocal
   square root). Signs are ignored, and a and b may be swapped. A lower-case operand is the result
   of the step of that name, or just the same value wherever it stands; A and B are captured; _ is
   anything. A is RZ only as the dividend in 0 / x, since a plain product also adds RZ. */
#pragma once

#include "sass/program.h"

typedef struct {
    int32_t steps[26]; /* by letter: the instruction */
    uint32_t bound;    /* the letters that have one */
    uint32_t matched;  /* those of them that are steps */
    Operand captures[2];
    bool product_negated; /* in the step that captures B */
} Match;

bool pattern_match(const Program *program, const Definitions *definitions, const char *pattern,
                   uint32_t last, Match *match);

static inline uint32_t match_step(const Match *match, char name)
{
    return (uint32_t)match->steps[name - 'a'];
}
