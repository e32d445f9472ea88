/* Hopper. One row an encoding, or a family of ALU variants; the first row that fits decodes. */
#include "sass/rows.h"

static unsigned bits(Word word, uint8_t at, uint8_t count)
{
    return (unsigned)field_get(word, (Field){.at = at, .bits = count});
}

/* Widths that depend on modifiers. Each string has a digit for every value of the field. */
static unsigned digit(const char *digits, unsigned value)
{
    return (unsigned)(digits[value] - '0');
}

#define WIDTH_RULE(name, digits, at, count)                                                        \
    static unsigned name(Word word)                                                                \
    {                                                                                              \
        return digit(digits, bits(word, at, count));                                               \
    }

WIDTH_RULE(access_width, "11111241", 73, 3)
WIDTH_RULE(atomic_width, "11224111", 73, 3)
WIDTH_RULE(float_atomic_width, "1241241111241242", 73, 4)
WIDTH_RULE(pointer_width, "12", 72, 1)
WIDTH_RULE(matrices_width, "1241", 72, 2)
WIDTH_RULE(result_width, "1112", 75, 2)
WIDTH_RULE(source_width, "1112", 84, 2)
WIDTH_RULE(clock_width, "12", 80, 1)
WIDTH_RULE(match_width, "12", 73, 1)
WIDTH_RULE(hmma_accumulator, "24", 76, 1)
WIDTH_RULE(dmma_accumulator, "4888", 76, 2)
WIDTH_RULE(bmma_accumulator, "2441", 75, 2)
WIDTH_RULE(bmma_a, "1241", 75, 2)
WIDTH_RULE(bmma_b, "1121", 75, 2)

static unsigned dmma_a(Word word)
{
    return 2U << bits(word, 76, 2);
}

static unsigned dmma_b(Word word)
{
    return MAX(1U << bits(word, 76, 2), 2);
}

static unsigned gmma_accumulator(Word word)
{
    return (bits(word, 53, 5) + 1) * (bits(word, 75, 1) ? 4 : 2);
}

static unsigned igmma_accumulator(Word word)
{
    unsigned step = bits(word, 53, 6) / 3;
    return step < 4 ? (step + 1) * 4 : (step - 1) * 8;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of initialisers */
#define FTZ        FLAG(80, "FTZ")
#define FMZ_FTZ    M2(76, 1, 80, 1, "|FMZ|FTZ")
#define HALF_FLUSH M2(76, 1, 80, 1, "|FMZ|FTZ|OOB")
#define SAT        FLAG(77, "SAT")
#define ROUND      M(78, 2, "|RM|RP|RZ")
#define TO_INTEGER M(78, 2, "|FLOOR|CEIL|TRUNC")
#define BF16       FLAG(85, "BF16_V2")
#define U32        M(73, 1, "U32|")
#define COMBINE    M(74, 2, "AND|OR|XOR")
#define F_COMPARE  M(76, 4, "F|LT|EQ|LE|GT|NE|GE|NUM|NAN|LTU|EQU|LEU|GTU|NEU|GEU|T")
#define I_COMPARE  M(76, 3, "F|LT|EQ|LE|GT|NE|GE|T")
#define SHIFT      M(76, 1, "L|R"), FLAG(75, "W"), M(73, 2, "S64|U64|S32|U32"), FLAG(80, "HI")
#define LANES      M(72, 2, "U32||U16x2|S16x2"), FLAG(76, "RELU")
#define NO_CARRY   SPARE(87, 4, 15)
#define CARRY      IS(74, 1, 1, "X")
#define HIGH       IS(80, 1, 1, "HI")
#define SX32       IS(73, 1, 1, "SX32")
#define BYTE       M(76, 2, "|B1|B2|B3")
#define VOTE       M(72, 2, "ALL|ANY|EQ")
#define INT_RESULT M2(72, 1, 75, 2, "U8|S8|U16|S16|U32||U64|S64")
#define FLOAT_AT(at) M(at, 3, "?|F16|F32|F64|BF16")
#define ROUND_TO   M(79, 3, "|?|?|RZ")
#define SATFINITE  FLAG(77, "SATFINITE")
#define RELU       FLAG(75, "RELU")
#define LUT        {.kind = OPERAND_IMMEDIATE, .field = {64, 3, 72, 5}}
#define SIGN(at, n) R(at, .reuse = n, .suffix = NAMED("SIGN"))

#define EXTENDED   FLAG(72, "E")
#define SIZE       M(73, 3, "U8|S8|U16|S16||64|128")
#define EVICT      M(84, 3, "EF||EL|LU|EU|NA")
#define PREFETCH(at) M(at, 2, "|LTC64B|LTC128B|LTC256B")
#define ORDER(fourth) M(77, 4, "|CONSTANT.PRIVATE|CONSTANT.CTA|CONSTANT.CTA.PRIVATE|" fourth "|STRONG.SM|" \
    "STRONG.GPU.PRIVATE|STRONG.GPU|MMIO.GPU|CONSTANT.SM|STRONG.SYS|CONSTANT.SM.PRIVATE|MMIO.SYS|" \
    "CONSTANT.VC|CONSTANT.VC.PRIVATE|CONSTANT.GPU")
#define WRITE_ORDER ORDER("STRONG.SM.PRIVATE")
#define LOAD       EXTENDED, EVICT, PREFETCH(68), SIZE, ORDER("CONSTANT")
#define STORE      EXTENDED, EVICT, SIZE, WRITE_ORDER
#define INT_OPS    "ADD|MIN|MAX|INC|DEC|AND|OR|XOR"
#define INT_SIZE   M(73, 3, "|S32|64|S64|128")
#define FLOAT_SIZE M(73, 4, "F16x2.RN|F16x4.RN|F16x8.RN|BF16x2.RN|BF16x4.RN|BF16x8.RN|?|?|?|F32.FTZ.RN|" \
    "F32x2.FTZ.RN|F32x4.FTZ.RN|F32.RN|F32x2.RN|F32x4.RN|F64.RN")
#define INT_ATOMIC   EXTENDED, M(87, 4, INT_OPS "|EXCH|SAFEADD"), EVICT, INT_SIZE, WRITE_ORDER
#define INT_REDUCE   EXTENDED, M(87, 3, INT_OPS), EVICT, INT_SIZE, WRITE_ORDER
#define FLOAT_ATOMIC EXTENDED, M(88, 2, "ADD|MIN|MAX"), EVICT, FLOAT_SIZE, WRITE_ORDER
#define SWAP       M(87, 2, "CAS|CAST|?|CAST.SPIN")
#define MATRICES   NAMED("16"), M(78, 1, "M88|MT88"), M(72, 2, "|2|4")
#define DATA       WIDTH(access_width)
#define INTS       WIDTH(atomic_width)
#define FLOATS     WIDTH(float_atomic_width)
#define POINTER    AT(OFFSET, WIDTH(pointer_width))
#define FAR_POINTER AT(.offset = {32, 32, 0, 0}, WIDTH(pointer_width))
#define LOAD_AT    AT(OFFSET, GLOBAL_UR(32, 76, 90))
#define STORE_AT   AT(OFFSET, GLOBAL_UR(64, 76, 90))
#define ATOMIC_AT  AT(OFFSET, GLOBAL_UR(64, 71, 70))
#define REDUCE_AT  AT(OFFSET, GLOBAL_UR(64, 71, 90))
#define SHARED     AT(OFFSET, STRIDE)
#define SHARED_UR(at) AT(OFFSET, STRIDE, PLUS_UR(at))
#define MBARRIER   AT(OFFSET, PLUS_UR(64))
#define REMOTE(wide) AT(OFFSET, PLUS_UR(64), .wide_bit = wide, .flags = OPTIONAL)
#define LOAD_IF    P(64, .negate_bit = 67, .flags = OPTIONAL | INVERTED)
#define ASYNC_COPY NAMED("E"), M(81, 1, "BYPASS|"), EVICT, PREFETCH(71), SIZE, FLAG(82, "ZFILL"), ORDER("CONSTANT")
#define COPY_TO(...)   {.kind = OPERAND_ADDRESS, .field = {16, 8, 0, 0}, .offset = {44, 20, 0, 0}, __VA_ARGS__}
#define COPY_FROM(...) AT(.offset = {32, 12, 0, 0}, __VA_ARGS__)

#define MMA_IF     UP(87, .negate_bit = 90, .flags = OPTIONAL | INVERTED)
#define MMA_A(...) R(24, .reuse = 1, __VA_ARGS__)
#define MMA_B(...) R(32, .reuse = 2, __VA_ARGS__)
#define HMMA(a, b) RD(WIDTH(hmma_accumulator)), MMA_A(.width = a, .negate_bit = 72), MMA_B(.width = b, .negate_bit = 63), \
    R(64, WIDTH(hmma_accumulator)), MMA_IF
#define HMMA_TO    M(76, 1, "F16|F32")
#define HALF_FROM  M(82, 1, "|BF16")
#define TF32       IS(83, 1, 1, "TF32")
#define SHAPE(number, name) {.field = {75, 1, 78, 1}, .names = name, .fixed = true, .value = number}
#define ROW_MAJOR  .suffix = NAMED("ROW")
#define COL_MAJOR  .suffix = NAMED("COL")
#define IMMA(d, a, b) RD(.width = d), MMA_A(.width = a, ROW_MAJOR), MMA_B(.width = b, COL_MAJOR), R(64, .width = d), MMA_IF
#define IMMA_TYPES M(76, 1, "U8|S8"), M(78, 1, "U8|S8"), FLAG(82, "SAT")
#define IMMA_SHAPE(number, name) {.field = {75, 1, 85, 2}, .names = name, .fixed = true, .value = number}
#define N4(a, b, c, d, k) "64x" #a k "|64x" #b k "|64x" #c k "|64x" #d k "|"
#define SHAPES(k)  N4(8, 16, 24, 32, k) N4(40, 48, 56, 64, k) N4(72, 80, 88, 96, k) N4(104, 112, 120, 128, k) \
    N4(136, 144, 152, 160, k) N4(168, 176, 184, 192, k) N4(200, 208, 216, 224, k) N4(232, 240, 248, 256, k)
#define N3(a, b, c) "64x" #a "x32|?|?|64x" #b "x32|?|?|64x" #c "x32|?|?|"
#define HGMMA      M(53, 6, SHAPES("x16") SHAPES("x8")), M(75, 1, "F16|F32"), M(76, 2, "|BF16|TF32")
#define QGMMA      M(53, 5, SHAPES("x32")), M(75, 1, "F16|F32"), M(76, 1, "E4M3|E5M2"), M(77, 1, "E4M3|E5M2")
#define IGMMA      M(53, 6, N3(8, 16, 24) N3(32, 48, 64) N3(80, 96, 112) N3(128, 144, 160) N3(176, 192, 208) N3(224, 240, 256) "?"), \
    M(76, 1, "U8|S8"), M(82, 1, "U8|S8"), FLAG(75, "SAT")
#define GDESC(at, n) UR(at, .width = n, .text = "gdesc[", .suffix = M2(61, 3, 72, (at) == 24, "|tnspA|tnspB|tnspA.tnspB|" \
    "negB|negB.tnspA|negB.tnspB|negB.tnspA.tnspB|negA|negA.tnspA|negA.tnspB|negA.tnspA.tnspB|negA.negB|negA.negB.tnspA|" \
    "negA.negB.tnspB|negA.negB.tnspA.tnspB"))
#define GSB        I(84, 3, .type = TYPE_NAMED, .text = "gsb0", .flags = OPTIONAL, .usual = 7)
#define GMMA_SHARED(rule) RD(WIDTH(rule)), GDESC(24, 4), R(64, WIDTH(rule)), MMA_IF, GSB
#define GMMA_REGS(rule)   RD(WIDTH(rule)), R(24, .width = 4, .negate_bit = 72), GDESC(32, 4), R(64, WIDTH(rule)), MMA_IF, GSB

#define DIMENSIONS M(79, 3, "1D|2D|3D|4D|5D")
#define IM2COL     FLAG(82, "IM2COL")
#define TILE       AT_UR(32, .ureg_width = 8), AT_UR(24, .ureg_width = 2)
#define BULK       AT_UR(32, .ureg_width = 2), AT_UR(24, .ureg_width = 2), UR(64, BITS)
#define SPACES     M(73, 1, "G|S"), M(74, 1, "G|S")
#define BULK_ORDER M(77, 4, "|?|?|?|?|STRONG.SM|?|STRONG.GPU|?|?|STRONG.SYS")
/* Two rows: without and with a cache hint. */
#define UNPACK(...) __VA_ARGS__
#define HINTED(op, opcode, modifiers, ...) \
    {op, opcode, 0, PIPE_QUEUED, {UNPACK modifiers}, {__VA_ARGS__}, .flags = UNIFORM | INEXACT}, \
    {op, opcode, 0, PIPE_QUEUED, {IS(76, 1, 1, ""), UNPACK modifiers}, {__VA_ARGS__, UR(40, W2, .text = "desc[")}, .flags = UNIFORM | INEXACT}

#define TEXTURE(mask_flags) PD_OPT(81), R(64, .flags = WRITTEN, W2), RD(W2), R(24, .width = 4), \
    R(32, .width = 4, .flags = OPTIONAL, .usual = RZ), UR(40, W2), I(46, 8, BITS), \
    CHOICE(61, 3, "1D|2D|3D|CUBE|ARRAY_1D|ARRAY_2D|?|ARRAY_CUBE"), I(72, 4, .flags = mask_flags, .usual = 15)
#define TEXEL      FLAG(60, "SCR"), M(79, 2, "|F16.RN|F16.RZ")
#define SURFACE    NAMED("D"), FLAG(72, "BA"), M(61, 3, "1D|1D_BUFFER|1D_ARRAY|2D|2D_ARRAY|3D"), EVICT, SIZE, WRITE_ORDER, M(59, 2, "IGN||TRAP")

#define BARRIER(at) CHOICE(at, 4, "B0|B1|B2|B3|B4|B5|B6|B7|B8|B9|B10|B11|B12|B13|B14|B15")
#define DEFER      FLAG(80, "DEFER_BLOCKING")
#define BAR(opcode, ...) \
    {OP_BAR, opcode, 0, PIPE_QUEUED, {M(77, 1, "SYNC|ARV"), DEFER}, {__VA_ARGS__}, .flow = FLOW_MEET}, \
    {OP_BAR, opcode, 0, PIPE_QUEUED, {IS(77, 2, 2, "RED"), M(74, 2, "POPC|AND|OR"), DEFER}, {__VA_ARGS__, PS(87)}, .flow = FLOW_MEET}
#define SHFL(opcode, ...) \
    {OP_SHFL, opcode, 0, PIPE_QUEUED, {M(58, 2, "IDX|UP|DOWN|BFLY")}, {PD(81), RD(), R(24, BITS), __VA_ARGS__}}
#define NOINC      FLAG(86, "NOINC")
#define NODEC      FLAG(86, "NODEC")
#define NONE       {{{0}}}
#define NOTHING    {{0}}
#define U          .flags = UNIFORM
/* NOLINTEND(bugprone-macro-parentheses) */

static const Row rows[] = {
    /* f32 */
    {OP_FADD,  0x021, C_ANY,  PIPE_FMA, {FTZ, ROUND, SAT}, {RD(), A(F32), ONLY(F32, .reuse = 4)}},
    {OP_FMUL,  0x020, B_ANY,  PIPE_FMA, {FMZ_FTZ, M(84, 3, "?|D8|D4|D2||M2|M4|M8"), ROUND, SAT}, {RD(), A(F32), B(F32)}},
    {OP_FFMA,  0x023, BC_ANY, PIPE_FMA, {FMZ_FTZ, ROUND, SAT}, {RD(), A(F32), B(F32), C(F32)}},
    {OP_FMNMX, 0x009, B_ANY,  PIPE_INT, {FTZ, FLAG(81, "NAN"), FLAG(82, "XORSIGN")}, {RD(), A(F32), B(F32), PS(87)}},
    {OP_FSEL,  0x008, B_ANY,  PIPE_INT, {FTZ}, {RD(), A(F32), B(F32), PS(87)}},
    {OP_FSET,  0x00a, B_ANY,  PIPE_INT, {NAMED("BF"), F_COMPARE, FTZ, COMBINE}, {RD(), A(F32), B(F32), PS(87)}},
    {OP_FSETP, 0x00b, B_ANY,  PIPE_INT, {F_COMPARE, FTZ, COMBINE}, {PD(81), PD(84), A(F32), B(F32), PS(87)}},
    {OP_FCHK,  0x102, B_ANY,  PIPE_QUEUED, NONE, {PD(81), A(F32), B(F32)}},
    {OP_MUFU,  0x108, B_ANY,  PIPE_QUEUED, {M(74, 4, "COS|SIN|EX2|LG2|RCP|RSQ|?|?|SQRT|TANH")}, {RD(), B(F32)}},
    {OP_MUFU,  0x108, B_ANY,  PIPE_QUEUED, {M(74, 4, "?|?|?|?|?|?|RCP64H|RSQ64H")}, {RD(), B(F64_HIGH)}},
    {OP_MUFU,  0x108, B_ANY,  PIPE_QUEUED, {M(74, 4, "COS|SIN|EX2|LG2|RCP|RSQ|?|?|SQRT|TANH"), M(72, 2, "?|F16|BF16")}, {RD(), B(H1)}},

    /* f64 */
    {OP_DADD,  0x029, C_ANY,  PIPE_DOUBLE, {ROUND}, {RD(W2), A(F64), C(F64)}},
    {OP_DMUL,  0x028, B_ANY,  PIPE_DOUBLE, {ROUND}, {RD(W2), A(F64), B(F64)}},
    {OP_DFMA,  0x02b, BC_ANY, PIPE_DOUBLE, {ROUND}, {RD(W2), A(F64), B(F64), C(F64)}},
    {OP_DSETP, 0x02a, C_ANY,  PIPE_DOUBLE, {M(76, 4, "MIN|LT|EQ|LE|GT|NE|GE|NUM|NAN|LTU|EQU|LEU|GTU|NEU|GEU|MAX"), COMBINE},
        {PD(81), PD(84), A(F64), ONLY(F64, .reuse = 4), PS(87)}},

    /* f16 and bf16 */
    {OP_HADD2,  0x030, C_ANY,  PIPE_HALF, {BF16, FTZ, SAT}, {RD(), A(H2), ONLY(H2, .reuse = 4)}},
    {OP_HADD2,  0x030, C_ANY,  PIPE_HALF, {IS(78, 1, 1, "F32"), FTZ, SAT}, {RD(), A(H2), ONLY(PICKED(TYPE_HALF), .reuse = 4)}},
    {OP_HMUL2,  0x032, B_ANY,  PIPE_HALF, {BF16, FMZ_FTZ, SAT}, {RD(), A(H2), B(H2)}},
    {OP_HFMA2,  0x031, BC_ANY, PIPE_HALF, {BF16, FLAG(78, "F32"), HALF_FLUSH, SAT}, {RD(), A(H2), B(H2), C(H2)}},
    {OP_HFMA2,  0x031, V_REGS, PIPE_HALF, {BF16, HALF_FLUSH, SAT, IS(86, 1, 1, "")}, {RD(), A(H2), B(HALVES, .suffix = NAMED("H0_NH1")), C(H2)}},
    {OP_HFMA2,  0x031, BC_ANY, PIPE_HALF, {BF16, HALF_FLUSH, IS(79, 1, 1, "RELU")}, {RD(), A(H2), B(H2), C(H2), PS_OPT}},
    {OP_HFMA2,  0x035, BC_ANY, PIPE_DOUBLE, {NAMED("MMA"), BF16, HALF_FLUSH, SAT}, {RD(), A(HALVES), B(HALVES), C(HALVES)}},
    {OP_HFMA2,  0x035, BC_ANY, PIPE_DOUBLE, {NAMED("MMA"), BF16, HALF_FLUSH, IS(79, 1, 1, "RELU")}, {RD(), A(HALVES), B(HALVES), C(HALVES), PS_OPT}},
    {OP_HSET2,  0x033, C_ANY,  PIPE_HALF, {FLAG(65, "BF16_V2"), FLAG(71, "BF"), F_COMPARE, FTZ, M(69, 2, "AND|OR|XOR")},
        {RD(), A(H2), ONLY(H2, .reuse = 4), PS(87)}},
    {OP_HSETP2, 0x034, C_ANY,  PIPE_HALF, {FLAG(65, "BF16_V2"), F_COMPARE, FLAG(71, "H_AND"), FTZ, M(69, 2, "AND|OR|XOR")},
        {PD(81), PD(84), A(H2), ONLY(H2, .reuse = 4), PS(87)}},
    {OP_HMNMX2, 0x040, B_ANY,  PIPE_HALF, {BF16, FTZ, FLAG(81, "NAN"), FLAG(82, "XORSIGN")}, {RD(), A(H2), B(H2), PS(87)}},
    {OP_VHMNMX, 0x047, B_ANY,  PIPE_HALF, {BF16, FTZ, FLAG(81, "NAN"), FLAG(82, "XORSIGN")},
        {RD(), A(H2), B(H2), C(HALVES, .suffix = M(76, 2, "|?|H0_H0|H1_H1")), PS(87)}},

    /* Conversions */
    {OP_F2F,  0x104, B_ANY, PIPE_QUEUED, {FTZ, FLOAT_AT(75), IS(84, 3, 2, "F32"), ROUND}, {RD(), B(F32)}},
    {OP_F2F,  0x104, B_ANY, PIPE_QUEUED, {FTZ, FLOAT_AT(75), M(84, 3, "?|F16|?|?|BF16"), ROUND}, {RD(), B(H1)}},
    {OP_F2F,  0x110, B_ANY, PIPE_QUEUED, {FTZ, FLOAT_AT(75), IS(84, 3, 2, "F32"), ROUND}, {RD(WIDTH(result_width)), B(F32)}},
    {OP_F2F,  0x110, B_ANY, PIPE_QUEUED, {FTZ, FLOAT_AT(75), IS(84, 3, 3, "F64"), ROUND}, {RD(WIDTH(result_width)), B(F64)}},
    {OP_F2F,  0x110, B_ANY, PIPE_QUEUED, {FTZ, FLOAT_AT(75), M(84, 3, "?|F16|?|?|BF16"), ROUND}, {RD(WIDTH(result_width)), B(H1)}},
    {OP_F2I,  0x105, B_ANY, PIPE_QUEUED, {FTZ, INT_RESULT, IS(84, 3, 2, ""), TO_INTEGER, FLAG(77, "NTZ")}, {RD(), B(F32)}},
    {OP_F2I,  0x105, B_ANY, PIPE_QUEUED, {FTZ, INT_RESULT, M(84, 3, "?|F16|?|?|BF16"), TO_INTEGER, FLAG(77, "NTZ")}, {RD(), B(H1)}},
    {OP_F2I,  0x111, B_ANY, PIPE_QUEUED, {FTZ, INT_RESULT, IS(84, 3, 2, ""), TO_INTEGER, FLAG(77, "NTZ")}, {RD(WIDTH(result_width)), B(F32)}},
    {OP_F2I,  0x111, B_ANY, PIPE_QUEUED, {FTZ, INT_RESULT, IS(84, 3, 3, "F64"), TO_INTEGER, FLAG(77, "NTZ")}, {RD(WIDTH(result_width)), B(F64)}},
    {OP_F2I,  0x111, B_ANY, PIPE_QUEUED, {FTZ, INT_RESULT, M(84, 3, "?|F16|?|?|BF16"), TO_INTEGER, FLAG(77, "NTZ")}, {RD(WIDTH(result_width)), B(H1)}},
    {OP_I2F,  0x106, B_ANY, PIPE_QUEUED, {M(75, 3, "?|F16||?|BF16"), M2(74, 1, 84, 2, "?|?|U16|S16|U32|"), ROUND},
        {RD(), B(INT, .flags = SWIZZLES, .suffix = {.names = "|H1"})}},
    {OP_I2F,  0x106, B_ANY, PIPE_QUEUED, {M(75, 3, "?|F16||?|BF16"), M(74, 1, "U8|S8"), ROUND},
        {RD(), B(INT, .flags = SWIZZLES, .suffix = {.names = "|B1|B2|B3"})}},
    {OP_I2F,  0x112, B_ANY, PIPE_QUEUED, {M(75, 3, "?|F16||F64|BF16"), M2(74, 1, 84, 2, "?|?|U16|S16|U32||U64|S64"), ROUND},
        {RD(WIDTH(result_width)), B(INT, WIDTH(source_width), .flags = SWIZZLES, .suffix = {.names = "|H1"})}},
    {OP_I2F,  0x112, B_ANY, PIPE_QUEUED, {IS(75, 3, 3, "F64"), M(74, 1, "U8|S8"), ROUND},
        {RD(W2), B(INT, .flags = SWIZZLES, .suffix = {.names = "|B1|B2|B3"})}},
    {OP_FRND, 0x107, B_ANY, PIPE_QUEUED, {FTZ, IS(75, 3, 2, ""), IS(84, 3, 2, ""), TO_INTEGER}, {RD(), B(F32)}},
    {OP_FRND, 0x107, B_ANY, PIPE_QUEUED, {FTZ, M2(75, 3, 84, 3, "?|?|?|?|?|?|?|?|?|F16"), TO_INTEGER}, {RD(), B(H1)}},
    {OP_FRND, 0x107, B_ANY, PIPE_QUEUED, {FTZ, IS(75, 3, 4, "BF16"), IS(84, 3, 4, ""), TO_INTEGER}, {RD(), B(H1)}},
    {OP_FRND, 0x113, B_ANY, PIPE_QUEUED, {IS(75, 3, 3, "F64"), IS(84, 3, 3, ""), TO_INTEGER}, {RD(W2), B(F64)}},
    {OP_I2FP, 0x045, B_ANY, PIPE_INT, {IS(75, 3, 2, "F32"), M(74, 1, "U32|S32"), IS(84, 2, 2, ""), M(78, 2, "|?|?|RZ")}, {RD(), B(INT)}},
    {OP_I2I,  0x038, B_ANY, PIPE_INT, {M(76, 2, "U8|S8|U16|S16"), NAMED("S32.SAT")}, {RD(), B(INT)}},
    {OP_I2IP, 0x039, B_ANY, PIPE_INT, {M(76, 3, "U8|S8|U16|S16|U2|S2|U4|S4"), NAMED("S32"), M(74, 2, "|SAT|SATRELU")},
        {RD(), A(INT), B(INT), C(INT, .suffix = M(72, 2, "|H1"))}},
    {OP_F2IP, 0x043, BC_ANY, PIPE_INT, {M(76, 1, "U8|S8"), NAMED("F32"), M(78, 2, "|?|?|TRUNC"), FLAG(74, "NTZ"), RELU},
        {RD(), A(.type = TYPE_F32), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}},
    {OP_F2FP, 0x03e, B_ANY, PIPE_INT, {SATFINITE, RELU, M(76, 1, "F16|BF16"), NAMED("F32.PACK_AB"), ROUND_TO, SPARE(64, 8, RZ)},
        {RD(), A(.type = TYPE_F32), B(.type = TYPE_F32)}},
    {OP_F2FP, 0x03e, BC_ANY, PIPE_INT, {SATFINITE, RELU, M(76, 1, "F16|BF16"), IS(78, 1, 1, "F32.MERGE_C"), ROUND_TO, SPARE(24, 8, RZ)},
        {RD(), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}},
    {OP_F2FP, 0x03e, B_ANY, PIPE_INT, {SATFINITE, RELU, IS(76, 1, 1, ""), IS(86, 2, 1, "TF32.F32"), IS(78, 1, 1, ""), IS(89, 2, 1, "PACK_B"), ROUND_TO,
        SPARE(24, 8, RZ), SPARE(64, 8, RZ)}, {RD(), B(.type = TYPE_F32)}},
    {OP_F2FP, 0x03e, B_ANY, PIPE_INT, {RELU, NAMED("F16"), M(73, 2, "?|?|E5M2|E4M3"), IS(89, 2, 1, "UNPACK_B"), SPARE(24, 8, RZ), SPARE(64, 8, RZ)},
        {RD(), B(BITS, .suffix = FLAG(88, "H1"))}},
    {OP_F2FP, 0x03e, BC_ANY, PIPE_INT, {SATFINITE, RELU, IS(86, 2, 2, ""), M(76, 1, "E5M2|E4M3"), IS(78, 1, 1, "F32"), IS(89, 2, 2, "PACK_AB_MERGE_C")},
        {RD(), A(.type = TYPE_F32), B(.type = TYPE_F32), C(BITS, .suffix = FLAG(72, "H1"))}},
    {OP_F2FP, 0x03e, BC_ANY, PIPE_INT, {SATFINITE, RELU, IS(86, 2, 2, ""), M(76, 1, "E5M2|E4M3"), IS(73, 2, 1, "F16"), IS(89, 2, 2, "UNPACK_B_MERGE_C"), SPARE(24, 8, RZ)},
        {RD(), B(BITS), C(BITS, .suffix = FLAG(72, "H1"))}},

    /* Integers */
    {OP_MOV,   0x002, B_ANY,  PIPE_INT, {IS(72, 4, 15, "")}, {RD(), B(BITS)}},
    {OP_SEL,   0x007, B_ANY,  PIPE_INT, NONE, {RD(), A(BITS), B(BITS), PS(87)}},
    {OP_IADD3, 0x010, B_ANY,  PIPE_INT, {SPARE(77, 4, 15), NO_CARRY}, {RD(), PD_OPT(81), PD_OPT(84), A(INT_NEG), B(INT_NEG), C(INT_NEG)}},
    {OP_IADD3, 0x010, B_ANY,  PIPE_INT, {CARRY}, {RD(), PD_OPT(81), PD_OPT(84), A(INT_NOT), B(INT_NOT), C(INT_NOT), PS(87), PS(77)}},
    {OP_VIADD, 0x036, B_ANY,  PIPE_IMAD, {FLAG(73, "16x2")}, {RD(), A(BITS), B(BITS_NEG)}},
    {OP_IMAD,  0x024, BC_ANY, PIPE_IMAD, {U32, SPARE(81, 3, PT), NO_CARRY}, {RD(), A(INT), B(INT), C(INT_NEG)}},
    {OP_IMAD,  0x024, BC_ANY, PIPE_IMAD, {U32, CARRY, SPARE(81, 3, PT)}, {RD(), A(INT), B(INT), C(INT_NOT), PS(87)}},
    {OP_IMAD,  0x025, BC_ANY & ~V_C_IMMEDIATE, PIPE_IMAD, {NAMED("WIDE"), U32, NO_CARRY}, {RD(W2), PD_OPT(81), A(INT), B(INT), C(INT_NEG, W2)}},
    {OP_IMAD,  0x025, BC_ANY & ~V_C_IMMEDIATE, PIPE_IMAD, {NAMED("WIDE"), U32, CARRY}, {RD(W2), PD_OPT(81), A(INT), B(INT), C(INT_NOT, W2), PS(87)}},
    {OP_IMAD,  0x027, BC_ANY & ~V_C_IMMEDIATE, PIPE_IMAD, {NAMED("HI"), U32, NO_CARRY}, {RD(), PD_OPT(81), A(INT), B(INT), C(INT_NEG, W2)}},
    {OP_IMAD,  0x027, BC_ANY & ~V_C_IMMEDIATE, PIPE_IMAD, {NAMED("HI"), U32, CARRY}, {RD(), PD_OPT(81), A(INT), B(INT), C(INT_NOT, W2), PS(87)}},
    {OP_IDP,   0x026, B_ANY & ~V_B_IMMEDIATE, PIPE_IMAD, {NAMED("4A"), M(73, 1, "U8|S8"), M(74, 1, "U8|S8")}, {RD(), A(BITS), B(BITS), C(BITS_NEG)}},
    {OP_IDP,   0x026, B_ANY & ~V_B_IMMEDIATE, PIPE_IMAD, {M(76, 2, "?|2A.LO|?|2A.HI"), M(73, 1, "U16|S16"), M(74, 1, "U8|S8")}, {RD(), A(BITS), B(BITS), C(BITS_NEG)}},
    {OP_LEA,   0x011, B_ANY,  PIPE_INT, {SPARE(64, 8, RZ), NO_CARRY}, {RD(), PD_OPT(81), A(BITS_NEG), B(BITS_NEG), I(75, 5, BITS)}},
    {OP_LEA,   0x011, B_ANY,  PIPE_INT, {CARRY, SPARE(64, 8, RZ)}, {RD(), PD_OPT(81), A(BITS_NOT), B(BITS_NOT), I(75, 5, BITS), PS(87)}},
    {OP_LEA,   0x011, B_ANY | V_C_IMMEDIATE, PIPE_INT, {HIGH, NO_CARRY}, {RD(), PD_OPT(81), A(BITS_NEG), B(BITS, .flags = NEGATES | NEGATES_AS_B), C(BITS), I(75, 5, BITS)}},
    {OP_LEA,   0x011, B_ANY | V_C_IMMEDIATE, PIPE_INT, {HIGH, CARRY}, {RD(), PD_OPT(81), A(BITS_NOT), B(BITS, .flags = NEGATES | NEGATES_AS_B | COMPLEMENT), C(BITS), I(75, 5, BITS), PS(87)}},
    {OP_LEA,   0x011, B_ANY,  PIPE_INT, {HIGH, SX32, SPARE(64, 8, RZ), NO_CARRY}, {RD(), PD_OPT(81), A(BITS_NEG), B(BITS_NEG), I(75, 5, BITS)}},
    {OP_LEA,   0x011, B_ANY,  PIPE_INT, {HIGH, CARRY, SX32, SPARE(64, 8, RZ)}, {RD(), PD_OPT(81), A(BITS_NOT), B(BITS_NOT), I(75, 5, BITS), PS(87)}},
    {OP_LOP3,  0x012, B_ANY,  PIPE_INT, {NAMED("LUT"), FLAG(80, "PAND")}, {PD_OPT(81), RD(), A(BITS), B(BITS), C(BITS), I(72, 8, BITS), PS(87)}},
    {OP_SHF,   0x019, BC_ANY, PIPE_INT, {SHIFT}, {RD(), A(BITS), B(BITS), C(BITS)}},
    {OP_PRMT,  0x016, BC_ANY, PIPE_INT, {M(72, 3, "|F4E|B4E|RC8|ECL|ECR|RC16")}, {RD(), A(BITS), B(BITS), C(BITS)}},
    {OP_IABS,  0x013, B_ANY,  PIPE_INT, NONE, {RD(), B(INT)}},
    {OP_SGXT,  0x01a, B_ANY,  PIPE_INT, {FLAG(75, "W"), U32}, {RD(), A(BITS), B(BITS)}},
    {OP_BMSK,  0x01b, B_ANY,  PIPE_INT, {FLAG(75, "W")}, {RD(), A(BITS), B(BITS)}},
    {OP_ISETP, 0x00c, B_ANY,  PIPE_INT, {I_COMPARE, U32, COMBINE, SPARE(68, 4, PT)}, {PD(81), PD(84), A(INT), B(INT), PS(87)}},
    {OP_ISETP, 0x00c, B_ANY,  PIPE_INT, {I_COMPARE, U32, COMBINE, IS(72, 1, 1, "EX")}, {PD(81), PD(84), A(INT), B(INT), PS(87), PS(68)}},
    {OP_IMNMX,     0x017, B_ANY,  PIPE_INT, {U32}, {RD(), A(INT), B(INT), PS(87)}},
    {OP_VIMNMX,    0x048, B_ANY,  PIPE_INT, {LANES, IS(81, 6, 63, "")}, {RD(), A(INT), B(INT), PS(87)}},
    {OP_VIMNMX,    0x048, B_ANY,  PIPE_INT, {LANES}, {RD(), PD(81), PD(84), A(INT), B(INT), PS(87)}},
    {OP_VIMNMX3,   0x00f, B_ANY,  PIPE_INT, {LANES}, {RD(), A(INT), B(INT), C(INT), PS(87)}},
    {OP_VIADDMNMX, 0x046, BC_ANY, PIPE_INT, {LANES}, {RD(), A(BITS), B(BITS_NEG), C(BITS), PS(87)}},
    {OP_VABSDIFF,  0x014, BC_ANY, PIPE_INT, {U32}, {RD(), PD_OPT(81), A(BITS), B(BITS), C(BITS)}},
    {OP_VABSDIFF4, 0x015, BC_ANY, PIPE_INT, {M(73, 1, "U8|"), FLAG(75, "ACC")}, {RD(), PD_OPT(81), A(BITS), B(BITS), C(BITS)}},
    {OP_FLO,   0x100, B_ANY,  PIPE_QUEUED, {U32, FLAG(74, "SH")}, {RD(), PD_OPT(81), B(BITS_NOT)}},
    {OP_BREV,  0x101, B_ANY,  PIPE_QUEUED, NONE, {RD(), B(BITS)}},
    {OP_POPC,  0x109, B_ANY,  PIPE_QUEUED, NONE, {RD(), B(BITS_NOT)}},

    /* Predicates, and exchange between lanes */
    {OP_P2R,   0x003, B_ANY, PIPE_CROSS, {BYTE}, {RD(), {.kind = OPERAND_PREDS}, A(BITS), B(BITS)}},
    {OP_R2P,   0x004, B_ANY, PIPE_CROSS, NONE, {{.kind = OPERAND_PREDS, .flags = WRITTEN}, A(BITS, .suffix = BYTE), B(BITS)}},
    {OP_PLOP3, 0x81c, 0, PIPE_INT, {NAMED("LUT")}, {PD(81), PD(84), PS(87), PS(77), PS(68), LUT, I(16, 8, BITS)}},
    {OP_PLOP3, 0x81c, 0, PIPE_INT, {NAMED("LUT"), IS(67, 1, 1, "")}, {PD(81), PD(84), PS(87), PS(77), UPS(68), LUT, I(16, 8, BITS)}},
    {OP_PLOP3, 0x21d, 0, PIPE_INT, {NAMED("LUT")}, {PD(81), PD(84), PS(87), SIGN(32, 2), PS(68), I(72, 8, BITS), I(16, 8, BITS)}},
    {OP_PLOP3, 0x21e, 0, PIPE_INT, {NAMED("LUT")}, {PD(81), PD(84), PS(87), SIGN(32, 2), SIGN(64, 4), I(72, 8, BITS), I(16, 8, BITS)}},
    {OP_PLOP3, 0x21f, 0, PIPE_INT, {NAMED("LUT")}, {PD(81), PD(84), SIGN(24, 1), SIGN(32, 2), SIGN(64, 4), I(72, 8, BITS), I(16, 8, BITS)}},
    {OP_VOTE,  0x806, 0, PIPE_CROSS, {VOTE}, {R(16, .flags = WRITTEN | OPTIONAL, .usual = RZ), PD(81), PS(87)}},
    {OP_VOTEU, 0x886, 0, PIPE_CROSS, {VOTE}, {UR(16, .flags = WRITTEN | OPTIONAL, .usual = URZ), UPD(81), PS(87)}},
    {OP_R2UR,  0x2ca, 0, PIPE_CROSS, NONE, {PD_OPT(81), URD(), R(24, .reuse = 1)}},
    {OP_R2UR,  0x2ca, 0, PIPE_CROSS, {IS(84, 1, 1, "OR")}, {PD(81), URD(), R(24, .reuse = 1)}},
    {OP_ELECT, 0x82f, 0, PIPE_CROSS, {FLAG(85, "IGNOREKILL")}, {PD(81), URD(), PS(87)}},
    {OP_REDUX, 0x3c4, 0, PIPE_QUEUED, {M(78, 3, "|OR|XOR|SUM|MIN|MAX"), FLAG(73, "S32")}, {URD(), R(24, BITS)}},
    {OP_MATCH, 0x3a1, 0, PIPE_QUEUED, {IS(79, 1, 1, "ANY"), FLAG(73, "U64"), SPARE(81, 3, PT)}, {RD(), R(24, WIDTH(match_width))}},
    {OP_MATCH, 0x3a1, 0, PIPE_QUEUED, {NAMED("ALL"), FLAG(73, "U64")}, {PD(81), RD(), R(24, WIDTH(match_width))}},
    SHFL(0x389, R(32, BITS), R(64, BITS)),
    SHFL(0x589, R(32, BITS), I(40, 13, BITS)),
    SHFL(0x989, I(53, 5, BITS), R(64, BITS)),
    SHFL(0xf89, I(53, 5, BITS), I(40, 13, BITS)),
    {OP_S2R,   0x919, 0, PIPE_QUEUED, NONE, {RD(), SPECIAL}},
    {OP_S2UR,  0x9c3, 0, PIPE_QUEUED, NONE, {URD(), SPECIAL}, U},
    {OP_CS2R,  0x805, 0, PIPE_CROSS, {M(80, 1, "32|")}, {RD(WIDTH(clock_width)), SPECIAL}},

    /* The uniform datapath */
    {OP_UMOV,   0x882,  0, PIPE_UNIFORM_MOVE, NONE, {URD(), I(32, 32, BITS)}, U},
    {OP_UMOV,   0x1c82, 0, PIPE_UNIFORM_MOVE, NONE, {URD(), UR(32, BITS)}, U},
    {OP_ULDC,   0xab9,  0, PIPE_UNIFORM_MOVE, {SIZE}, {URD(DATA), CONSTANT()}, U},
    {OP_ULDC,   0x1abb, 0, PIPE_UNIFORM_MOVE, {SIZE}, {URD(DATA), CONSTANT(PLUS_UR(24))}, U},
    {OP_USEL,   0x087, B_IMM,  PIPE_UNIFORM, NONE, {URD(), A(BITS), B(BITS), UPS(87)}, U},
    {OP_UIADD3, 0x090, B_IMM,  PIPE_UNIFORM, {SPARE(77, 4, 15), NO_CARRY}, {URD(), UPD_OPT(81), UPD_OPT(84), A(INT_NEG), B(INT_NEG), C(INT_NEG)}, U},
    {OP_UIADD3, 0x090, B_IMM,  PIPE_UNIFORM, {CARRY}, {URD(), UPD_OPT(81), UPD_OPT(84), A(INT_NOT), B(INT_NOT), C(INT_NOT), UPS(87), UPS(77)}, U},
    {OP_UIADD3, 0x097, B_IMM,  PIPE_UNIFORM, {NAMED("64"), SPARE(77, 4, 15), NO_CARRY},
        {URD(W2), UPD_OPT(81), UPD_OPT(84), A(INT_NEG, W2), B(INT_NEG, W2), C(INT_NEG, W2)}, U},
    {OP_UIMAD,  0x0a4, BC_IMM, PIPE_UNIFORM, {U32, SPARE(81, 3, PT), NO_CARRY}, {URD(), A(INT), B(INT), C(INT_NEG)}, U},
    {OP_UIMAD,  0x0a4, BC_IMM, PIPE_UNIFORM, {U32, CARRY, SPARE(81, 3, PT)}, {URD(), A(INT), B(INT), C(INT_NOT), UPS(87)}, U},
    {OP_UIMAD,  0x0a5, B_IMM,  PIPE_UNIFORM, {NAMED("WIDE"), U32, NO_CARRY}, {URD(W2), UPD_OPT(81), A(INT), B(INT), C(INT_NEG, W2)}, U},
    {OP_UIMAD,  0x0a5, B_IMM,  PIPE_UNIFORM, {NAMED("WIDE"), U32, CARRY}, {URD(W2), UPD_OPT(81), A(INT), B(INT), C(INT_NOT, W2), UPS(87)}, U},
    {OP_ULEA,   0x091, B_IMM,  PIPE_UNIFORM, {SPARE(64, 6, 63), NO_CARRY}, {URD(), UPD_OPT(81), A(BITS_NEG), B(BITS_NEG), I(75, 5, BITS)}, U},
    {OP_ULEA,   0x091, B_IMM,  PIPE_UNIFORM, {CARRY, SPARE(64, 6, 63)}, {URD(), UPD_OPT(81), A(BITS_NOT), B(BITS_NOT), I(75, 5, BITS), UPS(87)}, U},
    {OP_ULEA,   0x091, BC_IMM, PIPE_UNIFORM, {HIGH, NO_CARRY}, {URD(), UPD_OPT(81), A(BITS_NEG), B(BITS, .flags = NEGATES | NEGATES_AS_B), C(BITS), I(75, 5, BITS)}, U},
    {OP_ULEA,   0x091, BC_IMM, PIPE_UNIFORM, {HIGH, CARRY}, {URD(), UPD_OPT(81), A(BITS_NOT), B(BITS, .flags = NEGATES | NEGATES_AS_B | COMPLEMENT), C(BITS), I(75, 5, BITS), UPS(87)}, U},
    {OP_ULEA,   0x091, B_IMM,  PIPE_UNIFORM, {HIGH, SX32, SPARE(64, 6, 63), NO_CARRY}, {URD(), UPD_OPT(81), A(BITS_NEG), B(BITS_NEG), I(75, 5, BITS)}, U},
    {OP_ULEA,   0x091, B_IMM,  PIPE_UNIFORM, {HIGH, CARRY, SX32, SPARE(64, 6, 63)}, {URD(), UPD_OPT(81), A(BITS_NOT), B(BITS_NOT), I(75, 5, BITS), UPS(87)}, U},
    {OP_ULOP3,  0x092, B_IMM,  PIPE_UNIFORM, {NAMED("LUT"), FLAG(80, "PAND")}, {UPD_OPT(81), URD(), A(BITS), B(BITS), C(BITS), I(72, 8, BITS), UPS(87)}, U},
    {OP_USHF,   0x099, BC_IMM, PIPE_UNIFORM, {SHIFT}, {URD(), A(BITS), B(BITS), C(BITS)}, U},
    {OP_UPRMT,  0x096, B_IMM,  PIPE_UNIFORM, NONE, {URD(), A(BITS), B(BITS), C(BITS)}, U},
    {OP_USGXT,  0x09a, B_IMM,  PIPE_UNIFORM, {FLAG(75, "W"), U32}, {URD(), A(BITS), B(BITS)}, U},
    {OP_UBMSK,  0x09b, B_IMM,  PIPE_UNIFORM, {FLAG(75, "W")}, {URD(), A(BITS), B(BITS)}, U},
    {OP_UFLO,   0x0bd, B_IMM,  PIPE_UNIFORM, {U32, FLAG(74, "SH")}, {URD(), UPD_OPT(81), B(BITS_NOT)}, U},
    {OP_UBREV,  0x0be, B_IMM,  PIPE_UNIFORM, NONE, {URD(), B(BITS)}, U},
    {OP_UPOPC,  0x0bf, B_IMM,  PIPE_UNIFORM, NONE, {URD(), B(BITS_NOT)}, U},
    {OP_UISETP, 0x08c, B_IMM,  PIPE_UNIFORM, {I_COMPARE, U32, COMBINE, SPARE(68, 4, PT)}, {UPD(81), UPD(84), A(INT), B(INT), UPS(87)}, U},
    {OP_UISETP, 0x08c, B_IMM,  PIPE_UNIFORM, {I_COMPARE, U32, COMBINE, IS(72, 1, 1, "EX")}, {UPD(81), UPD(84), A(INT), B(INT), UPS(87), UPS(68)}, U},
    {OP_UP2UR,  0x083, V_B_IMMEDIATE, PIPE_UNIFORM, {BYTE}, {URD(), {.kind = OPERAND_UPREDS}, A(BITS), B(BITS)}, U},
    {OP_UR2UP,  0x084, V_B_IMMEDIATE, PIPE_UNIFORM, NONE, {{.kind = OPERAND_UPREDS, .flags = WRITTEN}, A(BITS, .suffix = BYTE), B(BITS)}, U},
    {OP_UPLOP3, 0x89c, 0, PIPE_UNIFORM, {NAMED("LUT")}, {UPD(81), UPD(84), UPS(87), UPS(77), UPS(68), LUT, I(16, 8, BITS)}, U},

    /* Loads and stores */
    {OP_LDC,  0xb82,  0, PIPE_QUEUED, {SIZE, M(78, 2, "|IL|IS|ISL")}, {RD(DATA), CONSTANT(.field = {24, 8, 0, 0})}},
    {OP_LDG,  0x381,  0, PIPE_QUEUED, {LOAD}, {PD_OPT(81), RD(DATA), POINTER, LOAD_IF}},
    {OP_LDG,  0x1981, 0, PIPE_QUEUED, {LOAD}, {PD_OPT(81), RD(DATA), LOAD_AT, LOAD_IF}},
    {OP_STG,  0x386,  0, PIPE_QUEUED, {STORE}, {POINTER, R(32, DATA)}},
    {OP_STG,  0x1986, 0, PIPE_QUEUED, {STORE}, {STORE_AT, R(32, DATA)}},
    {OP_LD,   0x980,  0, PIPE_QUEUED, {LOAD}, {RD(DATA), FAR_POINTER, LOAD_IF}},
    {OP_LD,   0x1980, 0, PIPE_QUEUED, {LOAD}, {RD(DATA), LOAD_AT, LOAD_IF}},
    {OP_ST,   0x385,  0, PIPE_QUEUED, {STORE}, {FAR_POINTER, R(64, DATA)}},
    {OP_ST,   0x1985, 0, PIPE_QUEUED, {STORE}, {STORE_AT, R(32, DATA)}},
    {OP_LDL,  0x983,  0, PIPE_QUEUED, {EVICT, SIZE}, {RD(DATA), AT(OFFSET)}},
    {OP_LDL,  0x1983, 0, PIPE_QUEUED, {EVICT, SIZE}, {RD(DATA), AT(OFFSET, GLOBAL_UR(32, 76, 0))}},
    {OP_STL,  0x387,  0, PIPE_QUEUED, {EVICT, SIZE}, {AT(OFFSET), R(32, DATA)}},
    {OP_STL,  0x1987, 0, PIPE_QUEUED, {EVICT, SIZE}, {AT(OFFSET, GLOBAL_UR(64, 76, 0)), R(32, DATA)}},
    {OP_LDS,  0x984,  0, PIPE_QUEUED, {SIZE}, {RD(DATA), SHARED}},
    {OP_LDS,  0x1984, 0, PIPE_QUEUED, {SIZE}, {RD(DATA), SHARED_UR(32)}},
    {OP_STS,  0x388,  0, PIPE_QUEUED, {SIZE}, {SHARED, R(32, DATA)}},
    {OP_STS,  0x1988, 0, PIPE_QUEUED, {SIZE}, {SHARED_UR(64), R(32, DATA)}},
    {OP_LDSM, 0x83b,  0, PIPE_QUEUED, {MATRICES}, {RD(WIDTH(matrices_width)), AT(OFFSET)}},
    {OP_LDSM, 0x183b, 0, PIPE_QUEUED, {MATRICES}, {RD(WIDTH(matrices_width)), AT(OFFSET, PLUS_UR(32))}},
    {OP_STSM, 0x844,  0, PIPE_QUEUED, {MATRICES}, {AT(OFFSET), R(32, WIDTH(matrices_width))}},
    {OP_STSM, 0x1844, 0, PIPE_QUEUED, {MATRICES}, {AT(OFFSET, PLUS_UR(64)), R(32, WIDTH(matrices_width))}},
    {OP_STAS, 0x1dbd, 0, PIPE_QUEUED, {SIZE}, {REMOTE(90), R(32, DATA)}},
    {OP_QSPC, 0x3aa,  0, PIPE_QUEUED, {EXTENDED, M(73, 2, "G|L|S|D")}, {PD(81), RD(), POINTER}},
    {OP_QSPC, 0x19aa, 0, PIPE_QUEUED, {EXTENDED, M(73, 2, "G|L|S|D")}, {PD(81), RD(), AT(OFFSET, GLOBAL_UR(32, 0, 90))}},
    {OP_TEX,  0x1f60, 0, PIPE_QUEUED, {TEXEL, M(87, 3, "|LZ|LB|LL|LC|LB.LC|LC.FDV"), FLAG(76, "AOFFI"), FLAG(78, "DC"), FLAG(77, "NDV"), EVICT, FLAG(90, "NODEP")},
        {TEXTURE(OPTIONAL)}, .flags = INEXACT},
    {OP_TLD,  0x1f66, 0, PIPE_QUEUED, {TEXEL, M(87, 3, "?|LZ|?|LL"), FLAG(76, "AOFFI"), FLAG(78, "MS"), EVICT, FLAG(77, "CL"), FLAG(90, "NODEP")},
        {TEXTURE(OPTIONAL)}, .flags = INEXACT},
    {OP_TLD4, 0x1f63, 0, PIPE_QUEUED, {TEXEL, M(87, 2, "R|G|B|A"), M(76, 2, "|AOFFI|PTP"), FLAG(78, "DC"), EVICT, FLAG(90, "NODEP")},
        {TEXTURE(OPTIONAL)}, .flags = INEXACT},
    {OP_SULD, 0x1f99, 0, PIPE_QUEUED, {SURFACE}, {PD_OPT(81), RD(DATA), AT(.width = 4), UR(40, W2), I(46, 8, BITS)}, .flags = INEXACT},
    {OP_SUST, 0x1f9d, 0, PIPE_QUEUED, {SURFACE}, {AT(.width = 4), R(32, DATA), UR(40, W2), I(46, 8, BITS)}, .flags = INEXACT},

    /* Atomics */
    {OP_ATOM,  0x38a,  0, PIPE_QUEUED, {INT_ATOMIC}, {PD(81), RD(INTS), POINTER, R(32, INTS)}},
    {OP_ATOM,  0x198a, 0, PIPE_QUEUED, {INT_ATOMIC}, {PD(81), RD(INTS), ATOMIC_AT, R(32, INTS)}},
    {OP_ATOM,  0x3a2,  0, PIPE_QUEUED, {FLOAT_ATOMIC}, {PD(81), RD(FLOATS), POINTER, R(32, FLOATS)}},
    {OP_ATOM,  0x19a2, 0, PIPE_QUEUED, {FLOAT_ATOMIC}, {PD(81), RD(FLOATS), ATOMIC_AT, R(32, FLOATS)}},
    {OP_ATOM,  0x38b,  0, PIPE_QUEUED, {EXTENDED, SWAP, EVICT, INT_SIZE, WRITE_ORDER}, {PD(81), RD(INTS), POINTER, R(32, INTS), R(64, INTS)}},
    {OP_ATOMG, 0x3a8,  0, PIPE_QUEUED, {INT_ATOMIC}, {PD(81), RD(INTS), POINTER, R(32, INTS)}},
    {OP_ATOMG, 0x19a8, 0, PIPE_QUEUED, {INT_ATOMIC}, {PD(81), RD(INTS), ATOMIC_AT, R(32, INTS)}},
    {OP_ATOMG, 0x3a3,  0, PIPE_QUEUED, {FLOAT_ATOMIC}, {PD(81), RD(FLOATS), POINTER, R(32, FLOATS)}},
    {OP_ATOMG, 0x19a3, 0, PIPE_QUEUED, {FLOAT_ATOMIC}, {PD(81), RD(FLOATS), ATOMIC_AT, R(32, FLOATS)}},
    {OP_ATOMG, 0x3a9,  0, PIPE_QUEUED, {EXTENDED, NAMED("CAS"), EVICT, INT_SIZE, WRITE_ORDER}, {PD(81), RD(INTS), POINTER, R(32, INTS), R(64, INTS)}},
    {OP_ATOMS, 0x38c,  0, PIPE_QUEUED, {M(87, 4, INT_OPS "|EXCH"), INT_SIZE}, {RD(INTS), SHARED, R(32, INTS)}},
    {OP_ATOMS, 0x198c, 0, PIPE_QUEUED, {M(87, 4, INT_OPS "|EXCH"), INT_SIZE}, {RD(INTS), SHARED_UR(64), R(32, INTS)}},
    {OP_ATOMS, 0x38d,  0, PIPE_QUEUED, {SWAP, INT_SIZE}, {RD(INTS), SHARED, R(32, INTS), R(64, INTS)}},
    {OP_ATOMS, 0x1f8c, 0, PIPE_QUEUED, {IS(87, 4, 11, "POPC.INC.32")}, {RD(), SHARED_UR(64)}},
    {OP_REDG,  0x98e,  0, PIPE_QUEUED, {INT_REDUCE}, {POINTER, R(32, INTS)}},
    {OP_REDG,  0x198e, 0, PIPE_QUEUED, {INT_REDUCE}, {REDUCE_AT, R(32, INTS)}},
    {OP_REDG,  0x9a6,  0, PIPE_QUEUED, {FLOAT_ATOMIC}, {POINTER, R(32, FLOATS)}},
    {OP_REDG,  0x19a6, 0, PIPE_QUEUED, {FLOAT_ATOMIC}, {REDUCE_AT, R(32, FLOATS)}},
    {OP_REDAS, 0x1dbe, 0, PIPE_QUEUED, {M(87, 3, INT_OPS), INT_SIZE}, {REMOTE(72), R(32, INTS)}},
    {OP_LDGMC, 0x19a4, 0, PIPE_QUEUED, {EXTENDED, M(87, 3, INT_OPS), M(73, 3, "32|S32|64|S64"), WRITE_ORDER}, {RD(INTS), ATOMIC_AT}},
    {OP_LDGMC, 0x19a5, 0, PIPE_QUEUED, {EXTENDED, M(88, 2, "ADD|MIN|MAX|F32ADD"), FLOAT_SIZE, WRITE_ORDER}, {RD(FLOATS), ATOMIC_AT}},

    /* Asynchronous copies and memory barriers */
    {OP_LDGSTS, 0x1dae, 0, PIPE_QUEUED, {ASYNC_COPY}, {COPY_TO(PLUS_UR(64)), COPY_FROM(.wide_bit = 70), PS_OPT}},
    {OP_LDGSTS, 0x1dae, 0, PIPE_QUEUED, {ASYNC_COPY}, {COPY_TO(PLUS_UR(64)), COPY_FROM(GLOBAL_UR(64, 76, 70), .flags = NEXT_UREG), PS_OPT}},
    {OP_LDGSTS, 0x1fae, 0, PIPE_QUEUED, {ASYNC_COPY}, {COPY_TO(), COPY_FROM(GLOBAL_UR(64, 76, 70), .flags = OPTIONAL), PS_OPT}},
    {OP_LDGDEPBAR, 0x9af, 0, PIPE_QUEUED, NONE, NOTHING},
    {OP_ARRIVES, 0x19b0, 0, PIPE_QUEUED, {IS(72, 4, 10, "LDGSTSBAR.64"), M(70, 2, "|ARVCNT|TRANSCNT")}, {MBARRIER}},
    {OP_SYNCS, 0x15a7, 0, PIPE_QUEUED, {IS(70, 2, 1, "PHASECHK.TRANS64"), FLAG(72, "TRYWAIT")}, {PD(81), MBARRIER, R(32, BITS)}},
    {OP_SYNCS, 0x19a7, 0, PIPE_QUEUED, {NAMED("ARRIVE.TRANS64"), M(73, 2, "|TMASK|RED"), FLAG(75, "OPTOUT"), M(84, 3, "|A1T0|A0T1|A0TR|A0TX|ART0")},
        {RD(W2), MBARRIER, R(32, BITS)}},
    {OP_SYNCS, 0x15b2, 0, PIPE_QUEUED, {IS(72, 2, 1, "EXCH.64")}, {URD(W2), AT_UR(24, OFFSET), UR(32, W2)}, U},
    {OP_SYNCS, 0x19b2, 0, PIPE_QUEUED, {NAMED("LD.64")}, {URD(W2), AT_UR(24, OFFSET)}, U},
    {OP_SYNCS, 0x15b1, 0, PIPE_QUEUED, {NAMED("LD.64"), FLAG(74, "WATCH")}, {RD(W2), MBARRIER}},
    {OP_SYNCS, 0x19b1, 0, PIPE_QUEUED, {NAMED("CCTL"), M(72, 1, "IV|WB")}, {MBARRIER}},
    {OP_SYNCS, 0x9b1,  0, PIPE_QUEUED, {NAMED("CCTL"), M(72, 1, "IVALL|WBALL")}, NOTHING},
    HINTED(OP_UTMALDG,  0x15b4, (DIMENSIONS), TILE),
    HINTED(OP_UTMALDG,  0x13b4, (DIMENSIONS, IM2COL, FLAG(75, "MULTICAST")), TILE, UR(64, BITS)),
    HINTED(OP_UTMASTG,  0x13b5, (DIMENSIONS, IM2COL), TILE),
    HINTED(OP_UTMAREDG, 0x13b6, (DIMENSIONS, IM2COL, M(87, 3, INT_OPS)), TILE),
    HINTED(OP_UTMAPF,   0x15b8, (NAMED("L2"), DIMENSIONS), TILE),
    HINTED(OP_UTMAPF,   0x13b8, (NAMED("L2"), DIMENSIONS, IM2COL), TILE, UR(64, BITS)),
    HINTED(OP_UBLKCP,   0x13ba, (SPACES, FLAG(75, "MULTICAST"), BULK_ORDER), BULK),
    HINTED(OP_UBLKRED,  0x13bb, (SPACES, M(87, 3, INT_OPS), M(81, 4, "|S32|U64|S64|F16.RN|F32.RN|F32.FTZ.RN|F64.RN|BF16.RN"), BULK_ORDER), BULK),
    HINTED(OP_UBLKPF,   0x13bc, (NAMED("L2")), AT_UR(24, .ureg_width = 2), UR(64, BITS)),
    {OP_UTMACMDFLUSH, 0x9b7, 0, PIPE_QUEUED, NONE, NOTHING, U},
    {OP_UTMACCTL, 0x9b9,  0, PIPE_QUEUED, {NAMED("IVALL")}, NOTHING, U},
    {OP_UTMACCTL, 0x19b9, 0, PIPE_QUEUED, {M(82, 1, "IV|PF")}, {AT_UR(24, .ureg_width = 2)}, U},
    {OP_MEMBAR, 0x992, 0, PIPE_QUEUED, {M(79, 2, "SC|ALL||MMIO"), M(76, 3, "CTA|SM|GPU|SYS|?|VC|CTA.PARTIAL")}, NOTHING},
    {OP_FENCE,  0x3c6, 0, PIPE_QUEUED, {NAMED("VIEW.ASYNC"), M(72, 1, "S|G")}, NOTHING},
    {OP_ERRBAR, 0x9ab, 0, PIPE_QUEUED, NONE, NOTHING},
    {OP_CGAERRBAR, 0x5ab, 0, PIPE_QUEUED, NONE, NOTHING},
    {OP_CCTL, 0x98f,  0, PIPE_QUEUED, {M(78, 2, "|U|C|I"), M(87, 4, "?|?|?|?|IVALL|?|IVALLP|WBALL|WBALLP"), IS(24, 8, RZ, "")}, NOTHING},
    {OP_CCTL, 0x98f,  0, PIPE_QUEUED, {EXTENDED, M(78, 2, "|U|C|I"), M(87, 4, "PF1|PF2|WB|IV|?|RS|?|?|?|PML2|DML2|RML2")}, {FAR_POINTER}},

    /* Matrices */
    {OP_HMMA, 0x23c, 0, PIPE_MATRIX, {SHAPE(0, "1688"), HMMA_TO, HALF_FROM}, {HMMA(2, 1)}},
    {OP_HMMA, 0x23c, 0, PIPE_MATRIX, {SHAPE(1, "16816"), HMMA_TO, HALF_FROM}, {HMMA(4, 2)}},
    {OP_HMMA, 0x23c, 0, PIPE_MATRIX, {SHAPE(0, "1688"), HMMA_TO, TF32}, {HMMA(4, 2)}},
    {OP_HMMA, 0x23c, 0, PIPE_MATRIX, {SHAPE(2, "1684"), HMMA_TO, TF32}, {HMMA(2, 1)}},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(0, "8816"), IMMA_TYPES, IS(74, 1, 1, "")}, {IMMA(2, 1, 1)}},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(4, "16816"), IMMA_TYPES, IS(74, 1, 1, "")}, {IMMA(4, 2, 1)}},
    {OP_IMMA, 0x237, 0, PIPE_MATRIX, {IMMA_SHAPE(5, "16832"), IMMA_TYPES, IS(74, 1, 1, "")}, {IMMA(4, 4, 2)}},
    {OP_BMMA, 0x23d, 0, PIPE_MATRIX, {M(75, 2, "88128|168128|168256"), IS(77, 2, 2, "AND"), IS(80, 1, 1, "POPC"), IS(74, 1, 1, "")},
        {RD(WIDTH(bmma_accumulator)), MMA_A(WIDTH(bmma_a), ROW_MAJOR), MMA_B(WIDTH(bmma_b), COL_MAJOR), R(64, WIDTH(bmma_accumulator)), MMA_IF}},
    {OP_DMMA, 0x23f, 0, PIPE_QUEUED, {M(76, 2, "8x8x4|16x8x4|16x8x8|16x8x16"), ROUND},
        {RD(WIDTH(dmma_accumulator)), MMA_A(WIDTH(dmma_a), .negate_bit = 72, .absolute_bit = 73), MMA_B(WIDTH(dmma_b), .negate_bit = 63, .absolute_bit = 62),
         R(64, WIDTH(dmma_accumulator), .negate_bit = 75, .absolute_bit = 74), MMA_IF}},
    {OP_MOVM, 0x23a, 0, PIPE_QUEUED, {NAMED("16.MT88")}, {RD(), R(24, BITS)}},
    {OP_HGMMA, 0x19f0, 0, PIPE_QUEUED, {HGMMA}, {GMMA_SHARED(gmma_accumulator)}},
    {OP_HGMMA, 0x1df0, 0, PIPE_QUEUED, {HGMMA}, {GMMA_REGS(gmma_accumulator)}},
    {OP_QGMMA, 0x19f3, 0, PIPE_QUEUED, {QGMMA}, {GMMA_SHARED(gmma_accumulator)}},
    {OP_QGMMA, 0x1df3, 0, PIPE_QUEUED, {QGMMA}, {GMMA_REGS(gmma_accumulator)}},
    {OP_IGMMA, 0x19f1, 0, PIPE_QUEUED, {IGMMA}, {GMMA_SHARED(igmma_accumulator)}},
    {OP_IGMMA, 0x1df1, 0, PIPE_QUEUED, {IGMMA}, {GMMA_REGS(igmma_accumulator)}},
    {OP_WARPGROUP, 0x9c5, 0, PIPE_QUEUED, {M(79, 1, "ARRIVE|WAIT")}, NOTHING, .flow = FLOW_MEET},
    {OP_WARPGROUP, 0x9c5, 0, PIPE_QUEUED, {IS(79, 2, 2, "DEPBAR"), IS(47, 1, 1, "LE")}, {CHOICE(84, 3, "gsb0"), I(72, 3, BITS)}, .flow = FLOW_MEET},

    /* Control */
    {OP_BRA,  0x947,  0, PIPE_BRANCH, {M(85, 2, "|INC|DEC"), M2(32, 2, 84, 1, "|U|DIV|CONV|?|U.ANY")}, {PS_OPT, TARGET}, .flow = FLOW_BRANCH},
    {OP_BRA,  0x1547, 0, PIPE_BRANCH, {IS(32, 2, 1, "U"), FLAG(84, "ANY")}, {PS_OPT, UPS(24), TARGET}, .flow = FLOW_BRANCH},
    {OP_BRA,  0x1947, 0, PIPE_BRANCH, {M(32, 2, "?|?|DIV|CONV")}, {PS_OPT, UR(24, .negate_bit = 30, .flags = COMPLEMENT), TARGET}, .flow = FLOW_BRANCH},
    {OP_BRX,  0x949,  0, PIPE_BRANCH, NONE, {PS_OPT, R(24, W2), BASE(RELATIVE)}, .flow = FLOW_INDIRECT_BRANCH},
    {OP_CALL, 0x944,  0, PIPE_BRANCH, {NAMED("REL"), NOINC}, {PS_OPT, TARGET}, .flow = FLOW_CALL},
    {OP_CALL, 0x344,  0, PIPE_BRANCH, {NAMED("REL"), NOINC}, {PS_OPT, R(24, W2), BASE(0)}, .flow = FLOW_INDIRECT_CALL},
    {OP_CALL, 0x343,  0, PIPE_BRANCH, {NAMED("ABS"), NOINC}, {PS_OPT, R(24, W2)}, .flow = FLOW_FAR_CALL},
    {OP_CALL, 0x943,  0, PIPE_BRANCH, {NAMED("ABS"), NOINC}, {PS_OPT, I(0, 0, BITS)}, .flow = FLOW_FAR_CALL},
    {OP_RET,  0x950,  0, PIPE_BRANCH, {NAMED("REL"), NODEC}, {PS_OPT, R(24, W2), BASE(0)}, .flow = FLOW_RETURN},
    {OP_RET,  0x950,  0, PIPE_BRANCH, {IS(85, 1, 1, "ABS"), NODEC}, {PS_OPT, R(24, W2), I(0, 0, .flags = JOINED)}, .flow = FLOW_FAR_RETURN},
    {OP_EXIT, 0x94d,  0, PIPE_BRANCH, {M(84, 2, "|KEEPREFCOUNT|PREEMPTED"), FLAG(86, "NO_ATEXIT")}, {PS_OPT}, .flow = FLOW_EXIT},
    {OP_LEPC, 0x94e,  0, PIPE_CROSS, NONE, {RD(W2), {.kind = OPERAND_TARGET, .field = {24, 58, 0, 0}, .flags = IN_BYTES}}},
    {OP_BSSY, 0x945,  0, PIPE_BRANCH, NONE, {PS_OPT, BARRIER(16), {.kind = OPERAND_TARGET, .field = {34, 30, 0, 0}}}},
    {OP_BSYNC, 0x941, 0, PIPE_BRANCH, NONE, {PS_OPT, BARRIER(16)}, .flow = FLOW_MEET},
    {OP_BREAK, 0x942, 0, PIPE_BRANCH, NONE, {PS_OPT, BARRIER(16)}, .flow = FLOW_MEET},
    {OP_BMOV, 0x355,  0, PIPE_QUEUED, {NAMED("32"), FLAG(84, "CLEAR")}, {RD(), BARRIER(24)}},
    {OP_BMOV, 0x356,  0, PIPE_QUEUED, {NAMED("32")}, {BARRIER(24), R(32, BITS)}},
    {OP_WARPSYNC, 0x348, 0, PIPE_BRANCH, {FLAG(85, "EXCLUSIVE")}, {PS_OPT, R(24, BITS)}, .flow = FLOW_MEET},
    {OP_WARPSYNC, 0x948, 0, PIPE_BRANCH, {NAMED("ALL")}, {PS_OPT}, .flow = FLOW_MEET},
    {OP_WARPSYNC, 0x348, 0, PIPE_BRANCH, {IS(86, 1, 1, "COLLECTIVE")}, {PS_OPT, R(24, BITS), TARGET}, .flow = FLOW_BRANCH},
    {OP_WARPSYNC, 0x948, 0, PIPE_BRANCH, {IS(86, 1, 1, "COLLECTIVE.ALL")}, {PS_OPT, TARGET}, .flow = FLOW_BRANCH},
    {OP_ENDCOLLECTIVE, 0x91b, 0, PIPE_BRANCH, NONE, {PS_OPT}, .flow = FLOW_MEET},
    {OP_YIELD, 0x946, 0, PIPE_BRANCH, NONE, {PS_OPT}, .flow = FLOW_MEET},
    {OP_NANOSLEEP, 0x15d, B_ANY, PIPE_BRANCH, {FLAG(86, "RAND"), FLAG(85, "WARP"), FLAG(84, "SYNCS")}, {PS_OPT, B(BITS)}, .flow = FLOW_MEET},
    {OP_BPT,  0x95c,  0, PIPE_BRANCH, {M(84, 3, "?|?|?|TRAP|INT")}, {I(34, 3, .flags = OPTIONAL)}, .flow = FLOW_MEET},
    {OP_NOP,  0x918,  0, PIPE_INT, NONE, NOTHING},
    {OP_PMTRIG, 0x801, 0, PIPE_CROSS, NONE, {PS_OPT, I(32, 16, BITS)}},
    {OP_DEPBAR, 0x91a, 0, PIPE_CROSS, {IS(47, 1, 1, "LE")}, {CHOICE(44, 3, "SB0|SB1|SB2|SB3|SB4|SB5"), I(38, 6, BITS), I(32, 6, .type = TYPE_SET, .flags = OPTIONAL)}},
    {OP_DEPBAR, 0x91a, 0, PIPE_CROSS, NONE, {I(32, 6, .type = TYPE_SET, .flags = OPTIONAL)}},
    BAR(0xb1d, I(54, 4, BITS), I(42, 12, .flags = OPTIONAL)),
    BAR(0x91d, I(54, 4, BITS), R(32, BITS)),
    BAR(0x51d, R(32, BITS), I(42, 12, .flags = OPTIONAL)),
    BAR(0x31d, R(32, BITS), R(32, BITS)),
    {OP_B2R, 0x31c, 0, PIPE_QUEUED, {IS(78, 2, 1, "RESULT")}, {RD(), PD_OPT(81)}},
    {OP_UCGABAR_ARV,  0x19c7, 0, PIPE_QUEUED, NONE, NOTHING, .flow = FLOW_MEET, U},
    {OP_UCGABAR_WAIT, 0x1dc7, 0, PIPE_QUEUED, NONE, NOTHING, .flow = FLOW_MEET, U},
    {OP_PREEXIT, 0x82d, 0, PIPE_BRANCH, NONE, NOTHING, .flow = FLOW_MEET},
    {OP_ACQBULK, 0x82e, 0, PIPE_BRANCH, NONE, NOTHING, .flow = FLOW_MEET},
    {OP_USETMAXREG, 0x19c8, 0, PIPE_QUEUED, {IS(72, 3, 5, "DEALLOC.CTAPOOL"), SPARE(81, 3, PT)}, {I(32, 10, BITS)}, .flow = FLOW_MEET, U},
    {OP_USETMAXREG, 0x19c8, 0, PIPE_QUEUED, {IS(72, 3, 6, "TRY_ALLOC.CTAPOOL")}, {UPD(81), I(32, 10, BITS)}, .flow = FLOW_MEET, U},
    {OP_USETSHMSZ, 0x19c9, 0, PIPE_QUEUED, NONE, {I(32, 20, BITS)}, U},
    {OP_USETSHMSZ, 0x19c9, 0, PIPE_QUEUED, {IS(72, 1, 1, "FLUSH")}, NOTHING, U},
    {OP_USETSHMSZ, 0x13c9, 0, PIPE_QUEUED, NONE, {UR(32, BITS)}, U},
};

static const char *const special_names[256] = {
    [0x00] = "SR_LANEID", [0x02] = "SR_VIRTCFG", [0x03] = "SR_VIRTID", [0x20] = "SR_TID",
    [0x21] = "SR_TID.X", [0x22] = "SR_TID.Y", [0x23] = "SR_TID.Z",
    [0x25] = "SR_CTAID.X", [0x26] = "SR_CTAID.Y", [0x27] = "SR_CTAID.Z", [0x28] = "SR_NTID",
    [0x2f] = "SR_SWINHI", [0x32] = "SR_SMEMSZ", [0x37] = "SR_LMEMHIOFF",
    [0x38] = "SR_EQMASK", [0x39] = "SR_LTMASK", [0x3a] = "SR_LEMASK", [0x3b] = "SR_GTMASK", [0x3c] = "SR_GEMASK",
    [0x43] = "SR_VIRTUALSMID", [0x50] = "SR_CLOCKLO", [0x51] = "SR_CLOCKHI",
    [0x52] = "SR_GLOBALTIMERLO", [0x53] = "SR_GLOBALTIMERHI",
    [0x88] = "SR_CgaCtaId", [0x89] = "SR_GpcLocalCgaId", [0xff] = "SRZ",
};

/* Upper bounds. A queued instruction's results are tracked by scoreboards instead. */
static const Latencies latencies = {
    /*                   INT FMA IMAD HALF DBL MMA UNI UMOV CROSS BRA QUEUED */
    .reg = {
        [PIPE_INT]    = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_FMA]    = {  5,  4,  4,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_IMAD]   = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_HALF]   = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
        [PIPE_DOUBLE] = { 10, 10, 10, 10, 10, 11, 11, 11, 11, 11, 11},
        [PIPE_MATRIX] = { 28, 28, 28, 28, 28, 28, 28, 28, 28, 28, 28},
        [PIPE_CROSS]  = {  6,  6,  6,  6,  6,  7,  8,  8,  8,  8,  8},
    },
    .pred = {
        [PIPE_INT]    = {  5,  5,  5, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_IMAD]   = {  5,  5,  5, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_HALF]   = {  6,  6,  6, 13, 13, 13, 13, 13, 13, 13, 13},
        [PIPE_DOUBLE] = { 14, 14, 14, 14, 14, 14, 14, 14, 14, 14, 14},
        [PIPE_CROSS]  = { 13, 13, 13, 13, 13, 13, 13, 13, 13, 13, 13},
    },
    .uniform = {[PIPE_UNIFORM] = 12, [PIPE_UNIFORM_MOVE] = 5, [PIPE_CROSS] = 15},
    .matrix_read = 8,
    .scoreboard = 2,
    .branch = 5,
};
/* clang-format on */

static FormIndex form_index;

const Arch arch_sm90 = {
    .sm = 90,
    .stack_top_offset = 0x28,
    .parameter_offset = 0x210,
    .reserved_registers = 2,
    .latencies = &latencies,
    .rows = rows,
    .row_count = COUNT(rows),
    .special_names = special_names,
    .index = &form_index,
};
