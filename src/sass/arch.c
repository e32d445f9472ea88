/* The list of architectures, and the expansion of their rows into forms. */
#include "sass/form.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

static const Arch *const architectures[] = {&arch_sm90};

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
        *spec = (OperandSpec){.kind = OPERAND_IMMEDIATE, .type = spec->type, .field = {32, 32}};
        return;
    }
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
                            spec->wide_bit};
    Word mask = 0;
    for (size_t i = 0; i < COUNT(fields); i++)
        mask |= field_put(fields[i], UINT64_MAX);
    for (size_t i = 0; i < COUNT(bits); i++)
        mask |= (Word)(bits[i] != 0) << bits[i];
    return mask;
}

static void add_modifiers(Form *form)
{
    for (const Modifier *modifier = form->row->modifiers;
         form->modifier_count < MAX_MODIFIERS && (modifier->names || modifier->field.bits);
         modifier++) {
        uint64_t *valid = &form->valid[form->modifier_count++];
        form->explained |= field_put(modifier->field, UINT64_MAX);
        if (!modifier->names || modifier->fixed)
            continue;
        assert(field_bits(modifier->field) <= 6);
        for (unsigned value = 0; value < 1U << field_bits(modifier->field); value++)
            *valid |= (uint64_t)(*name_at(modifier->names, value).text != '?') << value;
    }
}

static void expand(Form *form, const Row *row, unsigned number)
{
    unsigned variant = 1U << number;
    bool uniform = row->flags & UNIFORM;
    form->row = row;
    form->opcode = row->opcode;
    if (row->variants)
        form->opcode |= number << 9 | (uniform || variant & (V_B_UNIFORM | V_C_UNIFORM)) << 12;
    form->explained = field_put(OPCODE_FIELD, UINT64_MAX) | field_put(GUARD_FIELD, UINT64_MAX) |
                      field_put(CONTROL_FIELD, UINT64_MAX);
    add_modifiers(form);
    for (int i = 0; i < MAX_OPERANDS && row->operands[i].kind; i++) {
        OperandSpec *spec = &form->operands[form->operand_count++];
        *spec = row->operands[i];
        if (spec->slot)
            place_source(spec, variant, uniform);
        form->explained |= operand_mask(spec);
    }
}

static void build_index(const Arch *arch)
{
    FormIndex *index = arch->index;
    Form *form = index->forms;
    /* Backwards, so that the lists come out in the table's order. */
    for (size_t r = arch->row_count; r--;) {
        const Row *row = &arch->rows[r];
        for (unsigned number = 8; number--;) {
            if (!((row->variants ? row->variants : 1) >> number & 1))
                continue;
            assert(form < index->forms + MAX_FORMS);
            expand(form, row, number);
            form->same_opcode = index->by_opcode[form->opcode];
            form->same_op = index->by_op[row->op];
            index->by_opcode[form->opcode] = index->by_op[row->op] = form;
            form++;
        }
    }
}

static void build_indices(void)
{
    for (size_t i = 0; i < COUNT(architectures); i++)
        build_index(architectures[i]);
}

const Arch *arch_find(unsigned sm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_indices);
    for (size_t i = 0; i < COUNT(architectures); i++)
        if (architectures[i]->sm == sm)
            return architectures[i];
    return NULL;
}

/* Each of a multiprocessor's four schedulers has 512 registers a lane, given out in eights. */
static unsigned warps_per_scheduler(unsigned registers)
{
    return 512 / (unsigned)align_up(MAX(registers, 32), 8);
}

unsigned arch_registers_at_same_occupancy(unsigned registers)
{
    return MIN(512 / warps_per_scheduler(MIN(registers, 255)) / 8 * 8, 255);
}

unsigned arch_resident_blocks(unsigned registers, unsigned threads)
{
    return 4 * warps_per_scheduler(registers) / MAX((threads + 31) / 32, 1);
}
