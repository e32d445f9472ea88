/* The expansion of the tables' rows into one architecture's forms. */
#include "sass/table/form.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

const char *op_name(Op op)
{
    static const char *const names[] = {
#define X(name) #name,
        OPS(X)
#undef X
    };
    return names[op];
}

Name name_at(const char *names, unsigned value)
{
    for (; value; value--) {
        names = strchr(names, '|');
        if (!names)
            return (Name){"?", 1};
        names++;
    }
    return (Name){names, (int)strcspn(names, "|")};
}

Name modifier_name(const Modifier *modifier, unsigned value)
{
    if (!modifier->names)
        return (Name){"", 0};
    return name_at(modifier->names, modifier->fixed ? 0 : value);
}

/* Where a source's number, signs and half selector lie. */
typedef struct {
    uint8_t at, negate, absolute, swizzle;
} Place;

static void place_source(OperandSpec *spec, unsigned variant, bool uniform)
{
    bool c_is_special = variant & (V_C_IMMEDIATE | V_C_CONSTANT | V_C_UNIFORM);
    bool in_middle = spec->slot == SLOT_ONLY || spec->slot == (c_is_special ? SLOT_C : SLOT_B);
    Place place = {64, 75, 74, 0};
    if (spec->slot == SLOT_A)
        place = (Place){24, 72, 73, 74};
    else if (in_middle)
        place = (Place){32, 63, 62, 60};
    else if (spec->type == TYPE_HALVES)
        place = (Place){64, 84, 83, 81};

    if (in_middle && variant & (V_B_IMMEDIATE | V_C_IMMEDIATE)) {
        /* One that stands for a pair keeps the bits that say so. */
        Field selector = spec->type == TYPE_F32 ? spec->suffix.field : (Field){0};
        *spec = (OperandSpec){.kind = OPERAND_IMMEDIATE,
                              .type = spec->type,
                              .field = {32, 32},
                              .suffix.field = selector,
                              .width = spec->flags & SIGN_EXTENDED ? 2 : 1,
                              .flags = spec->flags & (SIGN_EXTENDED | OPTIONAL),
                              .usual = spec->usual};
        return;
    }
    spec->flags &= (uint16_t)~OPTIONAL;
    if (in_middle && variant & (V_B_CONSTANT | V_C_CONSTANT)) {
        spec->kind = OPERAND_CONSTANT;
        spec->offset = (Field){.at = 38, .bits = 16};
        spec->bank = (Field){.at = 54, .bits = 5};
    } else if (uniform || (in_middle && variant & (V_B_UNIFORM | V_C_UNIFORM))) {
        spec->kind = OPERAND_UREG;
        spec->field = (Field){.at = place.at, .bits = 6};
    } else {
        spec->field = (Field){.at = place.at, .bits = 8};
        if (!spec->reuse)
            spec->reuse = spec->slot == SLOT_A ? 1 : spec->slot == SLOT_C ? 4 : 2;
    }
    if (spec->kind != OPERAND_REG)
        spec->reuse = 0;
    if (spec->flags & NEGATES && (in_middle || !(spec->flags & NEGATES_AS_B)))
        spec->negate_bit = place.negate;
    if (spec->flags & ABSOLUTE)
        spec->absolute_bit = place.absolute;
    if (spec->flags & SWIZZLES && !spec->suffix.field.bits)
        spec->suffix.field = (Field){.at = place.swizzle, .bits = 2};
}

static Word operand_mask(const OperandSpec *spec)
{
    const Field fields[] = {spec->field, spec->offset, spec->ureg, spec->bank, spec->suffix.field};
    const uint8_t bits[] = {spec->negate_bit, spec->absolute_bit, spec->descriptor_bit,
                            spec->wide_bit, spec->shown_bit};
    Word mask = 0;
    for (size_t i = 0; i < COUNT(fields); i++)
        mask |= field_put(fields[i], UINT64_MAX);
    for (size_t i = 0; i < COUNT(bits); i++)
        mask |= (Word)(bits[i] != 0) << bits[i];
    return mask;
}

static bool has(const Arch *arch, unsigned sets)
{
    return !sets || sets & arch->set;
}

static void add_modifiers(Form *form, const Arch *arch)
{
    const Modifier *all = form->row->modifiers, *end = all + COUNT(form->row->modifiers);
    for (const Modifier *modifier = all;
         modifier < end && (modifier->names || modifier->field.bits); modifier++) {
        if (!has(arch, modifier->in))
            continue;
        assert(form->modifier_count < MAX_MODIFIERS);
        form->modifiers[form->modifier_count] = modifier;
        uint64_t *valid = &form->valid[form->modifier_count++];
        form->explained |= field_put(modifier->field, UINT64_MAX);
        if (!modifier->names || modifier->fixed)
            continue;
        assert(field_bits(modifier->field) <= 6);
        for (unsigned value = 0; value < 1U << field_bits(modifier->field); value++)
            *valid |= (uint64_t)(*name_at(modifier->names, value).text != '?') << value;
    }
}

/* Rows are written with Hopper's fields. These differ in every row of another generation. */
static void adapt(OperandSpec *spec, const Arch *arch)
{
    bool is_code_offset = spec->kind == OPERAND_TARGET || spec->kind == OPERAND_BASE;
    if (arch->set & BEFORE(SM90) && is_code_offset && spec->field.high_bits)
        spec->field = (Field){.at = spec->field.high_at, .bits = spec->field.high_bits};
    if (arch->set & AMPERE && spec->kind == OPERAND_ADDRESS && spec->descriptor_bit)
        spec->shown_bit = 101;
    if (arch->set == SM75 && spec->kind == OPERAND_ADDRESS)
        spec->descriptor_bit = 0;
    if (arch->set & BLACKWELL && spec->kind == OPERAND_UREG && spec->field.bits == 6)
        spec->field.bits = 8;
    if (arch->set & BLACKWELL && spec->ureg.bits)
        spec->ureg.bits = 8;
}

static void take_handle(OperandSpec *spec)
{
    spec->bank = (Field){0};
    spec->ureg = (Field){.at = 32, .bits = 6};
    spec->ureg_width = 2;
    spec->descriptor_bit = HANDLE_BIT;
}

static void expand(Form *form, const Arch *arch, const Row *row, unsigned number, bool by_handle)
{
    unsigned variant = 1U << number;
    bool uniform = row->flags & UNIFORM;
    form->row = row;
    form->opcode = row->opcode;
    form->is_queued = row->pipe == PIPE_QUEUED ||
                      (arch->latencies->queued_pipes >> row->pipe & 1 && !(row->flags & ON_TIME));
    if (row->variants)
        form->opcode |=
            number << 9 | (uniform || by_handle || variant & (V_B_UNIFORM | V_C_UNIFORM)) << 12;
    form->explained = field_put(OPCODE_FIELD, UINT64_MAX) | field_put(GUARD_FIELD, UINT64_MAX) |
                      field_put(CONTROL_FIELD, UINT64_MAX);
    add_modifiers(form, arch);
    for (size_t i = 0; i < COUNT(row->operands) && row->operands[i].kind; i++) {
        if (!has(arch, row->operands[i].in))
            continue;
        assert(form->operand_count < MAX_OPERANDS);
        OperandSpec *spec = &form->operands[form->operand_count++];
        *spec = row->operands[i];
        if (spec->slot)
            place_source(spec, variant, uniform);
        if (by_handle && spec->kind == OPERAND_CONSTANT)
            take_handle(spec);
        adapt(spec, arch);
        form->explained |= operand_mask(spec);
    }
}

static Form *add_form(const Arch *arch, Form *form, const Row *row, unsigned number, bool by_handle)
{
    FormIndex *index = arch->index;
    assert(form < index->forms + MAX_FORMS);
    expand(form, arch, row, number, by_handle);
    form->same_opcode = index->by_opcode[form->opcode];
    form->same_op = index->by_op[row->op];
    index->by_opcode[form->opcode] = index->by_op[row->op] = form;
    return form + 1;
}

/* Backwards, so that the lists come out in the table's order. */
static Form *add_table(const Arch *arch, const Table *table, Form *form)
{
    const unsigned constants = V_B_CONSTANT | V_C_CONSTANT;
    /* Blackwell's arithmetic cannot read constants. */
    unsigned lacking = arch->set & BLACKWELL ? constants : 0;
    for (size_t r = table->count; r--;) {
        const Row *row = &table->rows[r];
        for (unsigned number = 8; number-- && has(arch, row->in);) {
            if (!((row->variants ? row->variants & ~lacking : 1) >> number & 1))
                continue;
            if (constants >> number & 1)
                form = add_form(arch, form, row, number, true);
            form = add_form(arch, form, row, number, false);
        }
    }
    return form;
}

void index_build(const Arch *arch)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    FormIndex *index = arch->index;
    if (index->is_built)
        return;
    pthread_mutex_lock(&lock);
    if (!index->is_built) {
        Form *next = add_table(arch, &older_table, index->forms);
        next = add_table(arch, &blackwell_table, next);
        add_table(arch, &base_table, next);
        index->is_built = true;
    }
    pthread_mutex_unlock(&lock);
}
