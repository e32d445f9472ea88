/* A kernel's line table and code, cut out for a reader in another process. */
#pragma once

#include "cubin/kernel.h"

/* Every section of a cubin starts at 0, so the cut-out table gives each a base of its own. */
static inline uint64_t line_address(uint32_t section, uint32_t offset)
{
    return (uint64_t)section << 32 | offset;
}

/* The type of the section that lists functions. Each is one of these, and then its symbol. */
#define SECTION_OF_FUNCTIONS SHT_LOUSER

typedef struct {
    uint64_t address, size;
} FunctionRange;

/* An ELF file with only the kernel's lines, functions and code sections, all at line_address(). */
Bytes kernel_line_image(Job *job, const Kernel *kernel);
