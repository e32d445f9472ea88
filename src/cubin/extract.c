/* Writes one kernel as a cubin of its own. Sections are renumbered. Symbols that go become blanks,
   so that the numbers in attributes and relocations hold until the table is compacted. */
#include "cubin/attributes.h"
#include "cubin/compact.h"
#include "cubin/elf_write.h"
#include "cubin/kernel.h"

typedef struct {
    uint32_t section; /* the old one; 0 for a part that is no kernel */
    uint32_t symbol;  /* may lie past the old ones */
} ParameterBank;

typedef struct {
    Job *job;
    const Kernel *kernel;
    const Cubin *cubin;
    const KernelChanges *changes;
    uint32_t *renumbered; /* by old section; 0 for one that goes */
    VEC(Section) sections;
    ParameterBank *banks; /* by part */
    uint32_t symbol_count;
} Extraction;

static const NewCode *new_code(const Extraction *x, uint32_t section)
{
    const KernelPart *part = kernel_part(x->kernel, section);
    return part ? &x->changes->parts[part - x->kernel->parts.items] : NULL;
}

static bool keeps_section(const Extraction *x, const Section *section)
{
    if (section->owner && !new_code(x, section->owner))
        return false;
    /* A second description of the old code, from which a driver could compile it again. */
    if (starts_with(section->name, ".nv.merc.") || starts_with(section->name, ".nv.capmerc."))
        return false;
    if (section_is_relocations(section))
        section = &x->cubin->sections.items[section->header.sh_info];
    if (section->owner)
        return new_code(x, section->owner);
    if (section_is_global(section))
        return !x->changes->locate;
    if (section->header.sh_type == SHT_CUDA_PROTOTYPE)
        return x->cubin->header.e_type == ET_REL;
    return !starts_with(section->name, ".debug") && !starts_with(section->name, ".nv_debug");
}

static bool keeps_symbol(const Extraction *x, uint32_t index)
{
    if (index >= x->cubin->symbols.count)
        return false;
    uint16_t home = x->cubin->symbols.items[index].header.st_shndx;
    return home == SHN_UNDEF || home >= SHN_LORESERVE || x->renumbered[home];
}

static ParameterBank *bank_of(const Extraction *x, uint32_t code)
{
    return &x->banks[kernel_part(x->kernel, code) - x->kernel->parts.items];
}

static uint32_t section_symbol(Extraction *x, uint32_t section)
{
    VEC_EACH (symbol, &x->cubin->symbols) {
        if (symbol->header.st_shndx == section &&
            ELF64_ST_TYPE(symbol->header.st_info) == STT_SECTION)
            return (uint32_t)(symbol - x->cubin->symbols.items);
    }
    return x->symbol_count++;
}

static void choose_sections(Extraction *x)
{
    const Cubin *cubin = x->cubin;
    x->banks = NEW(x->job, ParameterBank, x->kernel->parts.count);
    x->symbol_count = (uint32_t)cubin->symbols.count;
    x->renumbered = NEW(x->job, uint32_t, cubin->sections.count);
    *VEC_ADD(x->job, &x->sections) = (Section){0};
    for (uint32_t i = 1; i < cubin->sections.count; i++) {
        const Section *section = &cubin->sections.items[i];
        if (!keeps_section(x, section))
            continue;
        x->renumbered[i] = (uint32_t)x->sections.count;
        *VEC_ADD(x->job, &x->sections) = *section;
        if (section->owner && starts_with(section->name, ".nv.constant0."))
            *bank_of(x, section->owner) = (ParameterBank){i, section_symbol(x, i)};
    }
    uint32_t symbol_names = cubin->sections.items[cubin->symbol_table].header.sh_link;
    bool has_banks = true;
    VEC_EACH (part, &x->kernel->parts)
        has_banks &= !part->listing.is_kernel || bank_of(x, part->section)->section;
    if (!has_banks || !x->renumbered[cubin->header.e_shstrndx] ||
        !x->renumbered[cubin->symbol_table] || !x->renumbered[symbol_names] ||
        symbol_names == cubin->header.e_shstrndx)
        fail(x->job, REASON_UNKNOWN_METADATA, "the cubin lacks a parameter bank or a name table");
}

static Section *kept(const Extraction *x, uint32_t old)
{
    return &x->sections.items[x->renumbered[old]];
}

static void write_symbols(Extraction *x)
{
    const Cubin *cubin = x->cubin;
    Section *strings = kept(x, cubin->sections.items[cubin->symbol_table].header.sh_link);
    Buffer names = {0};
    /* A relocatable cubin's prototypes point into the old table. */
    if (cubin->header.e_type == ET_REL)
        buffer_append(x->job, &names, strings->data.data, strings->data.size);
    size_t count = x->symbol_count;
    Elf64_Sym *symbols = NEW(x->job, Elf64_Sym, count);
    for (uint32_t i = 1; i < cubin->symbols.count; i++) {
        if (!keeps_symbol(x, i))
            continue;
        Elf64_Sym *symbol = &symbols[i];
        *symbol = cubin->symbols.items[i].header;
        symbol->st_name = strings_add(x->job, &names, cubin->symbols.items[i].name);
        const NewCode *code = new_code(x, symbol->st_shndx);
        if (code && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && !symbol->st_value)
            symbol->st_size = code->text.size;
        if (symbol->st_shndx < SHN_LORESERVE)
            symbol->st_shndx = (uint16_t)x->renumbered[symbol->st_shndx];
    }
    for (const ParameterBank *bank = x->banks; bank < x->banks + x->kernel->parts.count; bank++) {
        if (bank->section)
            symbols[bank->symbol] = (Elf64_Sym){
                .st_name = strings_add(x->job, &names, cubin->sections.items[bank->section].name),
                .st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION),
                .st_shndx = (uint16_t)x->renumbered[bank->section]};
    }
    strings->data = buffer_bytes(&names);
    kept(x, cubin->symbol_table)->data = (Bytes){(uint8_t *)symbols, count * sizeof *symbols};
}

static void append_words(Job *job, Buffer *out, uint8_t id, const uint32_t *words, size_t count)
{
    attribute_append(job, out,
                     &(Attribute){FORMAT_SIZED, id, (uint16_t)(4 * count), (const uint8_t *)words});
}

/* The list of parameters starts with the last. */
static void append_added_parameter(const Extraction *x, const KernelPart *part, Buffer *out)
{
    enum {
        IN_CONSTANT_BANK = 0x1f << 12
    };
    Parameter added = x->changes->added_parameter;
    bool wide = part->signature.is_wide;
    const uint32_t words[] = {0, (uint32_t)part->signature.list.count | added.offset << 16,
                              wide ? added.size : added.size << 18 | IN_CONSTANT_BANK};
    append_words(x->job, out, wide ? ATTR_KPARAM_INFO_V2 : ATTR_KPARAM_INFO, words, COUNT(words));
}

static void append_parameter_bank(const Extraction *x, const ParameterBank *old, Buffer *out)
{
    uint32_t size = x->changes->added_parameter.offset + x->changes->added_parameter.size;
    uint32_t base = x->kernel->parameter_base;
    attribute_append(x->job, out,
                     &(Attribute){FORMAT_HALF, ATTR_CBANK_PARAM_SIZE, (uint16_t)size, NULL});
    append_words(x->job, out, ATTR_PARAM_CBANK, (const uint32_t[]){old->symbol, base | size << 16},
                 2);
    Section *bank = kept(x, old->section);
    Buffer grown = {0};
    buffer_append(x->job, &grown, bank->data.data, bank->data.size);
    buffer_append(x->job, &grown, NULL, base + size - bank->data.size);
    bank->data = buffer_bytes(&grown);
}

static unsigned registers_of(const Extraction *x, uint32_t code)
{
    unsigned own = new_code(x, code)->registers;
    return own ? own : x->changes->registers;
}

static Bytes function_attributes(const Extraction *x, const Section *section)
{
    const KernelPart *part = kernel_part(x->kernel, section->owner);
    bool grows = x->changes->added_parameter.size && part->listing.is_kernel;
    bool listed = !grows;
    Buffer out = {0};
    Bytes rest = section->data;
    for (Attribute attribute; attribute_next(x->job, &rest, &attribute);) {
        if (grows && (attribute.id == ATTR_CBANK_PARAM_SIZE || attribute.id == ATTR_PARAM_CBANK))
            continue;
        if (!listed && (attribute.id == ATTR_KPARAM_INFO || attribute.id == ATTR_KPARAM_INFO_V2)) {
            append_added_parameter(x, part, &out);
            listed = true;
        }
        if (attribute.id == ATTR_MAXREG_COUNT && attribute.format == FORMAT_HALF)
            attribute.value = (uint16_t)MAX(attribute.value, registers_of(x, part->section));
        attribute_append_moved(x->job, &out, &attribute, &new_code(x, section->owner)->moved);
    }
    if (!listed)
        append_added_parameter(x, part, &out);
    if (grows)
        append_parameter_bank(x, bank_of(x, part->section), &out);
    buffer_append(x->job, &out, NULL, 0);
    return buffer_bytes(&out);
}

static Bytes module_attributes(const Extraction *x, Bytes rest)
{
    Buffer out = {0};
    buffer_append(x->job, &out, NULL, 0);
    for (Attribute attribute; attribute_next(x->job, &rest, &attribute);) {
        bool is_stack = attribute.id == ATTR_FRAME_SIZE || attribute.id == ATTR_MIN_STACK_SIZE ||
                        attribute.id == ATTR_MAX_STACK_SIZE;
        if (!is_stack && attribute.id != ATTR_REGCOUNT) {
            if (attribute.format == FORMAT_SIZED)
                fail(x->job, REASON_UNKNOWN_METADATA, "unknown module attribute 0x%x",
                     attribute.id);
            attribute_append(x->job, &out, &attribute);
            continue;
        }
        uint32_t words[] = {attribute_word(x->job, &attribute, 0),
                            attribute_word(x->job, &attribute, 1)};
        if (!keeps_symbol(x, words[0]))
            continue;
        /* All ones is the stack size of a kernel that recurses. */
        const Symbol *symbol = &x->cubin->symbols.items[words[0]];
        if (symbol_is_kernel(symbol) && new_code(x, symbol->header.st_shndx) &&
            words[1] != UINT32_MAX)
            words[1] = is_stack ? words[1] + x->changes->added_stack
                                : registers_of(x, symbol->header.st_shndx);
        append_words(x->job, &out, attribute.id, words, COUNT(words));
    }
    return buffer_bytes(&out);
}

/* Call graphs and prototypes are pairs that start with a symbol. In a call graph the pairs (0, -n)
   open lists. */
static Bytes kept_pairs(const Extraction *x, Bytes pairs)
{
    enum {
        CALLS = -1,      /* the second word is a symbol too */
        PROTOTYPES = -2, /* of what pointers lead to; the second word is a string */
        CALLERS = -3,    /* through pointers; like PROTOTYPES */
        TAKINGS = -4     /* of an address; like CALLS */
    };
    Buffer out = {0};
    buffer_append(x->job, &out, NULL, 0);
    bool is_linked = x->cubin->header.e_type != ET_REL, has_targets = x->kernel->follows_pointers;
    int32_t list = 0;
    for (size_t at = 0; at + 8 <= pairs.size; at += 8) {
        uint32_t pair[2];
        memcpy(pair, pairs.data + at, sizeof pair);
        if (!pair[0])
            list = (int32_t)pair[1];
        bool names_prototype = list == PROTOTYPES || list == CALLERS;
        bool meaningful = list == CALLS || (list == TAKINGS && has_targets)
                              ? keeps_symbol(x, pair[1])
                              : !is_linked || (names_prototype && has_targets);
        if (pair[0] && names_prototype && is_linked)
            pair[1] = 0;
        if (!pair[0] || (keeps_symbol(x, pair[0]) && meaningful))
            buffer_append(x->job, &out, pair, sizeof pair);
    }
    return buffer_bytes(&out);
}

static void bind(const Extraction *x, const Relocation *relocation, Section *section)
{
    const Symbol *symbol = &x->cubin->symbols.items[relocation->symbol];
    if (!(symbol_is_variable(symbol) || symbol_is_function(symbol)) ||
        !relocation_is_address(relocation) ||
        !relocation_apply(relocation, x->changes->locate(x->job, symbol, x->changes->context),
                          (uint8_t *)section->data.data, section->data.size))
        fail(x->job, REASON_UNBOUND_VARIABLE, "a relocation of type %u refers to %.120s",
             relocation->type, symbol->name);
}

static Bytes write_relocations(const Extraction *x, const Section *table)
{
    uint32_t patched = table->header.sh_info;
    const NewCode *code = new_code(x, patched);
    bool in_place = table->header.sh_type == SHT_REL;
    Section *section = kept(x, patched);
    if (table->data.size)
        section->data.data = job_copy(x->job, section->data.data, section->data.size);
    Buffer out = {0};
    buffer_append(x->job, &out, NULL, 0);
    VEC_EACH (old, &x->cubin->sections.items[patched].relocations) {
        Relocation relocation = *old;
        const Symbol *symbol = &x->cubin->symbols.items[relocation.symbol];
        if (relocation.addend_in_place != in_place || !table->data.size)
            continue;
        if (code)
            relocation.offset =
                code->moved.items[old->offset / INSN_SIZE] + old->offset % INSN_SIZE;
        if (ELF64_ST_TYPE(symbol->header.st_info) > STT_SECTION && !symbol_is_variable(symbol))
            fail(x->job, REASON_UNBOUND_VARIABLE, "%.120s is a texture or surface reference",
                 symbol->name);
        if (x->changes->locate && kernel_binds(x->kernel, &x->cubin->sections.items[patched], old))
            bind(x, &relocation, section);
        else if (keeps_symbol(x, relocation.symbol))
            buffer_append(x->job, &out,
                          &(Elf64_Rela){relocation.offset,
                                        ELF64_R_INFO(relocation.symbol, relocation.type),
                                        relocation.addend},
                          in_place ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela));
    }
    return buffer_bytes(&out);
}

static void update_section(const Extraction *x, uint32_t index)
{
    const Section *old = &x->cubin->sections.items[index];
    Section *section = kept(x, index);
    Elf64_Shdr *header = &section->header;
    header->sh_link = x->renumbered[header->sh_link];
    if (section_is_code(old)) {
        section->data = new_code(x, index)->text;
        if (header->sh_info >> 24)
            header->sh_info = (header->sh_info & 0xffffff) | registers_of(x, index) << 24;
    } else if (index != x->cubin->symbol_table && header->sh_info < x->cubin->sections.count) {
        header->sh_info = x->renumbered[header->sh_info];
    }
    if (header->sh_type == SHT_CUDA_INFO)
        section->data = old->owner ? function_attributes(x, old) : module_attributes(x, old->data);
    if (header->sh_type == SHT_CUDA_CALLGRAPH || header->sh_type == SHT_CUDA_PROTOTYPE)
        section->data = kept_pairs(x, old->data);
}

Bytes kernel_extract(Job *job, const Kernel *kernel, const KernelChanges *changes)
{
    const Cubin *cubin = kernel->cubin;
    Extraction x = {.job = job, .kernel = kernel, .cubin = cubin, .changes = changes};
    choose_sections(&x);
    for (uint32_t i = 1; i < cubin->sections.count; i++)
        if (x.renumbered[i])
            update_section(&x, i);
    for (uint32_t i = 1; i < cubin->sections.count; i++)
        if (x.renumbered[i] && section_is_relocations(&cubin->sections.items[i]))
            kept(&x, i)->data = write_relocations(&x, &cubin->sections.items[i]);
    write_symbols(&x);
    if (cubin->header.e_type != ET_REL) /* whose lists for the linker hold numbers too */
        symbols_compact(job, x.sections.items, x.sections.count, x.renumbered[cubin->symbol_table]);
    Elf64_Ehdr header = cubin->header;
    header.e_shstrndx = (uint16_t)x.renumbered[header.e_shstrndx];
    return elf_write(job, &header, x.sections.items, x.sections.count, cubin->segments.items,
                     cubin->segments.count);
}
