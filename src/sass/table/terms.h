/* Modifiers, operands and widths that several rows share. Private to the tables. */
#pragma once

#include "sass/table/rows.h"

static inline unsigned bits(Word word, uint8_t at, uint8_t count)
{
    return (unsigned)field_get(word, (Field){.at = at, .bits = count});
}

/* Widths that depend on modifiers. Each string has a digit for every value of the field. */
static inline unsigned digit(const char *digits, unsigned value)
{
    return (unsigned)(digits[value] - '0');
}

#define WIDTH_RULE(name, digits, at, count)                                                        \
    static inline unsigned name(Word word)                                                         \
    {                                                                                              \
        return digit(digits, bits(word, at, count));                                               \
    }

WIDTH_RULE(access_width, "11111244", 73, 3)
WIDTH_RULE(atomic_width, "11224111", 73, 3)
WIDTH_RULE(float_atomic_width, "1241241111241242", 73, 4)
WIDTH_RULE(qmma_accumulator, "24", 77, 1)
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

static inline unsigned dmma_a(Word word)
{
    return 2U << bits(word, 76, 2);
}

static inline unsigned dmma_b(Word word)
{
    return MAX(1U << bits(word, 76, 2), 2);
}

static inline unsigned gmma_accumulator(Word word)
{
    return (bits(word, 53, 5) + 1) * (bits(word, 75, 1) ? 4 : 2);
}

static inline unsigned igmma_accumulator(Word word)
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
#define BF16       FLAG(85, "BF16_V2", .in = SINCE(SM80))
#define U32        M(73, 1, "U32|")
#define COMBINE    M(74, 2, "AND|OR|XOR")
#define F_COMPARE  M(76, 4, "F|LT|EQ|LE|GT|NE|GE|NUM|NAN|LTU|EQU|LEU|GTU|NEU|GEU|T")
#define I_COMPARE  M(76, 3, "F|LT|EQ|LE|GT|NE|GE|T")
#define SHIFT      M(76, 1, "L|R"), FLAG(75, "W"), M(73, 2, "S64|U64|S32|U32"), FLAG(80, "HI")
#define LANES      M(72, 2, "U32||U16x2|S16x2", .in = BEFORE(SM120)), \
    M(72, 2, "U32|S32|U16x2|S16x2", .value = 1, .has_default = true, .in = SM120), FLAG(76, "RELU")
#define NO_UREG    SPARE(64, 6, 63, .in = BEFORE(SM100)), SPARE(64, 8, URZ, .in = BLACKWELL)
#define CARRIES(kind) kind(81, .flags = WRITTEN | OPTIONAL, .shown_in = BLACKWELL), kind(84, .flags = WRITTEN | OPTIONAL, .shown_in = BLACKWELL)
#define REGION     M(72, 2, "|RELIABLE|RECONVERGENT", .in = BLACKWELL)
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
#define SIZES      "U8|S8|U16|S16||64|128"
#define SIZE       M(73, 3, SIZES)
#define EVICT      M(84, 3, "EF||EL|LU|EU|NA")
#define PREFETCH(at, ...) M(at, 2, "|LTC64B|LTC128B|LTC256B", __VA_ARGS__)
#define ORDER(fourth) M(77, 4, "|CONSTANT.PRIVATE|CONSTANT.CTA|CONSTANT.CTA.PRIVATE|" fourth "|STRONG.SM|" \
    "STRONG.GPU.PRIVATE|STRONG.GPU|MMIO.GPU|CONSTANT.SM|STRONG.SYS|CONSTANT.SM.PRIVATE|MMIO.SYS|" \
    "CONSTANT.VC|CONSTANT.VC.PRIVATE|CONSTANT.GPU", .in = SINCE(SM80)), \
    M(77, 4, "?|?|CONSTANT.GPU|CONSTANT.SYS|CTA|SM|GPU|SYS|STRONG.CTA|STRONG.SM|STRONG.GPU|STRONG.SYS|?|?|MMIO.GPU|MMIO.SYS", \
      .value = 7, .has_default = true, .in = SM75)
#define WRITE_ORDER ORDER("STRONG.SM.PRIVATE")
#define LOAD       EXTENDED, EVICT, PREFETCH(68), M(73, 3, SIZES, .in = SINCE(SM80)), M(73, 3, SIZES "|U.128", .in = SM75), ORDER("CONSTANT")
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
#define ATOMIC_AT(descriptor) AT(OFFSET, GLOBAL_UR(64, 71, 70), .in = BEFORE(SM100)), \
    AT(.offset = {40, 23, 0, 0}, GLOBAL_UR(64, descriptor, 63), .in = BLACKWELL)
#define MULTICAST_AT AT(OFFSET, GLOBAL_UR(64, 71, 70), .in = SM90), AT(OFFSET, GLOBAL_UR(64, 82, 81), .in = BLACKWELL)
#define REDUCE_AT  AT(OFFSET, GLOBAL_UR(64, 71, 90), .in = BEFORE(SM100)), AT(OFFSET, GLOBAL_UR(64, 81, 90), .in = BLACKWELL)
#define SHARED     AT(OFFSET, STRIDE)
#define SHARED_UR(at) AT(OFFSET, STRIDE, PLUS_UR(at))
#define MBARRIER   AT(OFFSET, PLUS_UR(64))
#define REMOTE(wide) AT(OFFSET, PLUS_UR(64), .wide_bit = wide, .flags = OPTIONAL)
#define LOAD_IF    P(64, .negate_bit = 67, .flags = OPTIONAL | INVERTED)
#define ASYNC_COPY NAMED("E"), M(81, 1, "BYPASS|"), EVICT, PREFETCH(71, .in = BEFORE(SM100)), M(73, 3, "?|?|?|?||64|128", .in = BEFORE(SM100)), \
    PREFETCH(72, .in = BLACKWELL), M(74, 2, "|64|128", .in = BLACKWELL), FLAG(82, "ZFILL"), ORDER("CONSTANT")
#define COPY_TO(...)   {.kind = OPERAND_ADDRESS, .field = {16, 8, 0, 0}, .offset = {44, 20, 0, 0}, __VA_ARGS__}
#define COPY_FROM(...) AT(.offset = {32, 12, 0, 0}, .wide_bit = 70, .in = BEFORE(SM100), __VA_ARGS__), \
    AT(.offset = {32, 12, 0, 0}, .wide_bit = 83, .in = BLACKWELL, __VA_ARGS__)
#define DESCRIBED  PLUS_UR(64), .ureg_width = 2, .descriptor_bit = 76

#define MMA_IF     UP(87, .negate_bit = 90, .flags = OPTIONAL | INVERTED, .in = SINCE(SM80))
#define MMA_A(...) R(24, .reuse = 1, __VA_ARGS__)
#define MMA_B(...) R(32, .reuse = 2, __VA_ARGS__)
#define HMMA(a, b) RD(WIDTH(hmma_accumulator)), MMA_A(.width = a, .negate_bit = 72), MMA_B(.width = b, .negate_bit = 63), \
    R(64, WIDTH(hmma_accumulator)), MMA_IF
#define SPARSE(at) IS(at, 1, 1, "SP")
#define KEPT_PLACES R(40), I(48, 2) /* which elements of the sparse factor are there */
#define HMMA_TO    M(76, 1, "F16|F32")
#define HALF_FROM  M(82, 1, "|BF16")
#define TF32       IS(83, 1, 1, "TF32")
#define SHAPE(number, name) {.field = {75, 1, 78, 1}, .names = name, .fixed = true, .value = number}
#define ROW_MAJOR  .suffix = NAMED("ROW")
#define COL_MAJOR  .suffix = NAMED("COL")
#define IMMA(d, a, b) RD(.width = d), MMA_A(.width = a, ROW_MAJOR), MMA_B(.width = b, COL_MAJOR), R(64, .width = d), MMA_IF
#define IMMA_TYPES M(76, 1, "U8|S8"), M(78, 1, "U8|S8"), FLAG(82, "SAT")
#define NIBBLE_TYPES IS(83, 2, 3, ""), M(76, 1, "U4|S4"), M(78, 1, "U4|S4"), FLAG(82, "SAT")
#define QMMA_TO    M(77, 1, "F16|F32")
#define QMMA(a, b, a_order, b_order) RD(WIDTH(qmma_accumulator)), MMA_A(.width = a, a_order), MMA_B(.width = b, b_order), \
    R(64, WIDTH(qmma_accumulator)), MMA_IF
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
#define IM2COL     FLAG(82, "IM2COL", .in = SM90), M(82, 2, "|IM2COL|W128|W", .in = BLACKWELL)
#define TWO_BLOCKS FLAG(85, "2CTA", .in = BLACKWELL)
#define TILE       AT_UR(32, .ureg_width = 8), AT_UR(24, .ureg_width = 2)
#define BULK       AT_UR(32, .ureg_width = 2), AT_UR(24, .ureg_width = 2), UR(64, BITS)
#define SPACES     M(73, 1, "G|S"), M(74, 1, "G|S")
#define BULK_ORDER M(77, 4, "|?|?|?|?|STRONG.SM|?|STRONG.GPU|?|?|STRONG.SYS")
/* Two rows: without and with a cache hint. */
#define UNPACK(...) __VA_ARGS__
#define HINTED(op, opcode, modifiers, ...) \
    {op, opcode, 0, PIPE_QUEUED, {UNPACK modifiers}, {__VA_ARGS__}, .flags = UNIFORM | INEXACT, .in = SINCE(SM90)}, \
    {op, opcode, 0, PIPE_QUEUED, {IS(76, 1, 1, ""), UNPACK modifiers}, {__VA_ARGS__, UR(40, W2, .text = "desc[")}, .flags = UNIFORM | INEXACT, .in = SINCE(SM90)}

#define TEXELS     PD_OPT(81), R(64, .flags = WRITTEN, W2), RD(W2), R(24, .width = 4), R(32, .width = 4, .flags = OPTIONAL, .usual = RZ)
#define TEXEL_SHAPE CHOICE(61, 3, "1D|2D|3D|CUBE|ARRAY_1D|ARRAY_2D|?|ARRAY_CUBE"), I(72, 4, .flags = OPTIONAL, .usual = 15)
#define TEXTURE    TEXELS, UR(40, W2), I(46, 8, BITS), TEXEL_SHAPE
#define TEXEL_FORMAT M(79, 2, "|F16.RN|F16.RZ")
#define TEXEL      FLAG(60, "SCR"), TEXEL_FORMAT
#define TEX_MODES  M(87, 3, "|LZ|LB|LL|LC|LB.LC|LC.FDV"), FLAG(76, "AOFFI"), FLAG(78, "DC"), FLAG(77, "NDV"), EVICT, FLAG(90, "NODEP")
#define TLD_MODES  M(87, 3, "?|LZ|?|LL"), FLAG(76, "AOFFI"), FLAG(78, "MS"), EVICT, FLAG(77, "CL"), FLAG(90, "NODEP")
#define COMPONENT  M(87, 2, "R|G|B|A")
#define TLD4_MODES M(76, 2, "|AOFFI|PTP"), FLAG(78, "DC"), EVICT, FLAG(90, "NODEP")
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
/* clang-format on */
