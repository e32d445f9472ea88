/* Spellings and operands to Insn. */
#include "sass/table/form.h"

#include <string.h>

/* The length of ".NAME" at the start of `rest`, or 0. */
static int matched_length(const char *rest, Name name)
{
    bool matches = name.length && rest[0] == '.' &&
                   !strncmp(rest + 1, name.text, (size_t)name.length) &&
                   (rest[name.length + 1] == '.' || !rest[name.length + 1]);
    return matches ? name.length + 1 : 0;
}

/* Picks the value whose name is the longest start of *rest, and steps over that name. */
static bool take_modifier(const Modifier *modifier, const char **rest, uint8_t *chosen)
{
    *chosen = modifier->value;
    if (!modifier->names)
        return true;
    int best = -1;
    const char *names = modifier->names;
    for (unsigned value = 0; names; value++) {
        Name name = name_at(names, 0);
        int length = matched_length(*rest, name);
        if ((length || !name.length) && length > best) {
            best = length;
            if (!modifier->fixed)
                *chosen = (uint8_t)value;
        }
        names = names[name.length] ? names + name.length + 1 : NULL;
    }
    *rest += MAX(best, 0);
    return best >= 0 || modifier->has_default;
}

static bool take_operands(const Form *form, const Operand *given, size_t count, Insn *insn)
{
    size_t next = 0;
    for (unsigned i = 0; i < form->operand_count; i++) {
        const OperandSpec *spec = &form->operands[i];
        if (next < count && given[next].kind == spec->kind)
            insn->operands[i] = given[next++];
        else if (spec->flags & OPTIONAL)
            insn->operands[i] = (Operand){.reg = spec->usual, .value = spec->usual};
        else
            return false;
    }
    return next == count;
}

static bool try_form(const Arch *arch, const Form *form, const char *rest, const Operand *operands,
                     size_t count, Insn *insn)
{
    if (!take_operands(form, operands, count, insn))
        return false;
    for (unsigned i = 0; i < form->modifier_count; i++)
        if (!take_modifier(form->modifiers[i], &rest, &insn->modifiers[i]))
            return false;
    insn->form = form;
    insn->guard = (Operand){.reg = PT};
    insn->control =
        (Control){.stall = 1, .write_scoreboard = NO_SCOREBOARD, .read_scoreboard = NO_SCOREBOARD};
    /* Decoding fills in widths, uses and defs exactly as for any other instruction. */
    uint8_t bytes[INSN_SIZE];
    return !*rest && insn_encode(insn, 0, bytes) && insn_decode(arch, bytes, 0, insn);
}

static Op find_op(const char *name, size_t length)
{
    unsigned low = 0, high = OP_COUNT; /* the list is sorted */
    while (low < high) {
        unsigned middle = (low + high) / 2;
        int order = strncmp(op_name(middle), name, length);
        if (!order && !op_name(middle)[length])
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return OP_COUNT;
}

bool insn_assemble(const Arch *arch, const char *spelling, const Operand *operands, size_t count,
                   Insn *insn)
{
    size_t length = strcspn(spelling, ".");
    Op op = find_op(spelling, length);
    if (op == OP_COUNT)
        return false;
    for (const Form *form = arch->index->by_op[op]; form; form = form->same_op)
        if (try_form(arch, form, spelling + length, operands, count, insn))
            return true;
    return false;
}

bool insn_read_by_handle(const Arch *arch, Insn *insn, unsigned ureg)
{
    char spelling[INSN_TEXT_SIZE];
    Insn wanted = *insn, changed;
    Operand *read = (Operand *)insn_operand(&wanted, OPERAND_CONSTANT);
    if (read->ureg != URZ)
        return false;
    read->bank = 0;
    read->ureg = (uint8_t)ureg;
    read->descriptor = true;
    insn_spelling(insn, spelling);
    for (const Form *form = arch->index->by_op[insn->op]; form; form = form->same_op) {
        if ((insn->form->row->variants && form->row != insn->form->row) ||
            !try_form(arch, form, spelling + strcspn(spelling, "."), wanted.operands,
                      wanted.operand_count, &changed))
            continue;
        if (form->row == insn->form->row) /* some have no name */
            memcpy(changed.modifiers, insn->modifiers, sizeof changed.modifiers);
        changed.control = insn->control;
        insn_set_guard(&changed, insn->guard);
        *insn = changed;
        return true;
    }
    return false;
}
