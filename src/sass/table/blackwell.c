/* The instructions that Blackwell added or encodes otherwise. One that does what another of
   Hopper's does has that op, and its own name. */
#include "sass/table/terms.h"

/* A source of packed f32 arithmetic is a pair of registers, or one for both halves. */
WIDTH_RULE(first_pair, "21", 82, 1)
WIDTH_RULE(second_pair, "21", 88, 1)
WIDTH_RULE(third_pair, "21", 85, 1)
WIDTH_RULE(multicast_bytes_width, "11241241", 73, 3)
WIDTH_RULE(byte_matrices_width, "24", 72, 1)

static unsigned tensor_width(Word word)
{
    return digit("24111111", bits(word, 81, 2) | bits(word, 87, 1) << 2) << bits(word, 83, 3);
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of initialisers */
#define BOTH       .in = BLACKWELL
#define PAIR(at, bits, rule) F32, WIDTH(rule), .suffix = M(at, bits, "F32x2.HI_LO|F32x2.LO_HI|F32|?|F32x2.HI_LO.NP|F32x2.LO_HI.NP|F32.NP")
#define PAIR_A     A(PAIR(81, 3, first_pair))
#define PAIR_B     B(PAIR(87, 2, second_pair))
#define PAIR_C     C(PAIR(84, 3, third_pair))
#define ANY_64     {.kind = OPERAND_IMMEDIATE, .field = {24, 32, 56, 32}, W2}
#define SIGNED_33  I(32, 33, WIDE_INT(0))
#define WIDE_TYPE  M(73, 1, "U64|S64")
#define IMPLY(what, number, ...) {.kind = what, .usual = number, __VA_ARGS__}
#define NO_SECOND_CARRY IMPLY(OPERAND_PRED, PT, .flags = IMPLIED | WRITTEN)
#define NO_THIRD(...) IMPLY(OPERAND_REG, RZ, .flags = IMPLIED, __VA_ARGS__)
#define NO_CARRY_IN IMPLY(OPERAND_PRED, PT, .flags = IMPLIED | NEGATES)
#define UNIFORM_AS(mnemonic) U, .in = SM120, .name = mnemonic
#define UNUSED_A_C SPARE(24, 8, RZ), SPARE(64, 8, RZ)
#define MERGED     {RD(), A(.type = TYPE_F32), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}

#define WIDE_ACCESS NAMED("E"), EVICT, M(81, 2, "EFL2|ENL2|ELL2")
#define WIDE_AT(bits, at) AT(.offset = {40, bits, 0, 0}, GLOBAL_UR(at, 76, 75), .flags = IN_32_BYTES)
#define HANDLE     UR(40, W2)
#define BINDLESS(op, opcode, ...) \
    {op, opcode, 0, PIPE_QUEUED, {FLAG(60, "SCR"), TEXEL_FORMAT, __VA_ARGS__, SPARE(48, 8, RZ), EVICT, FLAG(90, "NODEP")}, {TEXELS, HANDLE, TEXEL_SHAPE}, .flags = INEXACT, BOTH}

#define TENSOR_AT(at) AT_UR(at, .offset = {40, 24, 72, 8}, .before = "tmem")
#define REPEATS    M(83, 3, "|x2|x4|x8|x16|x32|x64|x128")
#define WHOLE_WARP M(81, 2, "16dp128bit|16dp256bit||16dp64bit"), REPEATS
#define HALF_WARP  IS(87, 1, 1, ""), M(81, 1, "16dp32bit_t0_t15|16dp32bit_t16_t31"), REPEATS
#define TMEM(at)   UR(at, .text = "tmem[")
#define DESC_A     UR(24, W2, .text = "gdesc[", .suffix = M2(84, 1, 86, 1, "|A_KEEP|A_REUSE|A_REUSE.A_KEEP"))
#define DESC_B     UR(32, W2, .text = "gdesc[", .suffix = M(79, 4, "|BUFFER1|BUFFER2|BUFFER3|" BUFFERS("B_KEEP") BUFFERS("B_REUSE") BUFFERS("B_REUSE.B_KEEP")))
#define BUFFERS(use) use "|" use ".BUFFER1|" use ".BUFFER2|" use ".BUFFER3|"
#define PRODUCT    DESC_B, TMEM(64), UR(40, W2, .text = "tmem[", .flags = WITH_NEXT)
#define MASKED     UR(48, .width = 8, .flags = OPTIONAL, .usual = URZ), UPS(87), I(75, 4, .flags = OPTIONAL)
#define TENSOR_MMA(opcode, mnemonic, kind, ...) \
    {OP_UTCMMA, opcode, 0, PIPE_QUEUED, {IS(72, 2, kind, ""), TWO_BLOCKS, FLAG(83, "WS")}, {__VA_ARGS__, PRODUCT, MASKED}, .flags = UNIFORM | INEXACT, .in = SM100, .name = mnemonic}
#define TENSOR_MMAS(opcode, ...) \
    TENSOR_MMA(opcode, "UTCHMMA", 0, __VA_ARGS__), TENSOR_MMA(opcode, "UTCIMMA", 1, __VA_ARGS__), TENSOR_MMA(opcode, "UTCQMMA", 3, __VA_ARGS__), \
    {OP_UTCMMA, opcode, 0, PIPE_QUEUED, {IS(63, 1, 1, ""), TWO_BLOCKS, M(62, 1, "4X|")}, {__VA_ARGS__, PRODUCT, TMEM(48), UPS(87)}, .flags = UNIFORM | INEXACT, .in = SM100, .name = "UTCOMMA"}
#define SMALL_TYPE(low, high) M2(low, 1, high, 2, "E4M3|E5M2|?|E3M2|E2M3|E2M1")
#define SCALED     RD(.width = 4), MMA_A(.width = 4), MMA_B(W2), R(64, .width = 4), MMA_IF, R(40, BITS), R(52, .suffix = FLAG(51, "reuse")), \
    {.kind = OPERAND_UREG, .field = {60, 3, 73, 5}}
/* NOLINTEND(bugprone-macro-parentheses) */

static const Row rows[] = {
    /* f32 */
    {OP_FADD2,  0x04b, C_ANY,  PIPE_HALF, {FTZ, ROUND}, {RD(W2), PAIR_A, ONLY(PAIR(84, 3, third_pair), .reuse = 4)}, .in = SM100},
    {OP_FMUL2,  0x04a, B_ANY,  PIPE_HALF, {FMZ_FTZ, ROUND}, {RD(W2), PAIR_A, PAIR_B}, .in = SM100},
    {OP_FFMA2,  0x049, BC_ANY, PIPE_HALF, {FMZ_FTZ, ROUND}, {RD(W2), PAIR_A, PAIR_B, PAIR_C}, .in = SM100},
    {OP_FMNMX3, 0x076, B_ANY,  PIPE_INT, {FTZ, FLAG(81, "NAN")}, {RD(), A(F32), B(F32), C(F32), PS(87)}, .in = SM100},
    {OP_F2FP,   0x03e, BC_ANY, PIPE_INT, {SATFINITE, RELU, IS(76, 1, 1, ""), M(85, 2, "?|E2M1|?|E3M2"), IS(78, 1, 1, "F32"), IS(89, 2, 2, "PACK_AB_MERGE_C")}, MERGED, BOTH},
    {OP_F2FP,   0x03e, BC_ANY, PIPE_INT, {SATFINITE, IS(85, 3, 6, "E8"), IS(78, 1, 1, "F32"), IS(89, 2, 2, "PACK_AB_MERGE_C"), M(79, 2, "?|?|RP|RZ")}, MERGED, BOTH},
    {OP_F2FP,   0x03e, B_ANY,  PIPE_INT, {IS(76, 1, 1, "BF16"), IS(73, 2, 3, "E8"), IS(83, 1, 1, ""), IS(89, 2, 1, "UNPACK_B"), UNUSED_A_C},
        {RD(), B(BITS, .suffix = FLAG(88, "H1"))}, BOTH},

    /* Integers of 64 bits, and sums of two */
    {OP_MOV,   0x002, V_REGS | V_B_UNIFORM, PIPE_INT, {IS(72, 4, 15, ""), IS(80, 1, 1, "64")}, {RD(W2), B(BITS, W2)}, .in = SM120},
    {OP_MOV,   0x402, 0, PIPE_INT, {NAMED("64")}, {RD(W2), ANY_64}, .in = SM120},
    {OP_MOV,   0x1c02, 0, PIPE_INT, {IS(72, 4, 15, ""), IS(88, 1, 1, "SPILL")}, {RD(), UR(32, BITS)}, BOTH},
    {OP_SEL,   0x607, 0, PIPE_INT, {NAMED("64")}, {RD(W2), R(24, W2, .reuse = 1), R(32, W2, .reuse = 2), PS(87)}, .in = SM120},
    {OP_SEL,   0x407, 0, PIPE_INT, {NAMED("64")}, {RD(W2), R(24, W2, .reuse = 1), SIGNED_33, PS(87)}, .in = SM120},
    {OP_SEL,   0x1e07, 0, PIPE_INT, {NAMED("64")}, {RD(W2), R(24, W2, .reuse = 1), UR(32, W2), PS(87)}, .in = SM120},
    {OP_IADD3, 0x035, B_ANY, PIPE_INT, {NO_CARRY}, {RD(), PD_OPT(81), NO_SECOND_CARRY, A(INT_NEG), B(INT_NEG), NO_THIRD()}, .in = SM120, .name = "IADD"},
    {OP_IADD3, 0x035, B_ANY, PIPE_INT, {CARRY}, {RD(), PD_OPT(81), NO_SECOND_CARRY, A(INT_NOT), B(INT_NOT), NO_THIRD(), PS(87), NO_CARRY_IN}, .in = SM120, .name = "IADD"},
    {OP_IADD3, 0x035, B_ANY, PIPE_INT, {IS(73, 1, 1, "64"), NO_CARRY},
        {RD(W2), PD_OPT(81), NO_SECOND_CARRY, A(WIDE_INT(NEGATES)), B(WIDE_INT(NEGATES)), NO_THIRD(W2)}, .in = SM120, .name = "IADD"},
    {OP_IADD3, 0x035, B_ANY, PIPE_INT, {IS(73, 1, 1, "64"), CARRY},
        {RD(W2), PD_OPT(81), NO_SECOND_CARRY, A(WIDE_INT(NEGATES | COMPLEMENT)), B(WIDE_INT(NEGATES | COMPLEMENT)), NO_THIRD(W2), PS(87), NO_CARRY_IN}, .in = SM120, .name = "IADD"},
    {OP_ISETP, 0x00c, B_ANY, PIPE_INT, {I_COMPARE, WIDE_TYPE, IS(80, 1, 1, ""), COMBINE, SPARE(68, 4, PT)}, {PD(81), PD(84), A(WIDE_INT(0)), B(WIDE_INT(0)), PS(87)}, .in = SM120},
    {OP_IMNMX, 0x017, B_ANY, PIPE_INT, {WIDE_TYPE, IS(74, 1, 1, ""), IS(77, 4, 15, ""), IS(81, 6, 63, "")},
        {RD(W2, .before = "PT, PT, "), A(WIDE_INT(0)), B(WIDE_INT(0)), P(87, .negate_bit = 90, .after = ", !PT")}, .in = SM120},

    /* The uniform datapath */
    {OP_ULDC,   0x17ac, 0, PIPE_QUEUED, {SIZE}, {URD(DATA), {.kind = OPERAND_CONSTANT, .offset = {37, 17, 0, 0}, .bank = {54, 5, 0, 0}, PLUS_UR(24), .flags = OPTIONAL}}, U, BOTH, .name = "LDCU"},
    {OP_ULDC,   0x1bac, 0, PIPE_QUEUED, {SIZE, IS(64, 8, URZ, "")}, {URD(DATA), BY_HANDLE(.offset = {37, 17, 0, 0})}, U, BOTH, .name = "LDCU"},
    {OP_REDUX,  0x2cc,  0, PIPE_CROSS, {M(78, 2, "MAX|?|MIN"), FLAG(73, "S32")}, {URD(), R(24, .reuse = 1)}, .in = SM100, .name = "CREDUX"},
    {OP_CS2R,   0x8cb,  0, PIPE_CROSS, {M(80, 1, "32|")}, {URD(WIDTH(clock_width)), SPECIAL}, UNIFORM_AS("CS2UR")},
    {OP_UMOV,   0x1482, 0, PIPE_UNIFORM_MOVE, {NAMED("64")}, {URD(W2), ANY_64}, U, .in = SM120},
    {OP_UMOV,   0x1c82, 0, PIPE_UNIFORM_MOVE, {IS(80, 1, 1, "64")}, {URD(W2), UR(32, W2)}, U, .in = SM120},
    {OP_USEL,   0x1487, 0, PIPE_UNIFORM, {NAMED("64")}, {URD(W2), UR(24, W2), SIGNED_33, UPS(87)}, U, .in = SM120},
    {OP_USEL,   0x1c87, 0, PIPE_UNIFORM, {NAMED("64")}, {URD(W2), UR(24, W2), UR(32, W2), UPS(87)}, U, .in = SM120},
    {OP_UIMAD,  0x0a6, B_IMM, PIPE_UNIFORM, {NAMED("HI"), U32, NO_CARRY}, {URD(), UPD_OPT(81), A(INT), B(INT), C(INT_NEG, W2)}, U, .in = SM120},
    {OP_UIMAD,  0x0a6, B_IMM, PIPE_UNIFORM, {NAMED("HI"), U32, CARRY}, {URD(), UPD_OPT(81), A(INT), B(INT), C(INT_NOT, W2), UPS(87)}, U, .in = SM120},
    {OP_UISETP, 0x08c, B_IMM, PIPE_UNIFORM, {I_COMPARE, WIDE_TYPE, IS(80, 1, 1, ""), COMBINE, SPARE(68, 4, PT)},
        {UPD(81), UPD(84), A(WIDE_INT(0)), B(WIDE_INT(0)), UPS(87)}, U, .in = SM120},
    {OP_IMNMX,  0x085, B_IMM, PIPE_UNIFORM, {WIDE_TYPE, IS(74, 1, 1, ""), IS(77, 4, 15, ""), IS(81, 6, 63, "")},
        {URD(W2, .before = "UPT, UPT, "), A(WIDE_INT(0)), B(WIDE_INT(0)), UP(87, .negate_bit = 90, .after = ", !UPT")}, UNIFORM_AS("UIMNMX")},
    {OP_VIMNMX, 0x04a, B_IMM, PIPE_UNIFORM, {LANES, IS(81, 6, 63, "")}, {URD(), A(INT), B(INT), UPS(87)}, UNIFORM_AS("UVIMNMX")},
    {OP_VIADD,  0x049, B_IMM, PIPE_UNIFORM, {M(73, 1, "32|16x2")}, {URD(), A(BITS), B(BITS_NEG)}, UNIFORM_AS("UVIADD")},
    {OP_IABS,   0x04d, B_IMM, PIPE_UNIFORM, NONE, {URD(), B(INT)}, UNIFORM_AS("UIABS")},
    {OP_FMNMX,  0x050, B_IMM, PIPE_UNIFORM, {FTZ, FLAG(81, "NAN"), FLAG(82, "XORSIGN")}, {URD(), A(F32), B(F32), UPS(87)}, UNIFORM_AS("UFMNMX")},
    {OP_FSEL,   0x051, B_IMM, PIPE_UNIFORM, {FTZ}, {URD(), A(F32), B(F32), UPS(87)}, UNIFORM_AS("UFSEL")},
    {OP_FSET,   0x052, B_IMM, PIPE_UNIFORM, {NAMED("BF"), F_COMPARE, FTZ, COMBINE}, {URD(), A(F32), B(F32), UPS(87)}, UNIFORM_AS("UFSET")},
    {OP_FSETP,  0x053, B_IMM, PIPE_UNIFORM, {F_COMPARE, FTZ, COMBINE}, {UPD(81), UPD(84), A(F32), B(F32), UPS(87)}, UNIFORM_AS("UFSETP")},
    {OP_FADD,   0x054, V_REGS | V_C_IMMEDIATE, PIPE_UNIFORM, {FTZ, ROUND, SAT}, {URD(), A(F32), C(F32)}, UNIFORM_AS("UFADD")},
    {OP_FFMA,   0x055, BC_IMM, PIPE_UNIFORM, {FMZ_FTZ, ROUND, SAT}, {URD(), A(F32), B(F32), C(F32)}, UNIFORM_AS("UFFMA")},
    {OP_FMUL,   0x056, B_IMM, PIPE_UNIFORM, {FMZ_FTZ, M(84, 3, "?|D8|D4|D2||M2|M4|M8"), ROUND, SAT}, {URD(), A(F32), B(F32)}, UNIFORM_AS("UFMUL")},
    {OP_I2F,    0x05a, B_IMM, PIPE_UNIFORM, {M(75, 3, "?|F16||?|BF16"), M2(74, 1, 84, 2, "?|?|?|?|U32|"), ROUND}, {URD(), B(INT)}, UNIFORM_AS("UI2F")},
    {OP_F2F,    0x05b, B_IMM, PIPE_UNIFORM, {FTZ, M(75, 3, "?|F16|?|?|BF16"), IS(84, 3, 2, "F32"), ROUND}, {URD(), B(F32)}, UNIFORM_AS("UF2F")},
    {OP_F2I,    0x05c, B_IMM, PIPE_UNIFORM, {FTZ, M2(72, 1, 75, 2, "U8|S8|U16|S16|U32|"), IS(84, 3, 2, ""), TO_INTEGER, FLAG(77, "NTZ")}, {URD(), B(F32)}, UNIFORM_AS("UF2I")},
    {OP_FRND,   0x05d, B_IMM, PIPE_UNIFORM, {FTZ, IS(75, 3, 2, ""), IS(84, 3, 2, ""), TO_INTEGER}, {URD(), B(F32)}, UNIFORM_AS("UFRND")},
    {OP_I2FP,   0x05e, B_IMM, PIPE_UNIFORM, {IS(75, 3, 2, "F32"), M(74, 1, "U32|S32"), IS(84, 2, 2, ""), M(78, 2, "|?|?|RZ")}, {URD(), B(INT)}, UNIFORM_AS("UI2FP")},
    {OP_F2FP,   0x0ba, B_IMM, PIPE_UNIFORM, {FLAG(82, "SATFINITE"), FLAG(74, "RELU"), M(75, 3, "BF16|F16"), IS(84, 2, 2, "F32.PACK_AB"), ROUND_TO, SPARE(64, 8, URZ)},
        {URD(), A(.type = TYPE_F32), B(.type = TYPE_F32)}, UNIFORM_AS("UF2FP")},
    {OP_F2FP,   0x0ba, BC_IMM, PIPE_UNIFORM, {FLAG(82, "SATFINITE"), FLAG(74, "RELU"), M(75, 3, "?|?|?|?|E5M2|E4M3"), IS(78, 1, 1, ""), IS(84, 2, 2, "F32"), IS(89, 2, 2, "PACK_AB_MERGE_C")},
        {URD(), A(.type = TYPE_F32), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}, UNIFORM_AS("UF2FP")},

    /* Memory */
    {OP_LDG,   0x197e, 0, PIPE_QUEUED, {WIDE_ACCESS, PREFETCH(73), NAMED("256"), ORDER("CONSTANT"), IS(57, 7, 127, ""), IS(72, 1, 1, "")},
        {R(64, .flags = WRITTEN, .width = 4), RD(.width = 4), WIDE_AT(17, 32), P(87, .negate_bit = 90, .flags = OPTIONAL | INVERTED)}, BOTH},
    {OP_STG,   0x197f, 0, PIPE_QUEUED, {WIDE_ACCESS, NAMED("256"), WRITE_ORDER, IS(59, 5, 31, ""), IS(88, 3, 7, "")},
        {WIDE_AT(19, 64), R(32, .width = 4), R(16, .width = 4)}, BOTH},
    {OP_ATOMS, 0x58d,  0, PIPE_QUEUED, {M(87, 2, "?|CAST|?|CAST.SPIN"), INT_SIZE}, {PD(81), SHARED, R(32, INTS), R(64, INTS)}, BOTH},
    {OP_LDGMC, 0x19a5, 0, PIPE_QUEUED, {EXTENDED, M(88, 2, "ADD|MIN|MAX|HPADD"), IS(87, 1, 1, ""),
        M(73, 3, "?|E5M2x4.RN|E5M2x8.RN|E5M2x16.RN|E4M3x4.RN|E4M3x8.RN|E4M3x16.RN"), WRITE_ORDER}, {RD(WIDTH(multicast_bytes_width)), MULTICAST_AT}, BOTH},
    {OP_LDSM,  0x83b,  0, PIPE_QUEUED, {IS(75, 6, 39, "8.MT1616"), M(72, 2, "|2")}, {RD(WIDTH(byte_matrices_width)), AT(OFFSET)}, BOTH},
    {OP_LDSM,  0x183b, 0, PIPE_QUEUED, {IS(75, 6, 39, "8.MT1616"), M(72, 2, "|2")}, {RD(WIDTH(byte_matrices_width)), AT(OFFSET, PLUS_UR(32))}, BOTH},
    {OP_STSM,  0x844,  0, PIPE_QUEUED, {IS(75, 5, 17, "8.MT168"), M(72, 2, "|2|4")}, {AT(OFFSET), R(32, WIDTH(matrices_width))}, BOTH},
    {OP_STSM,  0x1844, 0, PIPE_QUEUED, {IS(75, 5, 17, "8.MT168"), M(72, 2, "|2|4")}, {AT(OFFSET, PLUS_UR(64)), R(32, WIDTH(matrices_width))}, BOTH},
    {OP_CCTL,  0x1540, 0, PIPE_QUEUED, {IS(78, 3, 2, "E.C.LDCU"), IS(87, 4, 3, "IV"), FLAG(86, "DEEP")}, {AT_UR(24, .offset = {32, 32, 0, 0}, .ureg_width = 2)}, BOTH},
    BINDLESS(OP_TEX,  0x1f60, M(87, 3, "|LZ|LB|LL|LC|LB.LC"), FLAG(56, "AOFFI"), FLAG(78, "DC")),
    BINDLESS(OP_TLD,  0x1f66, M(87, 1, "LZ|LL"), FLAG(56, "AOFFI"), FLAG(77, "MS")),
    BINDLESS(OP_TLD4, 0x1f63, M(87, 2, "R|G|B|A"), M(56, 2, "|AOFFI|PTP"), FLAG(78, "DC")),
    {OP_SULD, 0x1f99, 0, PIPE_QUEUED, {SURFACE, SPARE(48, 8, RZ)}, {PD_OPT(81), RD(DATA), AT(.width = 4), HANDLE}, .flags = INEXACT, BOTH},
    {OP_SUST, 0x1f9d, 0, PIPE_QUEUED, {SURFACE, SPARE(48, 8, RZ)}, {AT(.width = 4), R(32, DATA), HANDLE}, .flags = INEXACT, BOTH},

    /* Matrices in registers */
    {OP_QMMA, 0x27a, 0, PIPE_MATRIX, {IS(74, 2, 3, "16832"), QMMA_TO, SMALL_TYPE(78, 82), SMALL_TYPE(79, 84)}, {QMMA(4, 2, BITS, BITS)}, .in = SM120},
    {OP_QMMA, 0x27a, 0, PIPE_MATRIX, {IS(74, 2, 1, "16816"), QMMA_TO, SMALL_TYPE(78, 82), SMALL_TYPE(79, 84)}, {QMMA(2, 1, BITS, BITS)}, .in = SM120},
    {OP_QMMA, 0x47a, 0, PIPE_MATRIX, {NAMED("SF.16832.F32"), SMALL_TYPE(78, 82), SMALL_TYPE(79, 84), NAMED("E8")}, {SCALED}, .in = SM120},
    {OP_OMMA, 0x47f, 0, PIPE_MATRIX, {NAMED("SF.16864.F32.E2M1.E2M1"), M(82, 2, "E8.4X|UE4M3.4X|E8")}, {SCALED}, .in = SM120},

    /* Tensor memory. An access by half of the lanes leaves the others' registers as they were. */
    {OP_LDTM, 0x19ee, 0, PIPE_QUEUED, {WHOLE_WARP, FLAG(80, "PACK16BIT")}, {RD(WIDTH(tensor_width)), TENSOR_AT(32)}, U, .in = SM100},
    {OP_LDTM, 0x19ee, 0, PIPE_QUEUED, {HALF_WARP, FLAG(80, "PACK16BIT")}, {RD(WIDTH(tensor_width)), TENSOR_AT(32)}, .flags = UNIFORM | INEXACT, .in = SM100},
    {OP_STTM, 0x19ed, 0, PIPE_QUEUED, {WHOLE_WARP, FLAG(80, "EXPAND16BIT")}, {TENSOR_AT(64), R(32, WIDTH(tensor_width))}, U, .in = SM100},
    {OP_STTM, 0x19ed, 0, PIPE_QUEUED, {HALF_WARP, FLAG(80, "EXPAND16BIT")}, {TENSOR_AT(64), R(32, WIDTH(tensor_width))}, U, .in = SM100},
    TENSOR_MMAS(0x15ea, DESC_A),
    TENSOR_MMAS(0x19ea, TMEM(24)),
    {OP_UTCMMA, 0x1dea, 0, PIPE_QUEUED, {IS(72, 2, 3, ""), TWO_BLOCKS}, {DESC_A, PRODUCT, TMEM(48), UPS(87)}, .flags = UNIFORM | INEXACT, .in = SM100, .name = "UTCQMMA"},
    {OP_UTCCP, 0x19e7, 0, PIPE_QUEUED, {NAMED("T.S"), TWO_BLOCKS, M2(83, 2, 88, 1, "|?|4dp256bit|128dp128bit|2x64dp128bit_lw02_lw13|2x64dp128bit_lw01_lw23|4x32dp128bit"),
        M(80, 2, "|U4x16P64|U6x16P32")}, {TENSOR_AT(24), UR(32, W2, .text = "gdesc[")}, U, .in = SM100},
    {OP_UTCBAR, 0x13e9, 0, PIPE_QUEUED, {TWO_BLOCKS, SPARE(64, 8, URZ)}, {AT_UR(24), UR(32, BITS)}, .flags = UNIFORM | INEXACT, .in = SM100},
    {OP_UTCBAR, 0x13e9, 0, PIPE_QUEUED, {TWO_BLOCKS, IS(75, 1, 1, "MULTICAST")}, {AT_UR(24), UR(32, BITS), UR(64, BITS)}, .flags = UNIFORM | INEXACT, .in = SM100},
    {OP_UTCATOMSWS, 0x15e3, 0, PIPE_QUEUED, {TWO_BLOCKS, NAMED("FIND_AND_SET"), FLAG(75, "ALIGN")}, {UPD(81), URD(), UR(32, BITS)}, U, .in = SM100},
    {OP_UTCATOMSWS, 0x19e3, 0, PIPE_QUEUED, {TWO_BLOCKS, M(87, 1, "AND|OR")}, {URD(), UR(32, BITS)}, U, .in = SM100},

    /* Control */
    {OP_UGETNEXTWORKID, 0x13ca, 0, PIPE_QUEUED, {M(72, 1, "SELFCAST|BROADCAST")}, {UR(24, W2, .text = "[", .flags = WITH_NEXT)}, U, BOTH},
    {OP_UVIRTCOUNT, 0x84c, 0, PIPE_QUEUED, {NAMED("DEALLOC.SMPOOL")}, {I(32, 32, BITS)}, U, BOTH},
    {OP_RPCMOV, 0x352, 0, PIPE_CROSS, {NAMED("32")}, {CHOICE(31, 1, "Rpc.LO|Rpc.HI"), R(32, BITS)}, BOTH},
    {OP_RPCMOV, 0x353, 0, PIPE_QUEUED, {NAMED("32")}, {RD(), CHOICE(31, 1, "Rpc.LO|Rpc.HI")}, BOTH},
    {OP_ACQSHMINIT, 0x877, 0, PIPE_BRANCH, NONE, NOTHING, .flow = FLOW_MEET, BOTH},
};
/* clang-format on */

const Table blackwell_table = {rows, COUNT(rows)};
