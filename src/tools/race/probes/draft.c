#include "tools/race/probes/draft.h"

enum {
    FIRST_WITHOUT_CONSTANTS = 100 /* from this architecture on, only loads read a constant */
};

SiteDraft draft_start(const Program *program, uint32_t index, Act act, Moment moment)
{
    return (SiteDraft){{index, program->insns[index].guard,
                        .examining = moment == WITH_RESULTS ? EXAMINE_ALONE : EXAMINE_IF_TRIPPED,
                        .precedes = moment == BEFORE,
                        .scratch = program->arch->sm >= FIRST_WITHOUT_CONSTANTS, .blamed = index},
                       {.act = act}};
}

static Operand word_of(unsigned first, unsigned word)
{
    return reg(first == RZ ? RZ : first + word);
}

static Operand uniform_word(unsigned first, unsigned word)
{
    return first + word < URZ ? register_of(FIRST_UREG + first + word) : reg(RZ);
}

void draft_input(SiteDraft *draft, Operand input)
{
    draft->site.inputs[draft->site.input_count++] =
        input.kind == OPERAND_REG         ? reg(input.reg)
        : input.kind == OPERAND_UREG      ? uniform_word(input.reg, 0)
        : input.kind == OPERAND_IMMEDIATE ? imm((uint32_t)input.value)
                                          : input;
}

void draft_result(SiteDraft *draft, Operand result)
{
    draft->site.results |= (uint8_t)(1U << draft->site.input_count);
    result.written = false;
    draft_input(draft, result);
}

void draft_uniforms(SiteDraft *draft, unsigned first, unsigned count)
{
    for (unsigned word = 0; word < count; word++)
        draft_input(draft, uniform_word(first, word));
}

void draft_address(SiteDraft *draft, const Operand *place, AddressForm form)
{
    bool has_base = place->ureg != URZ && !place->descriptor;
    draft->tag.form = form;
    if (form == MAP_ADDRESS) {
        draft_uniforms(draft, place->ureg, 2);
        return;
    }
    draft_input(draft, reg(place->reg));
    if (form == SHARED_ADDRESS) {
        draft_uniforms(draft, place->ureg, 1);
        draft->tag.stride_shift = place->suffix ? place->suffix + 1U : 0;
        return;
    }
    draft_input(draft, place->width > 1 ? word_of(place->reg, 1) : reg(RZ));
    /* The offset may decide which memory a generic address is in. */
    draft->tag.base_is_offset = form == GENERIC_ADDRESS && !has_base && place->value;
    draft->tag.has_base = has_base || draft->tag.base_is_offset;
    if (has_base)
        draft_uniforms(draft, place->ureg, 2);
    for (unsigned word = 0; draft->tag.base_is_offset && word < 2; word++)
        draft_input(draft, imm((uint32_t)((uint64_t)place->value >> 32 * word)));
}

void draft_hash(SiteDraft *draft, const Operand *value)
{
    draft->tag.hashes = true;
    for (unsigned word = 0; word < value->width && draft->site.input_count < MAX_SITE_INPUTS;
         word++)
        draft_input(draft, word_of(value->reg, word));
}

void draft_condition(SiteDraft *draft, const Operand *predicate)
{
    if (!predicate || is_true(*predicate))
        return;
    draft->tag.has_condition = true;
    (predicate->written ? draft_result : draft_input)(draft, *predicate);
}

void draft_finish(Job *job, Sites *sites, SiteDraft draft)
{
    TraceTag tag = draft.tag;
    unsigned rest = draft.site.input_count - address_inputs(tag) - tag.has_condition;
    unsigned words = address_words(tag) + (tag.hashes ? 1 : rest);
    tag.inputs = draft.site.input_count;
    tag.words = tag.form == MAP_ADDRESS || words > 2 ? ITEM_WORDS : words;
    draft.site.tag = tag.bits;
    *VEC_ADD(job, sites) = draft.site;
}
