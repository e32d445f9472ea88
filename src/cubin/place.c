/* Links code for a fixed address, as the driver would. */
#include "cubin/kernel.h"

typedef struct {
    Job *job;
    const Kernel *kernel;
    const KernelChanges *changes;
    uint64_t *addresses; /* by part */
} Placing;

static uint64_t original_address(const Placing *p, uint32_t symbol)
{
    return p->changes->locate(p->job, &p->kernel->cubin->symbols.items[symbol],
                              p->changes->context);
}

/* Nothing tells where the driver's functions are. But a call is only a jump, so the same call in
   the original leads there. */
static uint64_t address_of(const Placing *p, const KernelPart *from, const Relocation *relocation)
{
    const Cubin *cubin = p->kernel->cubin;
    const Symbol *symbol = &cubin->symbols.items[relocation->symbol];
    const KernelPart *part = kernel_part(p->kernel, symbol->header.st_shndx);
    if (part && !kernel_binds(p->kernel, &cubin->sections.items[from->section], relocation))
        return p->addresses[part - p->kernel->parts.items] + symbol->header.st_value;
    if (!symbol->header.st_shndx && !relocation_is_address(relocation))
        return original_address(p, from->symbol) + relocation->offset;
    return original_address(p, relocation->symbol);
}

static void relocate(const Placing *p, size_t number, uint8_t *text)
{
    const KernelPart *part = &p->kernel->parts.items[number];
    const Section *section = &p->kernel->cubin->sections.items[part->section];
    const NewCode *code = &p->changes->parts[number];
    VEC_EACH (old, &section->relocations) {
        Relocation moved = *old;
        moved.offset = code->moved.items[old->offset / INSN_SIZE];
        uint64_t address = address_of(p, part, old);
        if (relocation_is_address(old) ? !relocation_apply(&moved, address, text, code->text.size)
                                       : !insn_patch_callee(p->kernel->arch, text + moved.offset,
                                                            address + (uint64_t)old->addend))
            fail(p->job, REASON_UNKNOWN_METADATA, "a relocation of type %u is in its code",
                 old->type);
    }
}

Bytes kernel_place(Job *job, const Kernel *kernel, const KernelChanges *changes, uint64_t address)
{
    Placing placing = {job, kernel, changes, NEW(job, uint64_t, kernel->parts.count)};
    Buffer out = {0};
    for (size_t i = 0; i < kernel->parts.count; i++) {
        Bytes text = changes->parts[i].text;
        placing.addresses[i] = address + buffer_append(job, &out, text.data, text.size);
    }
    for (size_t i = 0; i < kernel->parts.count; i++)
        relocate(&placing, i, out.items + (placing.addresses[i] - address));
    return buffer_bytes(&out);
}
