/* The operands, and the summary of results, that the GPU's recording and the test share. */
#pragma once

#include <stdint.h>

enum {
    EDGES = 20,
    EDGE_THREADS = EDGES * EDGES * EDGES, /* every triple; the other threads get random operands */
    THREADS = 16384,
    BLOCK_THREADS = 256,
    THREAD_OPERANDS = 16,
    SAMPLES = 128,
};

typedef enum {
    SINGLES,
    DOUBLES,
    HALVES,
    BFLOATS,
    INTEGERS,
    OPERAND_KINDS
} Operands;

typedef enum {
    BIT_EXACT,
    NEAR_F32,
    NEAR_FIXED_POINT,
    NEAR_TANH,
    NEAR_HIGH_WORD,
    NEAR_F16,
    NEAR_BF16
} Check;

static inline uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t mixed = (*state ^ *state >> 32) * 0xd6e8feb86659fd93U;
    return mixed ^ mixed >> 32;
}

static inline uint64_t edge_float(unsigned index, unsigned exponent_bits, unsigned fraction_bits)
{
    uint64_t unit = UINT64_C(1) << fraction_bits, sign = unit << exponent_bits;
    uint64_t infinity = sign - unit, one = sign / 2 - unit;
    const uint64_t edges[EDGES] = {
        0,
        sign,
        1,
        sign | (unit - 1),
        unit,
        sign | (unit + 1),
        one - unit,
        one - 1,
        one - 2,
        one,
        sign | one,
        one + 1,
        sign | (one + unit + unit / 4),
        infinity - 1,
        sign | (infinity - 1),
        infinity,
        sign | infinity,
        infinity | unit / 2 | 5,
        sign | infinity | (unit - 3),
        infinity | unit / 4 | 3,
    };
    return edges[index % EDGES];
}

static inline uint64_t edge_integer(unsigned index)
{
    const uint64_t edges[EDGES] = {
        0,
        1,
        2,
        31,
        32,
        33,
        64,
        0x80,
        0x7fff,
        0x1000001,
        0x7fffffff,
        0x80000000,
        0xffffffff,
        0x100000000,
        0x20000000000001,
        INT64_MAX,
        0x8000000000000000,
        0xffffffff80000000,
        UINT64_MAX - 1,
        UINT64_MAX,
    };
    return edges[index % EDGES];
}

/* A warp's operands have one style, so that sums cancel and matrices are not all NaN. */
static inline uint64_t random_float(uint64_t *state, unsigned style, unsigned exponent_bits,
                                    unsigned fraction_bits)
{
    uint64_t range = UINT64_C(1) << exponent_bits, bias = range / 2 - 1;
    uint64_t choice = next_random(state), spread = choice >> 16;
    uint64_t fraction = next_random(state) >> (64 - fraction_bits);
    if (choice & 2) /* ties need trailing zeros */
        fraction &= UINT64_MAX << (choice >> 2 & 0xff) % fraction_bits;
    const uint64_t exponents[] = {
        spread,
        bias - 2 + spread % 5,
        bias - 12 + spread % 24,
        bias + spread % 66,
        choice & 0x400 ? spread % 4 : bias - spread % 4,
        bias / 2 - 3 + spread % 5,
        bias + bias / 2 - spread % 4,
    };
    uint64_t exponent = exponents[style % (sizeof exponents / sizeof *exponents)] % range;
    return ((choice & 1) * range + exponent) << fraction_bits | fraction;
}

static inline uint64_t make_operand(Operands kind, unsigned thread, unsigned index, uint64_t *state)
{
    static const unsigned exponent_bits[] = {8, 11, 5, 8}, fraction_bits[] = {23, 52, 10, 7};
    unsigned edge = index == 0 ? thread : index == 1 ? thread / EDGES : thread / (EDGES * EDGES);
    int is_edge = thread < EDGE_THREADS && index < 3;
    if (kind == INTEGERS) {
        uint64_t bits = next_random(state), choice = next_random(state);
        if (is_edge || (choice & 0xf00) == 0)
            return edge_integer(is_edge ? edge : (unsigned)bits);
        bits >>= choice & 64 ? choice & 63 : 0;
        return choice & 128 ? ~bits : bits;
    }
    uint64_t value = 0;
    for (unsigned half = 0; half < (kind == HALVES || kind == BFLOATS ? 2U : 1U); half++) {
        uint64_t bits =
            is_edge ? edge_float(edge + 7 * half, exponent_bits[kind], fraction_bits[kind])
                    : random_float(state, thread / 32, exponent_bits[kind], fraction_bits[kind]);
        value |= bits << 16 * half;
    }
    return value;
}

static inline void make_operands(Operands kind, uint64_t operands[THREADS * THREAD_OPERANDS])
{
    uint64_t state = kind;
    for (unsigned i = 0; i < THREADS * THREAD_OPERANDS; i++)
        operands[i] = make_operand(kind, i / THREAD_OPERANDS, i % THREAD_OPERANDS, &state);
}

static inline uint64_t checksum(const uint64_t results[THREADS])
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < THREADS; i++) {
        uint64_t state = sum ^ results[i];
        sum = next_random(&state);
    }
    return sum;
}

/* Every edge, and then an even spread of the random operands. */
static inline unsigned sampled_thread(unsigned sample)
{
    return sample < EDGES
               ? sample
               : EDGE_THREADS + (sample - EDGES) * ((THREADS - EDGE_THREADS) / (SAMPLES - EDGES));
}
