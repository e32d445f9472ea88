/* What the recognisers of idioms share. */
#pragma once

#include "tools/fp/fp.h"

typedef struct {
    const Program *program;
    const Definitions *definitions;
    FpRole *roles;
} Finder;

static inline void set_site(const Finder *finder, Site site)
{
    finder->roles[site.index].has_site = true;
    finder->roles[site.index].site = site;
}

/* The instruction that wrote an operand of instruction `index`, or null. */
static inline const Insn *defining(const Finder *finder, uint32_t index, unsigned operand)
{
    int32_t found = finder->definitions[index].of[operand];
    return found == NO_DEFINITION ? NULL : &finder->program->insns[found];
}

/* Gives instruction `index` its role if it supplies a math function's Inf or NaN. */
void fp_find_library_result(const Finder *finder, uint32_t index);
