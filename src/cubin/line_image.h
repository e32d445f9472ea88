/* A cubin's line table, cut out for a reader in another process. */
#pragma once

#include "cubin/cubin.h"

/* Every section of a cubin starts at 0, so the cut-out table gives each a base of its own. */
static inline uint64_t line_address(uint32_t section, uint32_t offset)
{
    return (uint64_t)section << 32 | offset;
}

/* An ELF file with only the line table, relocated to line_address(). Empty if there is none. */
Bytes cubin_line_image(Job *job, const Cubin *cubin);
