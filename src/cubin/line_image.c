#include "cubin/line_image.h"

#include "cubin/elf_write.h"

Bytes cubin_line_image(Job *job, const Cubin *cubin)
{
    const Section *lines = &cubin->sections.items[cubin_find_section(cubin, ".debug_line")];
    const Section *strings = &cubin->sections.items[cubin_find_section(cubin, ".debug_str")];
    if (!lines->data.size)
        return (Bytes){0};
    uint8_t *table = job_copy(job, lines->data.data, lines->data.size);
    VEC_EACH (relocation, &lines->relocations) {
        const Elf64_Sym *symbol = &cubin->symbols.items[relocation->symbol].header;
        if (relocation->type != R_CUDA_64 || relocation->offset + 8 > lines->data.size)
            continue;
        uint8_t *at = table + relocation->offset;
        uint64_t addend = relocation->addend_in_place ? load_le(at, 8) : (uint64_t)relocation->addend;
        store_le(at, 8, line_address(symbol->st_shndx, (uint32_t)(symbol->st_value + addend)));
    }
    Section sections[] = {
        {.name = ""},
        {.name = ".shstrtab", .header.sh_type = SHT_STRTAB},
        {.name = ".debug_line", .header.sh_type = SHT_PROGBITS, .data = {table, lines->data.size}},
        {.name = ".debug_str", .header.sh_type = SHT_PROGBITS, .data = strings->data},
    };
    Elf64_Ehdr header = cubin->header;
    header.e_type = ET_EXEC;
    header.e_version = EV_CURRENT;
    header.e_shstrndx = 1;
    return elf_write(job, &header, sections, COUNT(sections), NULL, 0);
}
