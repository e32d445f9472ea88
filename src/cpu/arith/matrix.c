/* Matrix instructions of warps and of warp groups, on the fragment layouts of PTX's mma. */
#include "cpu/arith/arith.h"

#include <stdlib.h>

enum {
    OPTION_SHAPE = OPTION_FIRST,
    OPTION_TYPES = OPTION_SECOND
};
enum {
    MAX_ROWS = 16,
    COLUMNS = 8,
    MAX_DEPTH = 32
};

typedef struct {
    const char *name;
    unsigned rows, depth;
} Shape;

static const Shape shapes[] = {
    {"1684", 16, 4}, {"1688", 16, 8},   {"16816", 16, 16}, {"16832", 16, 32},   {"8816", 8, 16},
    {"8x8x4", 8, 4}, {"16x8x4", 16, 4}, {"16x8x8", 16, 8}, {"16x8x16", 16, 16},
};

/* Beyond the formats. */
enum {
    ELEMENT_U8 = E4M3 + 1,
    ELEMENT_S8,
    ELEMENT_S32
};

/* A is held by rows and B by columns, so that both run along the depth. */
typedef double Matrix[MAX_ROWS][MAX_DEPTH];

/* Which matrix a type belongs to: its byte in OPTION_TYPES. */
enum {
    MATRIX_A,
    MATRIX_B,
    MATRIX_C
};

static unsigned element_type(const Step *step, unsigned matrix)
{
    return step->options[OPTION_TYPES] >> 8 * matrix & 0xff;
}

static unsigned element_bits(unsigned type)
{
    if (type == ELEMENT_U8 || type == ELEMENT_S8 || type == E4M3 || type == E5M2)
        return 8;
    return type == F16 || type == BF16 ? 16 : type == F64 ? 64 : 32;
}

/* From the low bits. Not for F64. */
static double element_value(unsigned type, uint32_t bits)
{
    if (type == ELEMENT_S32)
        return (int32_t)bits;
    if (type >= ELEMENT_U8)
        return type == ELEMENT_S8 ? (int8_t)bits : (uint8_t)bits;
    return widen(type, type == TF32 ? bits >> 13 : bits);
}

/* Element `index` of each lane's fragment. */
static void read_elements(const Warp *warp, const Operand *source, unsigned type, unsigned index,
                          Doubles *value)
{
    unsigned first_bit = index * element_bits(type);
    if (type == F64) {
        read_f64(warp, source, first_bit / 32, value);
        return;
    }
    Lanes spare;
    const Lanes *word = read_source(warp, source, first_bit / 32, &spare);
    EACH_LANE (i) {
        value->lane[i] = element_value(type, word->lane[i] >> first_bit % 32);
        if (source->negated)
            value->lane[i] = -value->lane[i];
    }
}

/* Four lanes share a row, each with `run` neighbouring elements. Further elements go down by
   eight rows, and then along. */
static double *place(Matrix matrix, unsigned rows, unsigned run, unsigned lane, unsigned index)
{
    unsigned tile = index / run, tiles_down = rows / 8;
    return &matrix[lane / 4 + 8 * (tile % tiles_down)]
                  [(tile / tiles_down * 4 + lane % 4) * run + index % run];
}

static void gather(const Warp *warp, const Step *step, const Operand *source, unsigned which,
                   unsigned rows, unsigned columns, Matrix matrix)
{
    unsigned type = element_type(step, which);
    unsigned run = which == MATRIX_C ? 2 : MAX(32 / element_bits(type), 1);
    for (unsigned index = 0; index < rows * columns / LANES; index++) {
        Doubles value;
        read_elements(warp, source, type, index, &value);
        EACH_LANE (i)
            *place(matrix, rows, run, i, index) = value.lane[i];
    }
}

static void scatter(Warp *warp, const Step *step, const Operand *destination, uint32_t mask,
                    unsigned rows, Matrix matrix)
{
    unsigned type = element_type(step, MATRIX_C);
    Lanes word = {{0}};
    for (unsigned index = 0; index < rows * COLUMNS / LANES; index++) {
        Doubles value;
        EACH_LANE (i)
            value.lane[i] = *place(matrix, rows, 2, i, index);
        if (type == F64) {
            write_f64(warp, destination, 2 * index, mask, &value);
            continue;
        }
        EACH_LANE (i) {
            if (type == F16)
                word.lane[i] = word.lane[i] >> 16 | narrow(F16, value.lane[i], ROUND_NEAREST) << 16;
            else if (type == F32)
                word.lane[i] =
                    narrow(F32, value.lane[i],
                           fabs(value.lane[i]) < 0x1p128 ? ROUND_TO_ZERO : ROUND_NEAREST);
            else
                word.lane[i] = (uint32_t)(int64_t)value.lane[i];
        }
        write_result(warp, destination, type == F16 ? index / 2 : index, mask, &word);
    }
}

static int stored_exponent(double value, int least)
{
    return MAX((int)(double_bits(value) >> 52 & 0x7ff) - 1023, least);
}

/* Tensor cores align all terms to the largest exponent, products unnormalised, and cut each
   off 25 bits below it. With 8-bit floats they keep 13, also of the sum. */
static double aligned_dot(const Step *step, const double *a, const double *b, double c,
                          unsigned depth)
{
    enum {
        KEPT_BITS = 25,
        KEPT_OF_8_BIT_FLOATS = 13,
        LOWEST_ALIGNMENT = -133
    };
    int least_a = least_normal_exponent(element_type(step, MATRIX_A));
    int least_b = least_normal_exponent(element_type(step, MATRIX_B));
    int top = c == 0 ? LOWEST_ALIGNMENT
                     : stored_exponent(c, least_normal_exponent(element_type(step, MATRIX_C)));
    double plain = c;
    for (unsigned k = 0; k < depth; k++) {
        plain += a[k] * b[k];
        if (a[k] * b[k] != 0)
            top = MAX(top, stored_exponent(a[k], least_a) + stored_exponent(b[k], least_b));
    }
    if (!isfinite(plain))
        return plain;
    bool is_coarse = step->insn.op == OP_QGMMA;
    double scale = ldexp(1, (is_coarse ? KEPT_OF_8_BIT_FLOATS : KEPT_BITS) - top);
    int64_t sum = (int64_t)(c * scale);
    for (unsigned k = 0; k < depth; k++)
        sum += (int64_t)(a[k] * b[k] * scale);
    while (is_coarse && llabs(sum) >> (KEPT_OF_8_BIT_FLOATS + 1))
        sum /= 2, scale /= 2;
    return (double)sum / scale;
}

static double dot(const Step *step, const double *a, const double *b, double c, unsigned depth)
{
    if (step->insn.op == OP_HMMA || step->insn.op == OP_HGMMA || step->insn.op == OP_QGMMA)
        return aligned_dot(step, a, b, c, depth);
    for (unsigned k = 0; k < depth; k++)
        c = step->insn.op == OP_DMMA ? fused_f64(a[k], b[k], c) : c + a[k] * b[k];
    return has_flag(step, FLAG_SAT) ? fmin(fmax(c, INT32_MIN), INT32_MAX) : c;
}

static void run_multiply(Warp *warp, const Step *step, uint32_t mask)
{
    Shape shape = shapes[step->options[OPTION_SHAPE]];
    Matrix a = {{0}}, b = {{0}}, c = {{0}};
    const Operand *operands = step->insn.operands;
    gather(warp, step, &operands[1], MATRIX_A, shape.rows, shape.depth, a);
    gather(warp, step, &operands[2], MATRIX_B, COLUMNS, shape.depth, b);
    gather(warp, step, &operands[3], MATRIX_C, shape.rows, COLUMNS, c);
    set_host_rounding(step->options[OPTION_ROUNDING]);
    for (unsigned row = 0; row < shape.rows; row++)
        for (unsigned column = 0; column < COLUMNS; column++)
            c[row][column] = dot(step, a[row], b[column], c[row][column], shape.depth);
    set_host_rounding(ROUND_NEAREST);
    scatter(warp, step, operands, mask, shape.rows, c);
}

static void read_rows(const uint8_t (*rows)[PRODUCT_DEPTH_BYTES], unsigned count, unsigned type,
                      double sign, Matrix matrix)
{
    size_t size = element_bits(type) / 8;
    for (unsigned row = 0; row < count; row++)
        for (size_t k = 0; k < PRODUCT_DEPTH_BYTES / size; k++)
            matrix[row][k] =
                sign * element_value(type, (uint32_t)load_le(&rows[row][k * size], size));
}

/* The registers of the result hold one tile of eight columns after another. */
void multiply_in_group(Warp *warp, const Step *step, const Factors *factors, const Operand *addend)
{
    unsigned depth = 8 * PRODUCT_DEPTH_BYTES / element_bits(element_type(step, MATRIX_A));
    unsigned tile_registers = element_bits(element_type(step, MATRIX_C)) / 8;
    Operand from = factors->accumulates ? *addend : (Operand){OPERAND_REG, RZ},
            to = step->insn.operands[0];
    Matrix a = {{0}}, b = {{0}}, c = {{0}};
    read_rows(factors->a, PRODUCT_ROWS, element_type(step, MATRIX_A), factors->is_negated ? -1 : 1,
              a);
    for (unsigned first = 0; first < factors->columns; first += COLUMNS) {
        read_rows(factors->b + first, COLUMNS, element_type(step, MATRIX_B), 1, b);
        gather(warp, step, &from, MATRIX_C, PRODUCT_ROWS, COLUMNS, c);
        for (unsigned row = 0; row < PRODUCT_ROWS; row++)
            for (unsigned column = 0; column < COLUMNS; column++)
                c[row][column] = dot(step, a[row], b[column], c[row][column], depth);
        scatter(warp, step, &to, ALL_LANES, PRODUCT_ROWS, c);
        to.reg += tile_registers;
        from.reg += from.reg == RZ ? 0 : tile_registers;
    }
}

static void run_transpose(Warp *warp, const Step *step, uint32_t mask)
{
    Lanes spare, result;
    const Lanes *source = read_source(warp, &step->insn.operands[1], 0, &spare);
    EACH_LANE (i) {
        unsigned from = i % 4 * 8 + i / 8, shift = i / 4 % 2 * 16;
        result.lane[i] =
            (source->lane[from] >> shift & 0xffff) | source->lane[from + 4] >> shift << 16;
    }
    write_result(warp, &step->insn.operands[0], 0, mask, &result);
}

static uint32_t pack_types(unsigned a, unsigned b, unsigned c)
{
    return a << 8 * MATRIX_A | b << 8 * MATRIX_B | c << 8 * MATRIX_C;
}

static uint32_t decode_types(const Insn *insn)
{
    if (insn->op == OP_DMMA)
        return pack_types(F64, F64, F64);
    if (insn->op == OP_HMMA || insn->op == OP_HGMMA) {
        Format factors = insn_has(insn, "TF32") ? TF32 : insn_has(insn, "BF16") ? BF16 : F16;
        return pack_types(factors, factors, insn_has(insn, "F32") ? F32 : F16);
    }
    char text[INSN_TEXT_SIZE];
    insn_spelling(insn, text);
    if (insn->op == OP_QGMMA)
        return pack_types(strstr(text, ".E4M3.E") ? E4M3 : E5M2,
                          strstr(text, ".E4M3.E4M3") || strstr(text, ".E5M2.E4M3") ? E4M3 : E5M2,
                          insn_has(insn, "F32") ? F32 : F16);
    bool signed_a = strstr(text, ".S8.S8") || strstr(text, ".S8.U8");
    bool signed_b = strstr(text, ".S8.S8") || strstr(text, ".U8.S8");
    return pack_types(signed_a ? ELEMENT_S8 : ELEMENT_U8, signed_b ? ELEMENT_S8 : ELEMENT_U8,
                      ELEMENT_S32);
}

void prepare_group_product(Step *step)
{
    decode_common_modifiers(step);
    step->options[OPTION_TYPES] = decode_types(&step->insn);
}

bool prepare_matrix(Step *step)
{
    const Insn *insn = &step->insn;
    if (insn->op == OP_MOVM) {
        step->run = run_transpose;
        return true;
    }
    if (insn->op != OP_HMMA && insn->op != OP_IMMA && insn->op != OP_DMMA)
        return false;
    const Operand *condition = insn_operand(insn, OPERAND_UPRED);
    if ((condition && !is_true(*condition)) || insn_has(insn, "SP"))
        return false;
    for (uint32_t shape = 0; shape < sizeof shapes / sizeof *shapes; shape++) {
        if (insn_has(insn, shapes[shape].name)) {
            decode_common_modifiers(step);
            step->options[OPTION_SHAPE] = shape;
            step->options[OPTION_TYPES] = decode_types(insn);
            step->run = run_multiply;
            return true;
        }
    }
    return false;
}
