#include "cubin/kernel.h"

#include "cubin/attributes.h"
#include "cubin/gcc.h"

#include <fnmatch.h>

enum {
    MAX_PARAMETER_BYTES = 32764,
    MOST_EARLY_CODE = 1 << 20 /* behind pointers; rewriting so much takes about half a second */
};

static void add_parameter(Job *job, Signature *signature, const Attribute *attribute)
{
    uint32_t place = attribute_word(job, attribute, 1), shape = attribute_word(job, attribute, 2);
    uint32_t ordinal = place & 0xffff;
    signature->is_wide = attribute->id == ATTR_KPARAM_INFO_V2;
    while (signature->list.count <= ordinal)
        *VEC_ADD(job, &signature->list) = (Parameter){0};
    Parameter parameter = {place >> 16, signature->is_wide ? shape & 0xffff : shape >> 18};
    signature->list.items[ordinal] = parameter;
    signature->size = MAX(signature->size, parameter.offset + parameter.size);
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

static void read_attributes(Job *job, KernelPart *part, Bytes rest)
{
    Signature *signature = &part->signature;
    for (Attribute attribute; attribute_next(job, &rest, &attribute);) {
        if (attribute.id == ATTR_INDIRECT_BRANCH_TARGETS)
            add_jump_tables(job, &part->listing, &attribute);
        for (size_t i = 0; attribute.id == ATTR_SYSCALL_OFFSETS && i < attribute_words(&attribute);
             i++)
            *VEC_ADD(job, &part->system_calls) = attribute_word(job, &attribute, i);
        if (attribute.id == ATTR_KPARAM_INFO || attribute.id == ATTR_KPARAM_INFO_V2)
            add_parameter(job, signature, &attribute);
        if (attribute.id == ATTR_PARAM_CBANK)
            signature->base = attribute_word(job, &attribute, 1) & 0xffff;
        if (attribute.id == ATTR_CBANK_PARAM_SIZE)
            signature->size = MAX(signature->size, attribute.value);
    }
}

static KernelPart *add_part(Job *job, Kernel *kernel, uint32_t index)
{
    KernelPart *known = (KernelPart *)kernel_part(kernel, index);
    if (known)
        return known;
    const Cubin *cubin = kernel->cubin;
    const Section *section = &cubin->sections.items[index];
    KernelPart part = {index, .listing.text = section->data,
                       .signature.base = kernel->arch->bank->parameters};
    VEC_EACH (member, &section->symbols) {
        const Symbol *symbol = &cubin->symbols.items[*member];
        part.listing.registers = MAX(part.listing.registers, symbol->registers);
        if (symbol->header.st_value) {
            *VEC_ADD(job, &part.listing.subroutines) = (Subroutine){
                symbol->name, (uint32_t)symbol->header.st_value, (uint32_t)symbol->header.st_size};
            continue;
        }
        part.symbol = *member;
        part.listing.name = symbol->name;
        part.listing.is_kernel |= symbol_is_kernel(symbol);
    }
    read_attributes(job, &part, cubin->sections.items[section->info].data);
    KernelPart *added = VEC_ADD(job, &kernel->parts);
    *added = part;
    return added;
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

/* GCC's runtime keeps the addresses of outlined regions only during a launch, and calls only those
   and its own functions. So there a twin takes the addresses of its own copies. */
static bool takes_own_copy(const Kernel *kernel, const Section *section, const Symbol *function)
{
    const KernelPart *part = kernel_part(kernel, section->owner);
    return section_is_code(section) &&
           (gcc_is_region(function->name) || (part && kernel_part_is_runtime(kernel, part)));
}

/* Every file of GCC's has literals, under the same names. Nothing changes them. */
static bool is_literal(const Kernel *kernel, const Symbol *constant)
{
    return gcc_is_region(kernel->parts.items[0].listing.name) &&
           ELF64_ST_BIND(constant->header.st_info) == STB_LOCAL;
}

bool kernel_binds(const Kernel *kernel, const Section *section, const Relocation *relocation)
{
    const Symbol *symbol = &kernel->cubin->symbols.items[relocation->symbol];
    const Section *home = symbol_section(kernel->cubin, symbol);
    if (section_is_user_constant(home))
        return relocation_is_address(relocation) && !is_literal(kernel, symbol);
    return section_is_global(home) ||
           (relocation_takes_function(kernel->cubin, section, relocation) &&
            !takes_own_copy(kernel, section, symbol));
}

static bool is_named(const char *name, const char *pattern)
{
    return !starts_with(name, "__cuda_syscall") && !fnmatch(pattern, name, 0);
}

static void add_far_call(Job *job, KernelPart *part, const char *callee, uint32_t offset)
{
    *VEC_ADD(job, &part->listing.far_calls) = (Subroutine){callee, offset, 0};
    if (is_named(callee, "*cuda*GetParameterBufferV2"))
        *VEC_ADD(job, &part->launch_calls) = offset;
    /* Its caller has chosen the room for the arguments, and left none for another. */
    if (is_named(callee, "*cuda*LaunchDevice") || is_named(callee, "*cuda*LaunchDevice_ptsz"))
        fail(job, REASON_LAUNCH_CALL, "it launches kernels with %.80s", callee);
}

static bool is_far_call(const Kernel *kernel, Bytes text, uint64_t offset, Insn *insn)
{
    return offset + INSN_SIZE <= text.size &&
           insn_decode(kernel->arch, text.data + offset, 0, insn) && insn->flow == FLOW_FAR_CALL;
}

/* Adds the sections that part `number` names. `escaping` gets those whose addresses GCC's runtime
   may store. */
static void add_callees(Job *job, Kernel *kernel, size_t number, Indices *escaping)
{
    const Cubin *cubin = kernel->cubin;
    const Section *section = &cubin->sections.items[kernel->parts.items[number].section];
    VEC_EACH (relocation, &section->relocations) {
        const Symbol *symbol = &cubin->symbols.items[relocation->symbol];
        uint64_t at = relocation->offset / INSN_SIZE * INSN_SIZE;
        if (is_far_call(kernel, section->data, at, &(Insn){0}))
            add_far_call(job, &kernel->parts.items[number], symbol->name, (uint32_t)at);
        if (!section_is_code(symbol_section(cubin, symbol)) ||
            kernel_binds(kernel, section, relocation))
            continue;
        if (relocation_takes_function(cubin, section, relocation) && !gcc_is_region(symbol->name))
            *VEC_ADD(job, escaping) = symbol->header.st_shndx;
        add_part(job, kernel, symbol->header.st_shndx);
    }
}

static bool is_system_call(const KernelPart *part, uint32_t offset)
{
    VEC_EACH (listed, &part->system_calls) {
        if (*listed == offset)
            return true;
    }
    return false;
}

/* Where no function's address is taken, a pointer can only lead into the driver's code. */
static void find_pointer_calls(Job *job, const Kernel *kernel, KernelPart *part)
{
    if (!kernel->cubin->taken.count || kernel_part_is_runtime(kernel, part))
        return;
    for (uint32_t offset = 0; offset < part->listing.text.size; offset += INSN_SIZE) {
        Insn insn;
        if (is_far_call(kernel, part->listing.text, offset, &insn) &&
            insn_operand(&insn, OPERAND_REG) && !is_system_call(part, offset))
            *VEC_ADD(job, &part->pointer_calls) = offset;
    }
}

static bool is_callable(const Symbol *symbol)
{
    return !symbol_is_kernel(symbol) && !gcc_is_region(symbol->name);
}

bool cubin_has_late_callees(const Cubin *cubin)
{
    size_t size = 0;
    VEC_EACH (index, &cubin->taken) {
        const Symbol *symbol = &cubin->symbols.items[*index];
        if (symbol_is_kernel(symbol))
            return false;
        size += is_callable(symbol) ? symbol_section(cubin, symbol)->data.size : 0;
    }
    /* If one cannot be rewritten its original runs, which would read the twin's own constants. */
    return size > MOST_EARLY_CODE && !cubin->constants;
}

static void add_targets(Job *job, Kernel *kernel, bool (*is_wanted)(const Symbol *symbol))
{
    VEC_EACH (index, &kernel->cubin->taken) {
        const Symbol *symbol = &kernel->cubin->symbols.items[*index];
        if (symbol->header.st_value)
            fail(job, REASON_CONTROL_FLOW, "a pointer leads into the middle of a section");
        if (is_wanted(symbol))
            add_part(job, kernel, symbol->header.st_shndx)->is_target = true;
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

static void add_reachable(Job *job, Kernel *kernel)
{
    Indices escaping = {0};
    bool calls_by_pointer = false;
    for (size_t i = 0; i < kernel->parts.count; i++) {
        add_callees(job, kernel, i, &escaping);
        find_pointer_calls(job, kernel, &kernel->parts.items[i]);
        if (kernel->parts.items[i].pointer_calls.count && !calls_by_pointer) {
            calls_by_pointer = true;
            kernel->has_late_callees = cubin_has_late_callees(kernel->cubin);
            if (!kernel->has_late_callees)
                add_targets(job, kernel, is_callable);
        }
        if (kernel->parts.items[i].launch_calls.count && !kernel->launches_kernels) {
            kernel->launches_kernels = true;
            add_targets(job, kernel, symbol_is_kernel);
        }
    }
    kernel->follows_pointers = calls_by_pointer || kernel->launches_kernels;
    mark_escaping(job, kernel, escaping);
}

/* A function can count on the registers of the smallest kernel that may run it. */
static void share_registers(Kernel *kernel)
{
    unsigned fewest = UINT32_MAX;
    VEC_EACH (part, &kernel->parts) {
        if (part == kernel->parts.items || !kernel->launches_kernels)
            kernel->registers = MAX(kernel->registers, part->listing.registers);
        if (part->listing.is_kernel && part->listing.far_calls.count + part->pointer_calls.count)
            fewest = MIN(fewest, part->listing.registers);
    }
    VEC_EACH (part, &kernel->parts) {
        if (!kernel->launches_kernels)
            part->listing.registers = kernel->registers;
        else if (!part->listing.is_kernel)
            part->listing.registers = MAX(part->listing.registers, fewest);
    }
}

static bool has_changeable_constant(const Kernel *kernel)
{
    const Cubin *cubin = kernel->cubin;
    uint32_t bank = cubin->constants;
    for (size_t i = 0; bank && i < cubin->symbols.count; i++) {
        const Symbol *symbol = &cubin->symbols.items[i];
        if (symbol->header.st_shndx == bank && symbol_is_variable(symbol) &&
            symbol->header.st_size && !is_literal(kernel, symbol))
            return true;
    }
    return false;
}

Kernel *kernel_open_alone(Job *job, const Cubin *cubin, uint32_t symbol)
{
    Kernel *kernel = NEW(job, Kernel, 1);
    arch_require(job, cubin->sm, "the code is for");
    *kernel = (Kernel){.cubin = cubin, .arch = arch_find(cubin->sm), .symbol = symbol};
    const Elf64_Sym *header = &cubin->symbols.items[symbol].header;
    if (header->st_value || !cubin->sections.items[header->st_shndx].info)
        fail(job, REASON_UNKNOWN_METADATA, "the kernel has no section and attributes of its own");
    const KernelPart *own = add_part(job, kernel, header->st_shndx);
    kernel->registers = own->listing.registers;
    kernel->parameters.items = own->signature.list.items;
    kernel->parameters.count = own->signature.list.count;
    kernel->parameter_base = own->signature.base;
    kernel->parameter_size = own->signature.size;
    return kernel;
}

Kernel *kernel_open(Job *job, const Cubin *cubin, uint32_t symbol)
{
    Kernel *kernel = kernel_open_alone(job, cubin, symbol);
    add_reachable(job, kernel);
    share_registers(kernel);
    if (!kernel->registers)
        fail(job, REASON_DAMAGED_IMAGE, "damaged cubin: the kernel has no register count");
    kernel->shares_constants = has_changeable_constant(kernel);
    return kernel;
}

Kernel *kernel_open_callee(Job *job, const Cubin *cubin, uint32_t symbol, unsigned registers)
{
    Kernel *kernel = kernel_open_alone(job, cubin, symbol);
    add_part(job, kernel, cubin->symbols.items[symbol].header.st_shndx)->is_target = true;
    kernel->registers = MAX(kernel->registers, registers);
    add_reachable(job, kernel);
    share_registers(kernel);
    return kernel;
}

static uint32_t end_of_parameters(const Kernel *kernel)
{
    uint32_t end = 0;
    VEC_EACH (part, &kernel->parts)
        end = MAX(end, part->signature.size);
    return end;
}

Parameter kernel_next_parameter(Job *job, const Kernel *kernel, uint32_t size)
{
    Parameter parameter = {(uint32_t)align_up(end_of_parameters(kernel), 8), size};
    const BankLayout *bank = kernel->arch->bank;
    uint32_t base = kernel->parameter_base;
    uint32_t end = base == bank->parameters && bank->parameter_room ? base + bank->parameter_room
                                                                    : MAX_PARAMETER_BYTES;
    if (base + parameter.offset + size > end)
        fail(job, REASON_PARAMETERS, "its %u bytes of parameters leave no room for %u more",
             end_of_parameters(kernel), size);
    VEC_EACH (section, &kernel->cubin->sections) {
        const KernelPart *part = section->owner ? kernel_part(kernel, section->owner) : NULL;
        if (part && starts_with(section->name, ".nv.constant0.") &&
            (section->data.size > base + parameter.offset || part->signature.base != base))
            fail(job, REASON_PARAMETERS, "other data follows its parameters");
    }
    return parameter;
}
