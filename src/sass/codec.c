/* Instruction words to and from Insn. */
#include "sass/table/form.h"

#include <string.h>

static int64_t field_get_signed(Word word, Field field)
{
    unsigned spare = 64 - field_bits(field);
    return spare == 64 ? 0 : (int64_t)(field_get(word, field) << spare) >> spare;
}

static bool bit_get(Word word, unsigned bit)
{
    return bit && word >> bit & 1;
}

static uint8_t ureg_get(Word word, Field field)
{
    uint64_t number = field_get(word, field);
    return number == low_bits(UINT64_MAX, field_bits(field)) ? URZ : (uint8_t)number;
}

static int64_t code_unit(const OperandSpec *spec)
{
    return spec->flags & IN_BYTES ? 1 : 4;
}

static int64_t offset_unit(const OperandSpec *spec)
{
    return spec->flags & IN_32_BYTES ? 32 : 1;
}

static Operand decode_operand(const OperandSpec *spec, Word word, uint32_t offset)
{
    uint64_t raw = field_get(spec->flags & INVERTED ? ~word : word, spec->field);
    if (spec->flags & IMPLIED)
        return (Operand){.kind = spec->kind,
                         .reg = spec->usual,
                         .width = MAX(spec->width, 1),
                         .negated = spec->flags & NEGATES,
                         .written = spec->flags & WRITTEN};
    Operand operand = {
        .kind = spec->kind,
        .width = (uint8_t)(spec->width_of ? spec->width_of(word) : MAX(spec->width, 1)),
        .suffix = (uint8_t)field_get(word, spec->suffix.field),
        .negated = bit_get(word, spec->negate_bit),
        .absolute = bit_get(word, spec->absolute_bit),
        .written = spec->flags & WRITTEN,
    };
    switch (spec->kind) {
    case OPERAND_UREG:
        operand.reg = ureg_get(word, spec->field);
        break;
    case OPERAND_CONSTANT:
    case OPERAND_ADDRESS:
        operand.reg = spec->field.bits ? (uint8_t)raw : RZ;
        operand.ureg = ureg_get(word, spec->ureg);
        operand.bank = (uint8_t)field_get(word, spec->bank);
        operand.value = field_get_signed(word, spec->offset) * offset_unit(spec);
        operand.shown = bit_get(word, spec->shown_bit);
        operand.descriptor = bit_get(word, spec->descriptor_bit);
        operand.wide = bit_get(word, spec->wide_bit);
        if (operand.wide)
            operand.width = 2;
        break;
    case OPERAND_TARGET:
    case OPERAND_BASE:
        operand.value = field_get_signed(word, spec->field) * code_unit(spec) + offset + INSN_SIZE;
        break;
    case OPERAND_IMMEDIATE:
    case OPERAND_SPECIAL:
        operand.value =
            spec->flags & SIGN_EXTENDED ? field_get_signed(word, spec->field) : (int64_t)raw;
        break;
    default:
        operand.reg = (uint8_t)raw;
    }
    return operand;
}

static void collect_run(RegSet *set, unsigned first, unsigned number, unsigned width, unsigned end)
{
    for (unsigned i = number; i < number + width && i < end; i++)
        regset_add(set, first + i);
}

static void collect_uregs(RegSet *set, unsigned number, unsigned width)
{
    collect_run(set, FIRST_UREG, number, width, REG_ID_COUNT - FIRST_UREG);
}

void operand_collect(const Operand *operand, RegSet *set)
{
    switch (operand->kind) {
    case OPERAND_REG:
    case OPERAND_ADDRESS:
        collect_run(set, 0, operand->reg, operand->width, RZ);
        break;
    case OPERAND_CONSTANT:
        collect_run(set, 0, operand->reg, 1, RZ);
        break;
    case OPERAND_UREG:
        collect_uregs(set, operand->reg, operand->width);
        break;
    case OPERAND_PRED:
    case OPERAND_UPRED:
        collect_run(set, operand->kind == OPERAND_PRED ? FIRST_PRED : FIRST_UPRED, operand->reg, 1,
                    PT);
        break;
    default:
        break;
    }
}

static void collect_masked_predicates(Insn *insn, const Operand *operand, RegSet *set)
{
    const Operand *mask = &insn->operands[insn->operand_count - 1];
    bool known = mask->kind == OPERAND_IMMEDIATE;
    insn->inexact |= !known;
    for (unsigned i = 0; i < PT; i++)
        if (!known || mask->value >> i & 1)
            regset_add(set, (operand->kind == OPERAND_PREDS ? FIRST_PRED : FIRST_UPRED) + i);
}

static void find_uses_and_defs(Insn *insn)
{
    insn->uses = insn->defs = (RegSet){0};
    operand_collect(&insn->guard, &insn->uses);
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        RegSet *set = operand->written ? &insn->defs : &insn->uses;
        operand_collect(operand, set);
        if (operand->kind == OPERAND_ADDRESS || operand->kind == OPERAND_CONSTANT)
            collect_uregs(set, operand->ureg, MAX(insn->form->operands[i].ureg_width, 1));
        if (operand->kind == OPERAND_PREDS || operand->kind == OPERAND_UPREDS)
            collect_masked_predicates(insn, operand, set);
    }
}

void insn_set_guard(Insn *insn, Operand guard)
{
    insn->guard = guard;
    find_uses_and_defs(insn);
}

static bool decode_modifiers(const Form *form, Word word, Insn *insn)
{
    if (word & ~form->explained)
        return false;
    memset(insn->modifiers, 0, sizeof insn->modifiers);
    for (unsigned i = 0; i < form->modifier_count; i++) {
        const Modifier *modifier = form->modifiers[i];
        uint64_t value = field_get(word, modifier->field);
        if (modifier->fixed ? value != modifier->value
                            : modifier->names && !(form->valid[i] >> value & 1))
            return false;
        insn->modifiers[i] = (uint8_t)value;
    }
    return true;
}

bool insn_decode(const Arch *arch, const uint8_t bytes[INSN_SIZE], uint32_t offset, Insn *insn)
{
    Word word;
    memcpy(&word, bytes, sizeof word);
    const Form *form = arch->index->by_opcode[field_get(word, OPCODE_FIELD)];
    while (form && !decode_modifiers(form, word, insn))
        form = form->same_opcode;
    if (!form)
        return false;

    const Row *row = form->row;
    insn->form = form;
    insn->op = row->op;
    insn->pipe = row->pipe;
    insn->flow = row->flow;
    insn->is_queued = form->is_queued;
    insn->inexact = row->flags & INEXACT;
    insn->handed_over = NULL;
    uint64_t control = field_get(word, CONTROL_FIELD);
    insn->control = (Control){.stall = control & 15,
                              .keep_warp = control >> 4 & 1,
                              .write_scoreboard = control >> 5 & 7,
                              .read_scoreboard = control >> 8 & 7,
                              .wait = control >> 11 & 63,
                              .reuse = control >> 17 & 15};
    insn->operand_count = form->operand_count;
    for (unsigned i = 0; i < form->operand_count; i++)
        insn->operands[i] = decode_operand(&form->operands[i], word, offset);
    uint64_t guard = field_get(word, GUARD_FIELD);
    insn_set_guard(insn, (Operand){.kind = row->flags & UNIFORM ? OPERAND_UPRED : OPERAND_PRED,
                                   .reg = guard & 7,
                                   .width = 1,
                                   .negated = guard >> 3});
    return insn->control.write_scoreboard != SCOREBOARDS &&
           insn->control.read_scoreboard != SCOREBOARDS;
}

typedef struct {
    Word word;
    bool fits;
} Encoding;

static void put(Encoding *encoding, Field field, uint64_t value)
{
    encoding->word |= field_put(field, value);
    encoding->fits &= value == low_bits(value, field_bits(field));
}

static void put_signed(Encoding *encoding, Field field, int64_t value)
{
    Word word = field_put(field, (uint64_t)value);
    encoding->word |= word;
    encoding->fits &= field_get_signed(word, field) == value;
}

static void put_bit(Encoding *encoding, uint8_t bit, bool value)
{
    put(encoding, (Field){.at = bit, .bits = bit != 0}, value);
}

static void put_ureg(Encoding *encoding, Field field, unsigned number)
{
    put(encoding, field, number == URZ ? low_bits(UINT64_MAX, field_bits(field)) : number);
}

static void encode_operand(Encoding *encoding, const OperandSpec *spec, const Operand *operand,
                           uint32_t offset)
{
    uint64_t flip = spec->flags & INVERTED ? low_bits(UINT64_MAX, spec->field.bits) : 0;
    if (spec->flags & IMPLIED) {
        encoding->fits &=
            operand->reg == spec->usual && operand->negated == !!(spec->flags & NEGATES);
        return;
    }
    put(encoding, spec->suffix.field, operand->suffix);
    put_bit(encoding, spec->negate_bit, operand->negated);
    put_bit(encoding, spec->absolute_bit, operand->absolute);
    switch (spec->kind) {
    case OPERAND_UREG:
        put_ureg(encoding, spec->field, operand->reg);
        break;
    case OPERAND_CONSTANT:
    case OPERAND_ADDRESS:
        if (spec->field.bits || operand->reg != RZ)
            put(encoding, spec->field, operand->reg);
        put_ureg(encoding, spec->ureg, operand->ureg);
        put(encoding, spec->bank, operand->bank);
        put_signed(encoding, spec->offset, operand->value / offset_unit(spec));
        encoding->fits &= operand->value % offset_unit(spec) == 0;
        put_bit(encoding, spec->shown_bit, operand->shown);
        put_bit(encoding, spec->descriptor_bit, operand->descriptor);
        encoding->fits &= operand->descriptor || spec->descriptor_bit != HANDLE_BIT;
        put_bit(encoding, spec->wide_bit, operand->wide);
        break;
    case OPERAND_TARGET:
    case OPERAND_BASE:
        put_signed(encoding, spec->field, (operand->value - offset - INSN_SIZE) / code_unit(spec));
        break;
    case OPERAND_IMMEDIATE:
    case OPERAND_SPECIAL:
        if (spec->flags & SIGN_EXTENDED)
            put_signed(encoding, spec->field, operand->value);
        else
            put(encoding, spec->field, (uint64_t)operand->value);
        break;
    default:
        put(encoding, spec->field, operand->reg ^ flip);
    }
}

bool insn_encode(const Insn *insn, uint32_t offset, uint8_t bytes[INSN_SIZE])
{
    const Form *form = insn->form;
    const Control *control = &insn->control;
    Encoding encoding = {.fits = control->stall <= MAX_STALL};
    put(&encoding, OPCODE_FIELD, form->opcode);
    put(&encoding, GUARD_FIELD, insn->guard.reg | (unsigned)insn->guard.negated << 3);
    put(&encoding, CONTROL_FIELD,
        control->stall | (unsigned)control->keep_warp << 4 |
            (unsigned)control->write_scoreboard << 5 | (unsigned)control->read_scoreboard << 8 |
            (unsigned)control->wait << 11 | (unsigned)control->reuse << 17);
    for (unsigned i = 0; i < form->modifier_count; i++)
        put(&encoding, form->modifiers[i]->field, insn->modifiers[i]);
    for (unsigned i = 0; i < form->operand_count; i++)
        encode_operand(&encoding, &form->operands[i], &insn->operands[i], offset);
    memcpy(bytes, &encoding.word, INSN_SIZE);
    return encoding.fits;
}

void insn_patch_immediate(uint8_t bytes[INSN_SIZE], uint32_t value)
{
    memcpy(bytes + 4, &value, sizeof value);
}

bool insn_patch_callee(const Arch *arch, uint8_t bytes[INSN_SIZE], uint64_t address)
{
    Insn insn = {0};
    if (!insn_decode(arch, bytes, 0, &insn) || insn.flow != FLOW_FAR_CALL ||
        insn_operand(&insn, OPERAND_REG))
        return false;
    ((Operand *)insn_operand(&insn, OPERAND_IMMEDIATE))->value = (int64_t)(address / 4);
    return insn_encode(&insn, 0, bytes);
}

uint64_t insn_named_callee(const Insn *insn)
{
    return 4 * (uint64_t)insn_operand(insn, OPERAND_IMMEDIATE)->value;
}
