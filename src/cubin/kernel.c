#include "cubin/kernel.h"

#include "cubin/attributes.h"
#include "cubin/gcc.h"

enum {
    MAX_PARAMETER_BYTES = 32764
};

static void add_parameter(Job *job, Kernel *kernel, const Attribute *attribute)
{
    uint32_t place = attribute_word(job, attribute, 1), shape = attribute_word(job, attribute, 2);
    uint32_t ordinal = place & 0xffff;
    kernel->wide_parameters = attribute->id == ATTR_KPARAM_INFO_V2;
    while (kernel->parameters.count <= ordinal)
        *VEC_ADD(job, &kernel->parameters) = (Parameter){0};
    Parameter parameter = {place >> 16, kernel->wide_parameters ? shape & 0xffff : shape >> 18};
    kernel->parameters.items[ordinal] = parameter;
    kernel->parameter_size = MAX(kernel->parameter_size, parameter.offset + parameter.size);
}

static void add_jump_tables(Job *job, Listing *listing, const Attribute *attribute)
{
    for (size_t at = 0; at < attribute_words(attribute);) {
        JumpTable table = {.branch = attribute_word(job, attribute, at)};
        uint32_t count = attribute_word(job, attribute, at + 2);
        for (at += 3; count; count--)
            *VEC_ADD(job, &table.targets) = attribute_word(job, attribute, at++);
        *VEC_ADD(job, &listing->jump_tables) = table;
    }
}

static void add_part(Job *job, Kernel *kernel, uint32_t index)
{
    const Cubin *cubin = kernel->cubin;
    const Section *section = &cubin->sections.items[index];
    bool is_kernel = !kernel->parts.count;
    KernelPart part = {index, {.text = section->data, .is_kernel = is_kernel}, {0}};
    VEC_EACH (member, &section->symbols) {
        const Symbol *symbol = &cubin->symbols.items[*member];
        kernel->registers = MAX(kernel->registers, symbol->registers);
        if (symbol->header.st_value)
            *VEC_ADD(job, &part.listing.subroutines) = (Subroutine){
                symbol->name, (uint32_t)symbol->header.st_value, (uint32_t)symbol->header.st_size};
        else
            part.listing.name = symbol->name;
    }
    Bytes rest = cubin->sections.items[section->info].data;
    for (Attribute attribute; attribute_next(job, &rest, &attribute);) {
        if (attribute.id == ATTR_INDIRECT_BRANCH_TARGETS)
            add_jump_tables(job, &part.listing, &attribute);
        for (size_t i = 0; attribute.id == ATTR_SYSCALL_OFFSETS && i < attribute_words(&attribute);
             i++)
            *VEC_ADD(job, &part.system_calls) = attribute_word(job, &attribute, i);
        if (is_kernel && (attribute.id == ATTR_KPARAM_INFO || attribute.id == ATTR_KPARAM_INFO_V2))
            add_parameter(job, kernel, &attribute);
        if (is_kernel && attribute.id == ATTR_PARAM_CBANK)
            kernel->parameter_base = attribute_word(job, &attribute, 1) & 0xffff;
        if (is_kernel && attribute.id == ATTR_CBANK_PARAM_SIZE)
            kernel->parameter_size = MAX(kernel->parameter_size, attribute.value);
    }
    *VEC_ADD(job, &kernel->parts) = part;
}

const KernelPart *kernel_part(const Kernel *kernel, uint32_t section)
{
    VEC_EACH (part, &kernel->parts) {
        if (part->section == section)
            return part;
    }
    return NULL;
}

bool kernel_part_is_runtime(const Kernel *kernel, const KernelPart *part)
{
    return gcc_is_region(kernel->parts.items[0].listing.name) && gcc_is_runtime(part->listing.name);
}

bool kernel_has_literal(const Kernel *kernel, const Symbol *variable)
{
    return gcc_is_region(kernel->parts.items[0].listing.name) &&
           ELF64_ST_BIND(variable->header.st_info) == STB_LOCAL &&
           section_is_user_constant(symbol_section(kernel->cubin, variable));
}

/* Adds the sections that part `number` calls. A pointer to a function would differ between the
   program's module and the new one, and could be stored, so taking one is refused, except in GCC's
   runtime. `escaping` gets the sections whose addresses that may store. */
static void add_callees(Job *job, Kernel *kernel, size_t number, Indices *escaping)
{
    const Cubin *cubin = kernel->cubin;
    uint32_t index = kernel->parts.items[number].section;
    const Section *section = &cubin->sections.items[index];
    VEC_EACH (relocation, &section->relocations) {
        const Symbol *symbol = &cubin->symbols.items[relocation->symbol];
        uint32_t home = symbol->header.st_shndx;
        uint64_t at = relocation->offset / INSN_SIZE * INSN_SIZE;
        Insn insn;
        bool calls = at + INSN_SIZE <= section->data.size &&
                     insn_decode(kernel->arch, section->data.data + at, 0, &insn) &&
                     insn.flow == FLOW_FAR_CALL;
        if (calls)
            *VEC_ADD(job, &kernel->parts.items[number].listing.far_calls) =
                (Subroutine){symbol->name, (uint32_t)at, 0};
        if (!section_is_code(symbol_section(cubin, symbol)))
            continue;
        bool returns_here = home == index && (relocation->addend || relocation->addend_in_place);
        if (!calls && !returns_here && !gcc_is_region(symbol->name)) {
            if (!kernel_part_is_runtime(kernel, &kernel->parts.items[number]))
                fail(job, REASON_FUNCTION_POINTER, "it takes the address of %.120s", symbol->name);
            *VEC_ADD(job, escaping) = home;
        }
        if (!kernel_part(kernel, home))
            add_part(job, kernel, home);
    }
}

static void mark_escaping(Job *job, Kernel *kernel, Indices sections)
{
    const Cubin *cubin = kernel->cubin;
    while (sections.count) {
        KernelPart *part = (KernelPart *)kernel_part(kernel, sections.items[--sections.count]);
        if (!part || part->escapes)
            continue;
        part->escapes = true;
        VEC_EACH (relocation, &cubin->sections.items[part->section].relocations)
            *VEC_ADD(job, &sections) = cubin->symbols.items[relocation->symbol].header.st_shndx;
    }
}

Kernel *kernel_open_alone(Job *job, const Cubin *cubin, uint32_t symbol)
{
    Kernel *kernel = NEW(job, Kernel, 1);
    arch_require(job, cubin->sm, "the code is for");
    *kernel = (Kernel){.cubin = cubin, .arch = arch_find(cubin->sm), .symbol = symbol};
    kernel->parameter_base = kernel->arch->bank->parameters;
    const Elf64_Sym *header = &cubin->symbols.items[symbol].header;
    if (header->st_value || !cubin->sections.items[header->st_shndx].info)
        fail(job, REASON_UNKNOWN_METADATA, "the kernel has no section and attributes of its own");
    add_part(job, kernel, header->st_shndx);
    return kernel;
}

Kernel *kernel_open(Job *job, const Cubin *cubin, uint32_t symbol)
{
    Kernel *kernel = kernel_open_alone(job, cubin, symbol);
    Indices escaping = {0};
    for (size_t i = 0; i < kernel->parts.count; i++)
        add_callees(job, kernel, i, &escaping);
    mark_escaping(job, kernel, escaping);
    if (!kernel->registers)
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: the kernel has no register count");
    VEC_EACH (part, &kernel->parts)
        part->listing.registers = kernel->registers;
    return kernel;
}

Parameter kernel_next_parameter(Job *job, const Kernel *kernel, uint32_t size)
{
    Parameter parameter = {(uint32_t)align_up(kernel->parameter_size, 8), size};
    const BankLayout *bank = kernel->arch->bank;
    uint32_t base = kernel->parameter_base;
    uint32_t end = base == bank->parameters && bank->parameter_room ? base + bank->parameter_room
                                                                    : MAX_PARAMETER_BYTES;
    if (base + parameter.offset + size > end)
        fail(job, REASON_PARAMETERS, "its %u bytes of parameters leave no room for %u more",
             kernel->parameter_size, size);
    VEC_EACH (section, &kernel->cubin->sections) {
        if (section->owner == kernel->parts.items[0].section &&
            starts_with(section->name, ".nv.constant0.") &&
            section->data.size > base + parameter.offset)
            fail(job, REASON_PARAMETERS, "other data follows its parameters");
    }
    return parameter;
}
