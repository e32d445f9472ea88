/* Which of a kernel's parameters each address is made from. Where the device cannot tell an
   address, this says which buffer it lies in. */
#include "tools/fp/probes/analysis.h"

/* Above the bits of the parameters: the value is the address of the parameters themselves. */
static const uint64_t OWN_ADDRESS = (uint64_t)1 << 63;

static uint64_t read_from_bank(const Arch *arch, const Operand *constant)
{
    const BankLayout *bank = arch->bank;
    if (!constant || constant->bank)
        return 0;
    if (constant->reg != RZ || constant->ureg != URZ)
        return ALL_PARAMETERS;
    if (constant->value >= bank->parameters)
        return parameter_bit((uint64_t)constant->value - bank->parameters);
    return bank->parameters_address && constant->value == bank->parameters_address ? OWN_ADDRESS
                                                                                   : 0;
}

/* What is scaled or shifted is an index. Sizes and strides then stay out of an address's mask. */
static bool may_be_pointer(const Insn *insn, const Operand *operand)
{
    const Operand *first = insn->operands;
    while (first->written && first < insn->operands + MAX_OPERANDS - 2)
        first++;
    bool is_by_one = first[1].kind == OPERAND_IMMEDIATE && first[1].value == 1;
    if (insn->op == OP_IMAD || insn->op == OP_UIMAD)
        return operand >= first + 2 || is_by_one;
    return insn->op == OP_LEA || insn->op == OP_ULEA ? operand == first + 1
                                                     : insn->op != OP_SHF && insn->op != OP_USHF;
}

static uint64_t made_from(const FpAnalysis *a, const uint64_t *masks, uint32_t node)
{
    const Insn *insn = node < a->program->count ? &a->program->insns[node] : NULL;
    if (node == a->values.entry ||
        (insn && (insn->flow == FLOW_FAR_CALL || fp_load_spaces(insn) & FP_LOCAL)))
        return ALL_PARAMETERS;
    if (insn && (fp_load_spaces(insn) || a->uses[node].operands))
        return 0;
    uint64_t mask = 0;
    RegSet indices = {0}, pointers = {0};
    for (unsigned i = 0; insn && i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        bool counts = operand->written ? !is_true(insn->guard) : may_be_pointer(insn, operand);
        operand_collect(operand, counts ? &pointers : &indices);
        if (counts && operand->kind == OPERAND_CONSTANT)
            mask |= read_from_bank(a->program->arch, operand);
    }
    regset_remove(&indices, &pointers);
    SOURCES_EACH (source, &a->values, node)
        mask |=
            fp_is_predicate(*source) || regset_has(&indices, source->id) ? 0 : masks[source->node];
    /* A tensor map is passed by value, and begins with its tensor's address. */
    const Operand *offset = insn ? insn_operand(insn, OPERAND_IMMEDIATE) : NULL;
    if (mask & OWN_ADDRESS && offset && insn->op == OP_UIADD3)
        mask = (mask & ~OWN_ADDRESS) | parameter_bit((uint64_t)offset->value);
    return mask;
}

const uint64_t *fp_trace_parameters(const FpAnalysis *a)
{
    uint64_t *masks = NEW(a->job, uint64_t, a->values.count);
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t node = 0; node < a->values.count; node++) {
            uint64_t more = made_from(a, masks, node) & ~masks[node];
            masks[node] |= more;
            changed |= more != 0;
        }
    }
    return masks;
}

/* The operand that leads to global memory. A copy names its destination first. */
static const Operand *global_operand(const Insn *insn)
{
    bool is_first = insn->op != OP_UTMASTG && insn->op != OP_UTMAREDG && fp_is_bulk_store(insn);
    const Operand *found = NULL;
    for (unsigned i = 0; i < insn->operand_count && !(found && is_first); i++)
        if (insn->operands[i].kind == OPERAND_ADDRESS)
            found = &insn->operands[i];
    return found;
}

uint64_t fp_access_parameters(const FpAnalysis *a, uint32_t index)
{
    const Operand *place = global_operand(&a->program->insns[index]);
    RegSet registers = {0};
    if (place)
        operand_collect(place, &registers);
    uint64_t mask = 0;
    SOURCES_EACH (source, &a->values, index)
        mask |= regset_has(&registers, source->id) ? a->parameters[source->node] : 0;
    return mask && !(mask & OWN_ADDRESS) ? mask : ALL_PARAMETERS;
}
