/* What the recognisers of idioms share. */
#pragma once

#include "tools/fp/probes/idioms.h"

typedef struct {
    const Program *program;
    const Definitions *definitions;
    FpRole *roles;
} Finder;

/* The site that judges a sequence at instruction `index`. */
static inline Site idiom_site(const Finder *finder, uint32_t index, FpOperation operation,
                              const Operand *operands, bool wide)
{
    FpTag tag = {.bits = 0};
    tag.operation = operation;
    tag.source = tag.result = wide ? FP_F64 : FP_F32;
    return fp_site(finder->program, index, tag, operands);
}

static inline void set_site(const Finder *finder, Site site)
{
    FpRole *role = &finder->roles[site.index];
    role->has_site = true;
    role->site = site;
    role->reads_at = role->result_at = site.index;
}

/* The instruction that wrote an operand of instruction `index`, or null. */
static inline const Insn *defining(const Finder *finder, uint32_t index, unsigned operand)
{
    int32_t found = finder->definitions[index].of[operand];
    return found == NO_DEFINITION ? NULL : &finder->program->insns[found];
}

/* Gives instruction `index` its role if it supplies a math function's Inf or NaN. */
void fp_find_library_result(const Finder *finder, uint32_t index);
