/* Atomic operations, as the host's own. */
#include "cpu/exec/access.h"

static uint64_t add_in(AtomicFormat format, uint64_t old, uint64_t value)
{
    if (format == AS_F32 || format == AS_F32_FLUSHED)
        return atomic_add_f32((uint32_t)old, (uint32_t)value, format == AS_F32_FLUSHED);
    if (format == AS_F16 || format == AS_BF16)
        return atomic_add_halves((uint32_t)old, (uint32_t)value, format == AS_BF16);
    return format == AS_F64 ? atomic_add_f64(old, value) : old + value;
}

static uint64_t combine(Update update, uint64_t old, uint64_t value, uint64_t replacement)
{
    AtomicFormat format = update.format;
    uint64_t bias = format == AS_SIGNED ? 1ULL << (8 * update.size - 1) : 0;
    switch (update.operation) {
    case ATOMIC_COUNT:
        return old + 1;
    case ATOMIC_ADD:
        return add_in(format, old, value);
    case ATOMIC_MIN:
        return (old ^ bias) < (value ^ bias) ? old : value;
    case ATOMIC_MAX:
        return (old ^ bias) > (value ^ bias) ? old : value;
    case ATOMIC_INC:
        return old >= value ? 0 : old + 1;
    case ATOMIC_DEC:
        return !old || old > value ? value : old - 1;
    case ATOMIC_AND:
        return old & value;
    case ATOMIC_OR:
        return old | value;
    case ATOMIC_XOR:
        return old ^ value;
    case ATOMIC_EXCHANGE:
        return value;
    default:
        return old == value ? replacement : old;
    }
}

/* Through the 8 bytes around it, which lie in the same page. */
void atomic_reduce(Update update, uint8_t *at, uint64_t value)
{
    unsigned shift = (uintptr_t)at % 8 * 8;
    _Atomic uint64_t *word = (_Atomic uint64_t *)(at - shift / 8);
    uint64_t field = UINT64_MAX >> (64 - 8 * update.size), old = *word, left;
    do
        left = combine(update, old >> shift & field, value, 0) & field;
    while (!atomic_compare_exchange_weak(word, &old, (old & ~(field << shift)) | left << shift));
}

static void atomic(Warp *warp, const Step *step, uint32_t mask)
{
    const Insn *insn = &step->insn;
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS),
                  *last = &insn->operands[insn->operand_count - 1];
    unsigned size = step->options[OPTION_SIZE];
    Update update = {step->options[OPTION_MODE], step->options[OPTION_FORMAT], size};
    uint8_t *pointers[LANES];
    Lanes results[2] = {0};
    find_pointers(warp, step, place, step->options[OPTION_SPACE], mask, pointers);
    Access access = begin_access(warp, step, ACCESS_UPDATE, mask, pointers);
    uint32_t changed = 0, swapped = 0;
    EACH_ACTIVE (i, mask) {
        uint64_t value = place < last ? pair_of(warp, place + 1, 0, i, size) : 0;
        uint64_t replacement = place < last ? pair_of(warp, last, 0, i, size) : 0, old = 0,
                 left = 0;
        for (uint32_t narrow = 0; size == 4;) {
            old = narrow;
            left = (uint32_t)combine(update, old, value, replacement);
            if (atomic_compare_exchange_weak((_Atomic uint32_t *)pointers[i], &narrow,
                                             (uint32_t)left))
                break;
        }
        while (size == 8) {
            left = combine(update, old, value, replacement);
            if (atomic_compare_exchange_weak((_Atomic uint64_t *)pointers[i], &old, left))
                break;
        }
        changed |= (uint32_t)(left != old) << i;
        swapped |= (uint32_t)(old == value) << i;
        if (step->options[OPTION_MODE] == ATOMIC_TRY_SWAP)
            old = old == value;
        results[0].lane[i] = (uint32_t)old;
        results[1].lane[i] = (uint32_t)(old >> 32);
    }
    end_access(warp, access, changed);
    if (place == insn->operands)
        return;
    bool has_result = place[-1].kind == OPERAND_REG;
    for (unsigned word = 0; has_result && word < place[-1].width; word++)
        write_result(warp, place - 1, word, mask, &results[word]);
    if (insn->operands[0].kind ==
        OPERAND_PRED) /* whether the hardware could do it, or it swapped */
        write_predicate(warp, &insn->operands[0], mask, has_result ? ALL_LANES : swapped);
    running(warp)->block->polled |= step->options[OPTION_MODE] >= ATOMIC_EXCHANGE;
}

Atomic atomic_operation(const Insn *insn)
{
    return WHICH(insn, "POPC", "ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH", "CAS",
                 "CAST");
}

/* A vector of floats is atomic only element by element, so each word is added on its own. */
static void add_vector(Warp *warp, const Step *step, uint32_t mask)
{
    const Operand *place = insn_operand(&step->insn, OPERAND_ADDRESS);
    unsigned words = step->options[OPTION_SIZE] / 4;
    uint8_t *pointers[LANES];
    Lanes results[4] = {0};
    find_pointers(warp, step, place, step->options[OPTION_SPACE], mask, pointers);
    Access access = begin_access(warp, step, ACCESS_UPDATE, mask, pointers);
    uint32_t changed = 0;
    EACH_ACTIVE (i, mask) {
        for (unsigned word = 0; word < words; word++) {
            uint64_t value = pair_of(warp, place + 1, word, i, 4);
            uint32_t *old = &results[word].lane[i], sum;
            do
                sum = (uint32_t)add_in(step->options[OPTION_FORMAT], *old, value);
            while (!atomic_compare_exchange_weak((_Atomic uint32_t *)pointers[i] + word, old, sum));
            changed |= (uint32_t)(sum != *old) << i;
        }
    }
    end_access(warp, access, changed);
    if (place == step->insn.operands)
        return;
    for (unsigned word = 0; word < words; word++)
        write_result(warp, place - 1, word, mask, &results[word]);
    if (step->insn.operands[0].kind == OPERAND_PRED)
        write_predicate(warp, &step->insn.operands[0], mask, ALL_LANES);
}

/* AS_UNSIGNED for anything but a vector of several words. */
static AtomicFormat vector_format(const Insn *insn)
{
    static const AtomicFormat formats[] = {AS_F32,  AS_F32,  AS_F16,     AS_F16,
                                           AS_BF16, AS_BF16, AS_UNSIGNED};
    AtomicFormat format =
        formats[WHICH(insn, "F32x2", "F32x4", "F16x4", "F16x8", "BF16x4", "BF16x8")];
    return format == AS_F32 && insn_has(insn, "FTZ") ? AS_F32_FLUSHED : format;
}

Handler prepare_atomic(const Insn *insn, uint32_t *options)
{
    static const AtomicFormat formats[] = {AS_SIGNED, AS_SIGNED, AS_F32_FLUSHED, AS_F32,
                                           AS_F64,    AS_F16,    AS_BF16,        AS_UNSIGNED};
    Atomic operation = atomic_operation(insn);
    uint32_t format = WHICH(insn, "S32", "S64", "FTZ", "F32", "F64", "F16x2", "BF16x2");
    unsigned words = insn->operands[insn->operand_count - 1].width;
    options[OPTION_MODE] = operation;
    options[OPTION_FORMAT] = formats[format];
    options[OPTION_SIZE] = 4 * words;
    if (operation == ATOMIC_ADD && vector_format(insn) != AS_UNSIGNED) {
        options[OPTION_FORMAT] = vector_format(insn);
        return add_vector;
    }
    bool plain_float = operation == ATOMIC_ADD && formats[format] != AS_UNSIGNED &&
                       (words == 1 || formats[format] == AS_F64);
    return operation == ATOMIC_UNKNOWN || words > 2 || (insn_has(insn, "RN") && !plain_float)
               ? NULL
               : atomic;
}
