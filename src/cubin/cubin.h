/* A cubin of either ABI, read with every offset and index checked. */
#pragma once

#include "base/vec.h"

#include <elf.h>

enum {
    SHT_CUDA_INFO = 0x70000000,
    SHT_CUDA_CALLGRAPH = 0x70000001,
    SHT_CUDA_PROTOTYPE = 0x70000002,
    STO_CUDA_ENTRY = 0x10,
    STT_CUDA_OBJECT = 13,
    R_CUDA_64 = 2,
    R_CUDA_G64 = 4,
    R_CUDA_ABS32_LO = 56,
    R_CUDA_ABS32_HI = 57,
    /* The same three for a kernel's descriptor, by which other kernels launch it. */
    R_CUDA_FUNC_DESC_64 = 35,
    R_CUDA_FUNC_DESC32_LO = 62,
    R_CUDA_FUNC_DESC32_HI = 63,
};

typedef struct {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;
    bool addend_in_place; /* REL, not RELA */
} Relocation;

typedef struct {
    Elf64_Shdr header;
    const char *name;
    Bytes data;      /* empty for a section that takes no room in the file */
    uint32_t owner;  /* the code section that it describes or is; 0 if it is the module's */
    uint32_t info;   /* of a code section: its attributes */
    Indices symbols; /* of a code section: its functions */
    VEC(Relocation) relocations;
} Section;

typedef struct {
    Elf64_Sym header;
    const char *name;
    unsigned registers; /* of a function */
    bool is_taken;      /* a pointer may lead to it */
} Symbol;

typedef struct {
    Bytes image;
    Elf64_Ehdr header;
    unsigned sm;
    VEC(Section) sections;
    VEC(Symbol) symbols;
    VEC(Elf64_Phdr) segments;
    uint32_t symbol_table;
    uint32_t constants; /* the section of its __constant__ variables, or 0 */
    Indices kernels;    /* symbols */
    Symbol **by_name;   /* the same, sorted */
    Indices separate;   /* the functions with sections of their own that are no kernels */
    Indices taken;      /* the symbols to which a pointer may lead */
} Cubin;

/* Whether `bytes` start as a cubin does, however little follows. */
bool is_cubin(Bytes bytes);

/* The architecture in a cubin's header. */
unsigned cubin_sm(Job *job, Bytes image);

/* The size of a cubin that is known to be whole. */
size_t cubin_extent(const void *image);

/* Fails with the fault if `image` is damaged. The result points into `image`. */
Cubin *cubin_read(Job *job, Bytes image);

/* The index of the section or kernel symbol with this name, or 0. */
uint32_t cubin_find_section(const Cubin *cubin, const char *name);
uint32_t cubin_find_kernel(const Cubin *cubin, const char *name);

/* The section that holds `symbol`; the null section if it is undefined. */
const Section *symbol_section(const Cubin *cubin, const Symbol *symbol);

/* Whether a relocation of `section` makes a pointer to a function or a kernel, and not a call or a
   return address. */
bool relocation_takes_function(const Cubin *cubin, const Section *section,
                               const Relocation *relocation);

/* Whether it gives a whole address or half of one, which relocation_apply() can write. */
bool relocation_is_address(const Relocation *relocation);

/* Writes `address`, with the addend, into a section's bytes. False if it does not lie in them. */
bool relocation_apply(const Relocation *relocation, uint64_t address, uint8_t *data, size_t size);

static inline bool section_is_code(const Section *section)
{
    return section->header.sh_type == SHT_PROGBITS && section->header.sh_flags & SHF_EXECINSTR;
}

static inline bool section_is_relocations(const Section *section)
{
    return section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL;
}

static inline bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

/* Whether a section holds a module's __device__ or __constant__ variables. */
bool section_is_global(const Section *section);
bool section_is_user_constant(const Section *section);

static inline bool symbol_is_variable(const Symbol *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->header.st_info);
    return type == STT_OBJECT || type == STT_CUDA_OBJECT;
}

static inline bool symbol_is_function(const Symbol *symbol)
{
    return ELF64_ST_TYPE(symbol->header.st_info) == STT_FUNC;
}

static inline bool symbol_is_kernel(const Symbol *symbol)
{
    return symbol_is_function(symbol) && symbol->header.st_other & STO_CUDA_ENTRY;
}
