#include "cubin/cubin.h"

#include "cubin/attributes.h"

#include <stdlib.h>

enum {
    OSABI_CUDA_OLD = 0x33,
    OSABI_CUDA = 0x41
};

#define DAMAGED(job, ...) fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: " __VA_ARGS__)

bool is_cubin(Bytes bytes)
{
    if (bytes.size < SELFMAG || memcmp(bytes.data, ELFMAG, SELFMAG) != 0)
        return false;
    size_t machine = offsetof(Elf64_Ehdr, e_machine);
    return bytes.size < machine + 2 || load_le(bytes.data + machine, 2) == EM_CUDA;
}

static Bytes slice(Job *job, Bytes image, uint64_t offset, uint64_t size, const char *what)
{
    if (offset > image.size || size > image.size - offset)
        DAMAGED(job, "cut off at %zu bytes, before the end of %s", image.size, what);
    return (Bytes){image.data + offset, size};
}

static Elf64_Ehdr read_header(Job *job, Bytes image)
{
    Elf64_Ehdr header;
    memcpy(&header, slice(job, image, 0, sizeof header, "its header").data, sizeof header);
    if (!is_cubin(image) || header.e_ident[EI_CLASS] != ELFCLASS64)
        DAMAGED(job, "its header is not that of 64-bit device code");
    if (header.e_ident[EI_OSABI] != OSABI_CUDA && header.e_ident[EI_OSABI] != OSABI_CUDA_OLD)
        DAMAGED(job, "unknown ABI 0x%x", header.e_ident[EI_OSABI]);
    return header;
}

unsigned cubin_sm(Job *job, Bytes image)
{
    Elf64_Ehdr header = read_header(job, image);
    return header.e_flags >> (header.e_ident[EI_OSABI] == OSABI_CUDA ? 8 : 0) & 0xff;
}

static bool takes_no_room(const Elf64_Shdr *header)
{
    enum {
        SHT_CUDA_GLOBAL = 0x70000007,
        SHT_CUDA_LOCAL = 0x70000009,
        SHT_CUDA_SHARED = 0x7000000a,
        SHT_CUDA_RESERVED_SHARED = 0x70000015
    };
    uint32_t type = header->sh_type;
    return type == SHT_NULL || type == SHT_NOBITS || type == SHT_CUDA_GLOBAL ||
           type == SHT_CUDA_LOCAL || type == SHT_CUDA_SHARED || type == SHT_CUDA_RESERVED_SHARED;
}

size_t cubin_extent(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t end = MAX(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                     header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr));
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, (const uint8_t *)image + header.e_shoff + i * sizeof section,
               sizeof section);
        if (!takes_no_room(&section))
            end = MAX(end, section.sh_offset + section.sh_size);
    }
    return end;
}

static Section *section_at(Job *job, const Cubin *cubin, uint64_t index, const char *user)
{
    if (index >= cubin->sections.count)
        DAMAGED(job, "%.80s names section %llu of %zu", user, (unsigned long long)index,
                cubin->sections.count);
    return &cubin->sections.items[index];
}

static const char *string_at(Job *job, const Section *table, uint64_t offset)
{
    Bytes strings = table->data;
    if (offset >= strings.size || !memchr(strings.data + offset, 0, strings.size - offset))
        DAMAGED(job, "a name runs outside its string table");
    return (const char *)strings.data + offset;
}

static void read_sections(Job *job, Cubin *cubin)
{
    const Elf64_Ehdr *header = &cubin->header;
    if (!header->e_shnum && header->e_shoff)
        fail(job, REASON_TOO_LARGE, "a cubin with more than %d sections", SHN_LORESERVE - 1);
    if (header->e_shentsize != sizeof(Elf64_Shdr))
        DAMAGED(job, "section headers of %u bytes", header->e_shentsize);
    Bytes table = slice(job, cubin->image, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr),
                        "its section table");
    cubin->sections.items = NEW(job, Section, header->e_shnum);
    cubin->sections.count = header->e_shnum;
    VEC_EACH (section, &cubin->sections) {
        Elf64_Shdr *own = &section->header;
        memcpy(own, table.data + (size_t)(section - cubin->sections.items) * sizeof *own,
               sizeof *own);
        if (!takes_no_room(own))
            section->data = slice(job, cubin->image, own->sh_offset, own->sh_size, "a section");
        if (own->sh_addralign > 1 << 20)
            DAMAGED(job, "a section is aligned to %llu", (unsigned long long)own->sh_addralign);
    }
    const Section *names = section_at(job, cubin, header->e_shstrndx, "its header");
    if (cubin->sections.items[0].header.sh_type != SHT_NULL)
        DAMAGED(job, "its first section is not the null one");
    VEC_EACH (section, &cubin->sections) {
        section->name = string_at(job, names, section->header.sh_name);
        section_at(job, cubin, section->header.sh_link, section->name);
    }
}

static void read_segments(Job *job, Cubin *cubin)
{
    size_t count = cubin->header.e_phnum;
    Bytes table = slice(job, cubin->image, count ? cubin->header.e_phoff : 0,
                        count * sizeof(Elf64_Phdr), "its program headers");
    cubin->segments.items = job_copy(job, table.data, table.size);
    cubin->segments.count = count;
}

static void read_symbols(Job *job, Cubin *cubin)
{
    VEC_EACH (section, &cubin->sections) {
        if (section->header.sh_type == SHT_SYMTAB)
            cubin->symbol_table = (uint32_t)(section - cubin->sections.items);
    }
    if (!cubin->symbol_table)
        DAMAGED(job, "it has no symbol table");
    const Section *table = &cubin->sections.items[cubin->symbol_table];
    const Section *names = &cubin->sections.items[table->header.sh_link];
    cubin->symbols.count = table->data.size / sizeof(Elf64_Sym);
    cubin->symbols.items = NEW(job, Symbol, cubin->symbols.count);
    for (uint32_t i = 0; i < cubin->symbols.count; i++) {
        Symbol *symbol = &cubin->symbols.items[i];
        Elf64_Sym *own = &symbol->header;
        memcpy(own, table->data.data + i * sizeof *own, sizeof *own);
        symbol->name = string_at(job, names, own->st_name);
        if (own->st_shndx == SHN_UNDEF || own->st_shndx >= SHN_LORESERVE)
            continue;
        Section *home = section_at(job, cubin, own->st_shndx, symbol->name);
        if (!symbol_is_function(symbol))
            continue;
        if (!section_is_code(home) || own->st_value > home->data.size)
            DAMAGED(job, "function %.80s lies outside any code", symbol->name);
        *VEC_ADD(job, &home->symbols) = i;
        symbol->registers = home->header.sh_info >> 24;
        if (own->st_other & STO_CUDA_ENTRY)
            *VEC_ADD(job, &cubin->kernels) = i;
        else if (!own->st_value)
            *VEC_ADD(job, &cubin->separate) = i;
    }
}

static void read_relocations(Job *job, Cubin *cubin, const Section *table)
{
    Section *patched = section_at(job, cubin, table->header.sh_info, table->name);
    if (section_is_relocations(patched))
        DAMAGED(job, "%.80s relocates relocations", table->name);
    bool in_place = table->header.sh_type == SHT_REL;
    size_t size = in_place ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (size_t at = 0; at + size <= table->data.size; at += size) {
        Elf64_Rela entry = {0};
        memcpy(&entry, table->data.data + at, size);
        if (ELF64_R_SYM(entry.r_info) >= cubin->symbols.count ||
            entry.r_offset >= patched->data.size)
            DAMAGED(job, "a relocation in %.80s points outside", table->name);
        *VEC_ADD(job, &patched->relocations) =
            (Relocation){entry.r_offset, (uint32_t)ELF64_R_TYPE(entry.r_info),
                         (uint32_t)ELF64_R_SYM(entry.r_info), entry.r_addend, in_place};
    }
}

static void read_register_counts(Job *job, Cubin *cubin, Bytes rest)
{
    for (Attribute attribute; attribute_next(job, &rest, &attribute);) {
        if (attribute.id != ATTR_REGCOUNT)
            continue;
        uint32_t symbol = attribute_word(job, &attribute, 0);
        uint32_t registers = attribute_word(job, &attribute, 1);
        if (symbol >= cubin->symbols.count || registers > 255)
            DAMAGED(job, "a register count of %u for symbol %u", registers, symbol);
        cubin->symbols.items[symbol].registers = registers;
    }
}

static void find_owners(Job *job, Cubin *cubin)
{
    Section *sections = cubin->sections.items;
    for (uint32_t i = 0; i < cubin->sections.count; i++) {
        Section *section = &sections[i];
        uint32_t named = section->header.sh_info;
        if (section_is_code(section))
            section->owner = i;
        else if (i != cubin->symbol_table && named && named < cubin->sections.count &&
                 section_is_code(&sections[named]))
            section->owner = named;
        if (section->header.sh_type != SHT_CUDA_INFO)
            continue;
        if (section->owner)
            sections[section->owner].info = i;
        else
            read_register_counts(job, cubin, section->data);
    }
    VEC_EACH (section, &cubin->sections) {
        if (section_is_relocations(section)) {
            read_relocations(job, cubin, section);
            section->owner = sections[section->header.sh_info].owner;
        }
    }
}

static void find_taken(Job *job, Cubin *cubin)
{
    VEC_EACH (section, &cubin->sections) {
        VEC_EACH (relocation, &section->relocations) {
            if (!(section->header.sh_flags & SHF_ALLOC))
                break;
            Symbol *symbol = &cubin->symbols.items[relocation->symbol];
            if (symbol->is_taken || !relocation_takes_function(cubin, section, relocation))
                continue;
            symbol->is_taken = true;
            *VEC_ADD(job, &cubin->taken) = relocation->symbol;
        }
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(Symbol *const *)a)->name, (*(Symbol *const *)b)->name);
}

static void sort_kernels(Job *job, Cubin *cubin)
{
    cubin->by_name = NEW(job, Symbol *, cubin->kernels.count + 1);
    for (size_t i = 0; i < cubin->kernels.count; i++)
        cubin->by_name[i] = &cubin->symbols.items[cubin->kernels.items[i]];
    qsort(cubin->by_name, cubin->kernels.count, sizeof(Symbol *), compare_names);
}

Cubin *cubin_read(Job *job, Bytes image)
{
    Cubin *cubin = NEW(job, Cubin, 1);
    *cubin = (Cubin){.image = image, .header = read_header(job, image), .sm = cubin_sm(job, image)};
    read_sections(job, cubin);
    read_segments(job, cubin);
    read_symbols(job, cubin);
    find_owners(job, cubin);
    find_taken(job, cubin);
    sort_kernels(job, cubin);
    cubin->constants = cubin_find_section(cubin, ".nv.constant3");
    return cubin;
}

uint32_t cubin_find_section(const Cubin *cubin, const char *name)
{
    for (uint32_t i = 1; i < cubin->sections.count; i++)
        if (!strcmp(cubin->sections.items[i].name, name))
            return i;
    return 0;
}

uint32_t cubin_find_kernel(const Cubin *cubin, const char *name)
{
    const Symbol *wanted = &(Symbol){.name = name};
    Symbol **found =
        bsearch(&wanted, cubin->by_name, cubin->kernels.count, sizeof(Symbol *), compare_names);
    return found ? (uint32_t)(*found - cubin->symbols.items) : 0;
}

const Section *symbol_section(const Cubin *cubin, const Symbol *symbol)
{
    uint16_t index = symbol->header.st_shndx;
    return &cubin->sections.items[index < SHN_LORESERVE ? index : 0];
}

bool section_is_global(const Section *section)
{
    return starts_with(section->name, ".nv.global");
}

bool section_is_user_constant(const Section *section)
{
    return !strcmp(section->name, ".nv.constant3");
}
