#include "tools/fence/probes/renumber.h"

#include "base/hardware.h"
#include "sass/table/operands.h"

static bool tells_no_id(unsigned special)
{
    static const uint8_t harmless[] = {SR_LANEID,        SR_SWINHI,
                                       SR_SMEMSZ,        SR_LMEMHIOFF,
                                       SR_EQMASK,        SR_LTMASK,
                                       SR_LEMASK,        SR_GTMASK,
                                       SR_GEMASK,        SR_VIRTUALSMID,
                                       SR_CLOCKLO,       SR_CLOCKLO + 1,
                                       SR_GLOBALTIMERLO, SR_GLOBALTIMERLO + 1,
                                       SR_CGACTAID,      SR_ZERO};
    return memchr(harmless, (int)special, sizeof harmless);
}

/* These work on four warps that the hardware picks by their own numbers. */
static bool needs_warp_group(const Insn *insn)
{
    return insn->op == OP_WARPGROUP || insn->op == OP_HGMMA || insn->op == OP_IGMMA ||
           insn->op == OP_QGMMA || insn->op == OP_USETMAXREG;
}

static unsigned pinned_by(const Insn *insn)
{
    const Operand *special = insn_operand(insn, OPERAND_SPECIAL);
    unsigned id = insn_id_read(insn);
    /* No guard of a uniform instruction fits the one that would put the new id in its place. */
    if (id != NO_ID)
        return insn->op == OP_S2UR && !is_true(insn->guard) ? 1U << id : 0;
    if (needs_warp_group(insn) || (special && special->value == SR_VIRTID))
        return THREAD_IDS;
    return special && !tells_no_id((unsigned)special->value) ? THREAD_IDS | BLOCK_IDS : 0;
}

unsigned movable_ids(const Program *program)
{
    unsigned movable = THREAD_IDS | BLOCK_IDS;
    for (uint32_t i = 0; i < program->count; i++)
        movable &= ~pinned_by(&program->insns[i]);
    return movable;
}

/* SplitMix64. */
uint32_t next_random(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (uint32_t)(bits ^ bits >> 31);
}

static uint32_t lowest_bit(uint32_t value)
{
    return value & -value;
}

/* Moves runs of `unit` ids, a power of two: it swaps them within the largest power of two that
   divides the size, may reverse them, and rotates them. */
static Permutation choose_permutation(uint32_t size, uint32_t unit, uint64_t *seed)
{
    if (size <= unit || size % unit)
        return (Permutation){0};
    Permutation permutation = {next_random(seed) & (lowest_bit(size) - 1) & -unit, 0, size};
    permutation.shift = next_random(seed) % (size / unit) * unit;
    if (next_random(seed) & 1) {
        permutation.flip ^= -unit;
        permutation.shift += size;
    }
    return permutation;
}

Renumbering choose_renumbering(const uint32_t sizes[ID_COUNT], unsigned movable, uint64_t seed)
{
    Renumbering renumbering = {0};
    uint32_t threads = 1; /* for each step of this id */
    for (unsigned id = 0; id < ID_COUNT; threads *= sizes[id++]) {
        /* The fewest steps that make whole warps. */
        uint32_t unit = id < FIRST_BLOCK_ID ? WARP_SIZE / lowest_bit(threads | WARP_SIZE) : 1;
        if (movable >> id & 1)
            renumbering.ids[id] = choose_permutation(sizes[id], unit, &seed);
    }
    return renumbering;
}
