/* The instructions of Turing, Ampere and Ada that Hopper dropped or encodes otherwise. One that
   does what another of Hopper's does has that op, and its own name. */
#include "sass/table/terms.h"

WIDTH_RULE(packed_atomic_width, "11211221", 73, 3)

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of initialisers */
#define OLDER      .in = BEFORE(SM90)
#define ANY_SIZE   M(73, 3, "|S32|64|F32.FTZ.RN|F16x2.RN|S64|F64.RN")
#define VALUES     WIDTH(packed_atomic_width)
#define ANY_ATOMIC EXTENDED, M(87, 4, INT_OPS "|EXCH|SAFEADD"), EVICT, ANY_SIZE, WRITE_ORDER
#define ANY_REDUCE EXTENDED, M(87, 3, INT_OPS), EVICT, ANY_SIZE, WRITE_ORDER
#define ATOMIC(op, plain, described) \
    {op, plain, 0, PIPE_QUEUED, {ANY_ATOMIC, SPARE(64, 8, RZ, .in = SM75)}, {PD(81), RD(VALUES), POINTER, R(32, VALUES)}, OLDER}, \
    {op, described, 0, PIPE_QUEUED, {ANY_ATOMIC}, {PD(81), RD(VALUES), ATOMIC_AT(0), R(32, VALUES)}, OLDER}
#define STEP_A     MMA_A(W2, .negate_bit = 72, .suffix = M(73, 1, "ROW|COL"))
#define STEP_B     MMA_B(W2, .negate_bit = 63, .suffix = M(74, 1, "ROW|COL"))
#define FROM_F32   M(76, 1, "|BF16")
#define IN_BANK    I(54, 5, BITS), I(40, 14, BITS)
/* Two rows: the handle lies in a constant bank, or in a register. */
#define TEXTURES(op, bound, bindless, first, ...) \
    {op, bound, 0, PIPE_QUEUED, {TEXEL, first, __VA_ARGS__}, {TEXELS, IN_BANK, TEXEL_SHAPE}, .flags = INEXACT, OLDER}, \
    {op, bindless, 0, PIPE_QUEUED, {TEXEL, first, IS(59, 1, 1, "B"), __VA_ARGS__}, {TEXELS, TEXEL_SHAPE}, .flags = INEXACT, OLDER}
/* NOLINTEND(bugprone-macro-parentheses) */

static const Row rows[] = {
    {OP_VIMNMX, 0x017, B_ANY, PIPE_INT, {U32}, {RD(), A(INT), B(INT), PS(87)}, OLDER, .name = "IMNMX"},
    {OP_HMUL2, 0x032, B_ANY, PIPE_HALF, {IS(78, 1, 1, "F32"), FMZ_FTZ, SAT}, {RD(), A(H2), B(H2)}, .flags = ON_TIME, .in = SM75},
    {OP_R2UR, 0x3c2, 0, PIPE_QUEUED, NONE, {PD_OPT(81), URD(), R(24, BITS)}, OLDER},
    {OP_R2UR, 0x3c2, 0, PIPE_QUEUED, {IS(84, 1, 1, "OR")}, {PD(81), URD(), R(24, BITS)}, OLDER},
    {OP_F2FP, 0x03e, B_ANY, PIPE_INT, {SATFINITE, RELU, FROM_F32, NAMED("PACK_AB"), ROUND_TO, SPARE(64, 8, RZ)},
        {RD(), A(.type = TYPE_F32), B(.type = TYPE_F32)}, .in = SM80 | SM86},
    /* Turing's libraries have this one form, which nvdisasm does not print. */
    {OP_F2FP, 0x23e, 0, PIPE_INT, {NAMED("PACK_AB"), SPARE(64, 8, RZ)},
        {RD(), R(24, .type = TYPE_F32, .reuse = 1), R(32, .type = TYPE_F32, .reuse = 2)}, .in = SM75},
    {OP_F2FP, 0x03e, BC_ANY, PIPE_INT, {SATFINITE, RELU, FROM_F32, IS(78, 1, 1, "MERGE_C"), ROUND_TO, SPARE(24, 8, RZ)},
        {RD(), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}, .in = SM80 | SM86},

    /* Memory */
    ATOMIC(OP_ATOM, 0x38a, 0x198a),
    ATOMIC(OP_ATOMG, 0x3a8, 0x19a8),
    {OP_REDG, 0x98e,  0, PIPE_QUEUED, {ANY_REDUCE}, {POINTER, R(32, VALUES)}, OLDER, .name = "RED"},
    {OP_REDG, 0x198e, 0, PIPE_QUEUED, {ANY_REDUCE}, {REDUCE_AT, R(32, VALUES)}, OLDER, .name = "RED"},
    TEXTURES(OP_TEX,  0xb60, 0x361, NAMED(""), TEX_MODES),
    TEXTURES(OP_TLD,  0xb66, 0x367, NAMED(""), TLD_MODES),
    TEXTURES(OP_TLD4, 0xb63, 0x364, COMPONENT, TLD4_MODES),
    {OP_SULD, 0xb99, 0, PIPE_QUEUED, {SURFACE}, {PD_OPT(81), RD(DATA), AT(.width = 4), IN_BANK}, .flags = INEXACT, OLDER},
    {OP_SULD, 0x99a, 0, PIPE_QUEUED, {SURFACE}, {PD_OPT(81), RD(DATA), AT(.width = 4), R(64, BITS)}, .flags = INEXACT, OLDER},
    {OP_SUST, 0xb9d, 0, PIPE_QUEUED, {SURFACE}, {AT(.width = 4), R(32, DATA), IN_BANK}, .flags = INEXACT, OLDER},
    {OP_SUST, 0x99e, 0, PIPE_QUEUED, {SURFACE}, {AT(.width = 4), R(32, DATA), R(64, BITS)}, .flags = INEXACT, OLDER},

    /* Matrices */
    {OP_HMMA, 0x236, 0, PIPE_MATRIX, {NAMED("884"), M2(76, 1, 78, 1, "F16.F16|F32.F16|?|F32.F32"), M(79, 2, "STEP0|STEP1|STEP2|STEP3")},
        {RD(W2), STEP_A, STEP_B, R(64, W2)}, .in = SM75},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(2, "8832"), NIBBLE_TYPES, IS(74, 1, 1, "")}, {IMMA(2, 1, 1)}, OLDER},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(5, "16832"), NIBBLE_TYPES, IS(74, 1, 1, "")}, {IMMA(4, 2, 1)}, .in = AMPERE},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(6, "16864"), NIBBLE_TYPES, IS(74, 1, 1, "")}, {IMMA(4, 4, 2)}, .in = AMPERE},
    {OP_QMMA, 0x27a, 0, PIPE_MATRIX, {IS(74, 2, 3, "16832"), QMMA_TO, M(78, 1, "E4M3|E5M2"), M(79, 1, "E4M3|E5M2")},
        {QMMA(4, 2, ROW_MAJOR, COL_MAJOR)}, .in = SM89},
    {OP_QMMA, 0x27a, 0, PIPE_MATRIX, {IS(74, 2, 1, "16816"), QMMA_TO, M(78, 1, "E4M3|E5M2"), M(79, 1, "E4M3|E5M2")},
        {QMMA(2, 1, ROW_MAJOR, COL_MAJOR)}, .in = SM89},

    /* Control */
    {OP_LEPC, 0x34e, 0, PIPE_CROSS, NONE, {RD(W2)}, .flow = FLOW_MEET, OLDER},
    {OP_WARPSYNC, 0x148, B_ANY, PIPE_BRANCH, {FLAG(86, "EXCLUSIVE")}, {PS_OPT, B(BITS)}, .flow = FLOW_MEET, OLDER},
};
/* clang-format on */

const Table older_table = {rows, COUNT(rows)};
