/* Code that lies in ordinary memory, outside any module. A piece reaches as far as its bytes are
   instructions, and must not change once it has run. */
#include "cpu/exec/machine.h"

#include <stdlib.h>

typedef struct LoosePiece {
    DecodedSection code;
    struct LoosePiece *next;
} LoosePiece;

static bool is_instruction(const Arch *arch, Region region, uint64_t address)
{
    return address >= region.start && address + INSN_SIZE <= region.start + region.size &&
           insn_decode(arch, (const uint8_t *)address, 0, &(Insn){0});
}

static LoosePiece *decode_piece(Module *module, uint64_t address)
{
    const Arch *arch = arch_find(module->cubin->sm);
    Region region = memory_find(address);
    uint64_t start = address, end = address;
    while (is_instruction(arch, region, end))
        end += INSN_SIZE;
    while (end > address && is_instruction(arch, region, start - INSN_SIZE))
        start -= INSN_SIZE;
    uint32_t count = (uint32_t)((end - start) / INSN_SIZE);
    LoosePiece *piece = count ? calloc(1, sizeof *piece + (count + 1UL) * sizeof(Node)) : NULL;
    if (!piece)
        return NULL;
    *piece = (LoosePiece){{(Node *)(piece + 1), count, start}, module->loose};
    decode_nodes(module, &piece->code, (const uint8_t *)start);
    for (uint32_t i = 0; i < count; i++) {
        const Insn *insn = &piece->code.nodes[i].step.insn;
        if (insn->flow == FLOW_FAR_CALL && !insn_operand(insn, OPERAND_REG))
            piece->code.nodes[i].callee = insn_named_callee(insn);
    }
    return module->loose = piece;
}

const DecodedSection *loose_code_at(Module *module, uint64_t address)
{
    pthread_mutex_lock(&module->lock);
    LoosePiece *piece = module->loose;
    while (piece && !code_holds(&piece->code, address))
        piece = piece->next;
    if (!piece)
        piece = decode_piece(module, address);
    pthread_mutex_unlock(&module->lock);
    return piece ? &piece->code : NULL;
}

void loose_code_free(Module *module)
{
    for (LoosePiece *piece = module->loose, *next; piece; piece = next) {
        next = piece->next;
        free(piece);
    }
}
