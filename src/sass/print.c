/* Insn to text. */
#include "sass/table/form.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    char *start;
    size_t length;
} Text;

__attribute__((format(printf, 2, 3))) static void add(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int added =
        vsnprintf(text->start + text->length, INSN_TEXT_SIZE - text->length, format, arguments);
    va_end(arguments);
    text->length = MIN(text->length + (size_t)added, INSN_TEXT_SIZE - 1);
}

static void add_dotted(Text *text, Name name)
{
    if (name.length)
        add(text, ".%.*s", name.length, name.text);
}

static void add_signed(Text *text, int64_t value)
{
    add(text, "%s0x%" PRIx64, value < 0 ? "-" : "", value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void add_register(Text *text, const char *file, unsigned number, unsigned zero)
{
    if (number == zero)
        add(text, "%s%c", file, zero == PT ? 'T' : 'Z');
    else
        add(text, "%s%u", file, number);
}

const char *register_name(unsigned id, char text[16])
{
    if (id >= FIRST_UREG)
        snprintf(text, 16, "UR%u", id - FIRST_UREG);
    else if (id >= FIRST_PRED)
        snprintf(text, 16, "%sP%u", id >= FIRST_UPRED ? "U" : "", id % 8);
    else
        snprintf(text, 16, "R%u", id);
    return text;
}

static void add_float(Text *text, uint64_t bits, int exponent_bits, int fraction_bits)
{
    bool negative = bits >> (exponent_bits + fraction_bits) & 1;
    int top = (1 << exponent_bits) - 1;
    int exponent = (int)(bits >> fraction_bits) & top;
    uint64_t fraction = low_bits(bits, (unsigned)fraction_bits);
    if (exponent == top) {
        const char *name = !fraction ? "INF" : fraction >> (fraction_bits - 1) ? "QNAN" : "SNAN";
        add(text, "%c%s", negative ? '-' : '+', name);
        return;
    }
    uint64_t significand = fraction | (uint64_t)(exponent != 0) << fraction_bits;
    double value = ldexp((double)significand, MAX(exponent, 1) - top / 2 - fraction_bits);
    if (negative && !significand)
        add(text, "-0.0");
    else
        add(text, value >= 1e9 ? "%s%.20e" : "%s%.20g", negative ? "-" : "", value);
}

static void add_half(Text *text, const Insn *insn, uint64_t bits)
{
    if (insn_has(insn, "BF16_V2") || insn_has(insn, "BF16"))
        add_float(text, bits, 8, 7);
    else
        add_float(text, bits, 5, 10);
}

static void add_set(Text *text, uint64_t members)
{
    const char *separator = "{";
    for (int i = 63; i >= 0; i--) {
        if (members >> i & 1) {
            add(text, "%s%d", separator, i);
            separator = ",";
        }
    }
    add(text, "}");
}

static void add_immediate(Text *text, const Insn *insn, const OperandSpec *spec, uint64_t bits)
{
    switch (spec->type) {
    case TYPE_SIGNED:
        add_signed(text, spec->flags & SIGN_EXTENDED ? (int64_t)bits : (int32_t)bits);
        break;
    case TYPE_F32:
        add_float(text, bits, 8, 23);
        break;
    case TYPE_F64:
        add_float(text, bits, 11, 20);
        break;
    case TYPE_HALVES:
        add_half(text, insn, bits >> 16);
        add(text, ", ");
        add_half(text, insn, bits);
        break;
    case TYPE_HALF:
        add_half(text, insn, bits);
        break;
    case TYPE_NAMED: {
        Name name = name_at(spec->text, (unsigned)bits);
        add(text, "%.*s", name.length, name.text);
        break;
    }
    case TYPE_SET:
        add_set(text, bits);
        break;
    default:
        add(text, "0x%" PRIx64, bits);
    }
}

static void add_address(Text *text, const Arch *arch, const OperandSpec *spec,
                        const Operand *operand)
{
    bool names_width =
        spec->wide_bit && !(arch->set & BEFORE(SM90) && operand->reg == RZ && !operand->descriptor);
    bool adds_ureg = spec->ureg.bits && !operand->descriptor;
    if (operand->descriptor && (operand->shown || !spec->shown_bit)) {
        add_register(text, spec->kind == OPERAND_CONSTANT ? "cx[UR" : "desc[UR",
                     operand->ureg + !!(spec->flags & NEXT_UREG), URZ);
        add(text, "]");
    }
    add(text, "[");
    size_t start = text->length;
    if (operand->reg != RZ || (spec->field.bits && operand->suffix) || names_width ||
        (spec->field.bits && !adds_ureg && !operand->value)) {
        add_register(text, "R", operand->reg, RZ);
        if (spec->wide_bit)
            add(text, operand->wide ? ".64" : ".U32");
        add_dotted(text, modifier_name(&spec->suffix, operand->suffix));
    }
    bool hides_zero = spec->flags & OPTIONAL &&
                      (operand->wide || (spec->kind == OPERAND_CONSTANT && operand->value));
    if (adds_ureg && !(hides_zero && operand->ureg == URZ))
        add_register(text, text->length > start ? "+UR" : "UR", operand->ureg, URZ);
    if (text->length == start && spec->kind == OPERAND_ADDRESS) {
        add(text, "0x%" PRIx64, low_bits((uint64_t)operand->value, spec->offset.bits));
    } else if (operand->value || text->length == start) {
        add(text, text->length > start ? "+" : "");
        add_signed(text, operand->value);
    }
    add(text, "]");
}

static void add_value(Text *text, const Arch *arch, const Insn *insn, unsigned index, uint32_t at)
{
    const OperandSpec *spec = &insn->form->operands[index];
    const Operand *operand = &insn->operands[index];
    switch (operand->kind) {
    case OPERAND_REG:
        add_register(text, "R", operand->reg, RZ);
        break;
    case OPERAND_UREG:
        add(text, "%s", spec->text ? spec->text : "");
        add_register(text, "UR", operand->reg, URZ);
        add(text, spec->text ? "]" : "");
        if (spec->text && spec->flags & WITH_NEXT)
            add_register(text, *spec->text == '[' ? ", [UR" : ", idesc[UR", operand->reg + 1U,
                         URZ + 1);
        add(text, spec->flags & WITH_NEXT ? "]" : "");
        break;
    case OPERAND_PRED:
    case OPERAND_UPRED:
        add_register(text, operand->kind == OPERAND_PRED ? "P" : "UP", operand->reg, PT);
        break;
    case OPERAND_PREDS:
    case OPERAND_UPREDS:
        add(text, operand->kind == OPERAND_PREDS ? "PR" : "UPR");
        break;
    case OPERAND_IMMEDIATE:
        add_immediate(text, insn, spec, (uint64_t)operand->value);
        break;
    case OPERAND_CONSTANT:
        if (!operand->descriptor)
            add(text, "c[0x%x]", operand->bank);
        add_address(text, arch, spec, operand);
        break;
    case OPERAND_ADDRESS:
        add_address(text, arch, spec, operand);
        break;
    case OPERAND_SPECIAL:
        if (arch->special_names[operand->value])
            add(text, "%s", arch->special_names[operand->value]);
        else
            add(text, "SR%" PRId64, operand->value);
        break;
    default:
        add_signed(text, operand->value - (spec->flags & RELATIVE ? at + INSN_SIZE : 0));
    }
}

static void add_operand(Text *text, const Arch *arch, const Insn *insn, unsigned index, uint32_t at)
{
    const OperandSpec *spec = &insn->form->operands[index];
    const Operand *operand = &insn->operands[index];
    bool is_predicate = operand->kind == OPERAND_PRED || operand->kind == OPERAND_UPRED;
    Name suffix = modifier_name(&spec->suffix, operand->suffix);
    add(text, "%s", spec->before ? spec->before : "");
    if (operand->negated)
        add(text, is_predicate ? "!" : spec->flags & COMPLEMENT ? "~" : "-");
    add(text, operand->absolute ? "|" : "");
    add_value(text, arch, insn, index, at);
    if (operand->kind == OPERAND_UREG)
        add_dotted(text, suffix);
    add(text, operand->absolute ? "|" : "");
    if (insn->control.reuse & spec->reuse && insn->control.keep_warp)
        add(text, ".reuse");
    if (operand->kind != OPERAND_UREG && operand->kind != OPERAND_ADDRESS)
        add_dotted(text, suffix);
    add(text, "%s", spec->after ? spec->after : "");
}

static bool is_omitted(const OperandSpec *spec, const Operand *operand)
{
    if (spec->flags & IMPLIED)
        return true;
    if (!(spec->flags & OPTIONAL) || operand->negated || operand->kind == OPERAND_ADDRESS ||
        operand->kind == OPERAND_CONSTANT)
        return false;
    return (operand->kind == OPERAND_IMMEDIATE ? operand->value : operand->reg) == spec->usual;
}

/* A multiply-add that only moves, adds or shifts is printed as what it does. */
static const char *imad_alias(const Insn *insn)
{
    if (insn->op != OP_IMAD || insn->operand_count != 4 || insn_operand(insn, OPERAND_UREG))
        return "";
    const Operand *a = &insn->operands[1], *b = &insn->operands[2], *c = &insn->operands[3];
    bool b_is_number = b->kind == OPERAND_IMMEDIATE;
    bool c_is_zero = operand_is_zero(c);
    if (a->reg == RZ || operand_is_zero(b) ||
        (b_is_number && (!b->value || (b->value == 1 && c_is_zero))))
        return ".MOV";
    if (b_is_number && b->value == 1)
        return ".IADD";
    bool shifts = b_is_number && c_is_zero && !(b->value & (b->value - 1));
    return shifts && b->value != 0x10000 && b->value <= INT32_MAX ? ".SHL" : "";
}

static void add_spelling(Text *text, const Insn *insn, const char *mnemonic, const char *alias)
{
    add(text, "%s%s", mnemonic, alias);
    for (unsigned i = 0; i < insn->form->modifier_count; i++)
        add_dotted(text, modifier_name(insn->form->modifiers[i], insn->modifiers[i]));
}

void insn_spelling(const Insn *insn, char text[INSN_TEXT_SIZE])
{
    add_spelling(&(Text){text, 0}, insn, op_name(insn->op), "");
}

void insn_print(const Arch *arch, const Insn *insn, uint32_t offset, char text[INSN_TEXT_SIZE])
{
    Text out = {text, 0};
    if (!is_true(insn->guard)) {
        add(&out, "@%s", insn->guard.negated ? "!" : "");
        add_register(&out, insn->guard.kind == OPERAND_UPRED ? "UP" : "P", insn->guard.reg, PT);
        add(&out, " ");
    }
    const char *own_name = insn->form->row->name;
    add_spelling(&out, insn, own_name ? own_name : op_name(insn->op), imad_alias(insn));
    bool first = true;
    for (unsigned i = 0; i < insn->operand_count; i++) {
        const OperandSpec *spec = &insn->form->operands[i];
        if (is_omitted(spec, &insn->operands[i]) && !(spec->shown_in & arch->set))
            continue;
        add(&out, first || spec->flags & JOINED ? " " : ", ");
        add_operand(&out, arch, insn, i, offset);
        first = false;
    }
}
