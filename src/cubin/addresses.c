#include "cubin/addresses.h"

#include "cubin/elf_write.h"
#include "cubin/kernel.h"

#include <stdlib.h>

#define DATA_SECTION ".nv.global.init"

static int by_name(const void *left, const void *right, void *symbols)
{
    const Symbol *all = symbols;
    return strcmp(all[*(const uint32_t *)left].name, all[*(const uint32_t *)right].name);
}

/* Linking brings together the local names of several files. */
static void add_namesakes(Job *job, const Cubin *cubin, Indices *nameless)
{
    Indices all = {0};
    Symbol *symbols = cubin->symbols.items;
    for (uint32_t i = 0; i < cubin->symbols.count; i++)
        if (symbol_is_variable(&symbols[i]) && symbols[i].header.st_shndx)
            *VEC_ADD(job, &all) = i;
    if (all.count)
        qsort_r(all.items, all.count, sizeof *all.items, by_name, symbols);
    VEC_EACH (index, &all) {
        bool has_namesake =
            (index > all.items && !by_name(index - 1, index, symbols)) ||
            (index + 1 < all.items + all.count && !by_name(index, index + 1, symbols));
        if (has_namesake && section_is_global(symbol_section(cubin, &symbols[*index])))
            *VEC_ADD(job, nameless) = *index;
    }
}

static bool calls_driver(const Cubin *cubin, const Symbol *function)
{
    VEC_EACH (relocation, &symbol_section(cubin, function)->relocations) {
        if (!cubin->symbols.items[relocation->symbol].header.st_shndx)
            return true;
    }
    return false;
}

/* A late callee reaches the driver's functions through the calls in its original. */
static void add_other_functions(Job *job, const Cubin *cubin, Indices *nameless)
{
    for (uint32_t i = 0; i < cubin->symbols.count; i++) {
        const Symbol *symbol = &cubin->symbols.items[i];
        if (symbol_is_function(symbol) && symbol->header.st_shndx && !symbol->header.st_value &&
            !symbol_is_kernel(symbol) && !symbol->is_taken && calls_driver(cubin, symbol))
            *VEC_ADD(job, nameless) = i;
    }
}

Indices cubin_nameless_symbols(Job *job, const Cubin *cubin)
{
    Indices nameless = {0};
    VEC_EACH (index, &cubin->taken)
        *VEC_ADD(job, &nameless) = *index;
    add_namesakes(job, cubin, &nameless);
    if (cubin_has_late_callees(cubin))
        add_other_functions(job, cubin, &nameless);
    return nameless;
}

typedef struct {
    Job *job;
    const Cubin *cubin;
    VEC(Section) sections;
    VEC(Elf64_Phdr) segments;
} Copy;

/* Gives the offset of what was added. */
static size_t extend(Copy *copy, uint32_t index, const void *data, size_t size, size_t alignment)
{
    Section *section = &copy->sections.items[index];
    Buffer grown = {0};
    buffer_append(copy->job, &grown, section->data.data, section->data.size);
    buffer_append(copy->job, &grown, NULL, align_up(grown.count, alignment) - grown.count);
    size_t offset = buffer_append(copy->job, &grown, data, size);
    section->data = buffer_bytes(&grown);
    section->header.sh_addralign = MAX(section->header.sh_addralign, alignment);
    return offset;
}

/* A new one is written as if it had come from the end of the file, in a segment of its own. */
static uint32_t data_section(Copy *copy)
{
    uint32_t index = cubin_find_section(copy->cubin, DATA_SECTION);
    if (index)
        return index;
    uint64_t end = copy->cubin->image.size + 1;
    *VEC_ADD(copy->job, &copy->sections) =
        (Section){{.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_WRITE, .sh_offset = end},
                  DATA_SECTION};
    *VEC_ADD(copy->job, &copy->segments) =
        (Elf64_Phdr){PT_LOAD, PF_R | PF_W, end, .p_filesz = 1, .p_align = 8};
    return (uint32_t)copy->sections.count - 1;
}

static uint32_t relocation_section(Copy *copy, uint32_t patched)
{
    uint32_t index = cubin_find_section(copy->cubin, ".rela" DATA_SECTION);
    if (index)
        return index;
    *VEC_ADD(copy->job, &copy->sections) = (Section){{.sh_type = SHT_RELA,
                                                      .sh_flags = SHF_INFO_LINK,
                                                      .sh_link = copy->cubin->symbol_table,
                                                      .sh_info = patched,
                                                      .sh_entsize = sizeof(Elf64_Rela)},
                                                     ".rela" DATA_SECTION};
    return (uint32_t)copy->sections.count - 1;
}

Bytes cubin_with_addresses(Job *job, const Cubin *cubin, const Indices *symbols)
{
    Copy copy = {job, cubin};
    copy.sections.count = copy.sections.capacity = cubin->sections.count;
    copy.sections.items =
        job_copy(job, cubin->sections.items, cubin->sections.count * sizeof(Section));
    VEC_EACH (segment, &cubin->segments)
        *VEC_ADD(job, &copy.segments) = *segment;
    uint32_t names = cubin->sections.items[cubin->symbol_table].header.sh_link;
    if (cubin->header.e_type != ET_EXEC || names == cubin->header.e_shstrndx ||
        cubin->sections.count + 2 >= SHN_LORESERVE)
        fail(job, REASON_UNKNOWN_METADATA, "its cubin cannot take a table of addresses");

    uint32_t data = data_section(&copy);
    Elf64_Sym table = {(uint32_t)extend(&copy, names, ADDRESS_TABLE, sizeof ADDRESS_TABLE, 1),
                       ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT), .st_shndx = (uint16_t)data,
                       .st_size = cubin->symbols.count * sizeof(uint64_t)};
    table.st_value = extend(&copy, data, NULL, table.st_size, sizeof(uint64_t));
    extend(&copy, cubin->symbol_table, &table, sizeof table, 1);
    Elf64_Rela *entries = NEW(job, Elf64_Rela, symbols->count);
    for (size_t i = 0; i < symbols->count; i++) {
        uint32_t index = symbols->items[i];
        bool is_kernel = symbol_is_kernel(&cubin->symbols.items[index]);
        entries[i] = (Elf64_Rela){table.st_value + index * sizeof(uint64_t),
                                  ELF64_R_INFO(index, is_kernel ? R_CUDA_FUNC_DESC_64 : R_CUDA_64)};
    }
    extend(&copy, relocation_section(&copy, data), entries, symbols->count * sizeof *entries, 8);
    return elf_write(job, &cubin->header, copy.sections.items, copy.sections.count,
                     copy.segments.items, copy.segments.count);
}
