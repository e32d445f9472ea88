#include "tools/fp/findings/expression.h"

#include <math.h>
#include <stdlib.h>

/* Numbers */

static double narrow_value(FpFormat format, uint32_t bits)
{
    FpLayout layout = fp_layouts[format];
    int fraction_bits = layout.bits - 1 - layout.exponent_bits,
        largest = (1 << layout.exponent_bits) - 1;
    uint32_t fraction = bits & ((1U << fraction_bits) - 1);
    int exponent = (int)(bits >> fraction_bits) & largest;
    double magnitude = ldexp(fraction + (exponent ? 1U << fraction_bits : 0),
                             MAX(exponent, 1) - largest / 2 - fraction_bits);
    if (exponent == largest && (format != FP_E4M3 || fraction == 7))
        magnitude = fraction ? NAN : INFINITY;
    return bits >> (layout.bits - 1) & 1 ? -magnitude : magnitude;
}

static double element_value(const Event *event, FpTag tag, unsigned operand, unsigned element)
{
    FpElement at = fp_element(tag, operand, element);
    uint32_t word = operand == FP_RESULT ? event->result : event->inputs[at.word];
    if (at.format == FP_INTEGER)
        return (int32_t)word;
    if (!fp_layouts[at.format].bits)
        return 0;
    double value = narrow_value(at.format, word >> at.shift);
    if (at.format == FP_F64 && operand != FP_RESULT)
        memcpy(&value, &event->inputs[at.word - 1], sizeof value);
    if (operand == FP_RESULT)
        return value;
    if (tag.operation == FP_SCALED_LOG)
        value /= at.format == FP_F64 ? FP_LOG_SCALE_F64 : FP_LOG_SCALE_F32;
    if (tag.absolute >> operand & 1)
        value = fabs(value);
    return tag.negated >> operand & 1 ? -value : value;
}

/* Of packed numbers, the one that the event is most likely about. */
static unsigned telling_element(const Event *event, FpTag tag)
{
    unsigned best = 0, best_score = 0;
    for (unsigned element = 0; element <= tag.last_element; element++) {
        unsigned operands = 0;
        for (unsigned k = 0; k < fp_operand_count(tag.operation); k++) {
            double value = element_value(event, tag, k, element);
            operands = MAX(operands, isnan(value)   ? CLASS_NAN
                                     : isinf(value) ? CLASS_INF
                                                    : CLASS_FINITE);
        }
        double value = element_value(event, tag, FP_RESULT, element);
        unsigned result = isnan(value) ? CLASS_NAN : isinf(value) ? CLASS_INF : CLASS_FINITE;
        unsigned score = result > operands   ? 4
                         : result < operands ? 1 + operands
                                             : result != CLASS_FINITE;
        FpLayout layout = fp_layouts[tag.result];
        if (!score && value != 0 && layout.bits)
            score = ilogb(value) < 2 - (1 << (layout.exponent_bits - 1)); /* subnormal */
        if (score > best_score) {
            best = element;
            best_score = score;
        }
    }
    return best;
}

/* The fewest digits that read back as the same value. */
static const char *shortest(Job *job, double value, bool wide)
{
    char text[32];
    if (isnan(value))
        return "nan";
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (wide ? strtod(text, NULL) == value : strtof(text, NULL) == (float)value)
            break;
    }
    return job_format(job, "%s", text);
}

size_t expression_operands(Job *job, const Event *event, FpTag tag, const char *texts[3])
{
    unsigned element = telling_element(event, tag), count = 0;
    for (unsigned k = 0; k < fp_operand_count(tag.operation); k++)
        if (fp_element(tag, k, element).format)
            texts[count++] =
                shortest(job, element_value(event, tag, k, element), tag.source == FP_F64);
    return count;
}

bool event_is_negative(const Event *event, FpTag tag, unsigned operand)
{
    if (tag.moved)
        return event->inputs[0] >> (fp_pick(tag, 0) == FP_PICK_LOW ? 15 : 31) & 1;
    for (unsigned element = 0; element <= tag.last_element; element++)
        if (element_value(event, tag, operand, element) == -INFINITY)
            return true;
    return false;
}

uint64_t event_address(const Event *event)
{
    uint64_t base = load_le(&event->inputs[FP_ADDRESS_INPUT], sizeof base);
    return base ? base + (uint64_t)(int32_t)event->inputs[FP_OFFSET_INPUT] : 0;
}

uint64_t expression_address(const Event *event, FpTag tag)
{
    uint64_t word = event_address(event);
    return word ? word + fp_element(tag, 0, telling_element(event, tag)).shift / 8 : 0;
}

/* Operations */

/* The first name whose modifier the instruction has, or the last. */
static const char *named_by_modifier(const Insn *insn, const char *const (*names)[2])
{
    while (**names && !insn_has(insn, **names))
        names++;
    return (*names)[1];
}

const char *expression_function(const Insn *insn)
{
    static const char *const names[][2] = {
        {"LG2", "log2"}, {"EX2", "exp2"}, {"SQRT", "sqrt"}, {"RSQ", "rsqrt"},   {"RSQ64H", "rsqrt"},
        {"SIN", "sin"},  {"COS", "cos"},  {"TANH", "tanh"}, {NULL, "division"},
    };
    return named_by_modifier(insn, names);
}

static const char *scale_of(const Insn *insn)
{
    static const char *const scales[][2] = {{"M2", " * 2"}, {"M4", " * 4"}, {"M8", " * 8"},
                                            {"D2", " / 2"}, {"D4", " / 4"}, {"D8", " / 8"},
                                            {NULL, ""}};
    return named_by_modifier(insn, scales);
}

const char *expression_killer(const Code *code, uint32_t site)
{
    static const char *const limits[][2] = {{"MAX", "max"},
                                            {"MIN", "min"},
                                            {"RELU", "max"},
                                            {"FMZ", "multiplication by 0"},
                                            {NULL, "saturation"}};
    static const char *const others[FP_OPERATION_COUNT] = {
        [FP_DIVIDE] = "division",
        [FP_RSQRT] = "rsqrt",
        [FP_EXP] = "exp",
        [FP_SELECT] = "select",
        [FP_TO_INTEGER] = "conversion to an integer",
        [FP_TO_BYTES] = "conversion to an integer",
        [FP_RECODE] = "integer code"};
    FpOperation operation = SITE_TAG(code, site).operation;
    Insn insn;
    if (others[operation] || !code_instruction(code, site, &insn))
        return others[operation] ? others[operation] : "?";
    const Operand *least = insn_operand(&insn, OPERAND_PRED);
    if (operation == FP_EXTREME || operation == FP_EXTREME3)
        return least && least->negated ? "max" : "min";
    if (operation == FP_FUNCTION)
        return insn_has(&insn, "EX2") ? "exp" : expression_function(&insn);
    bool compares = operation == FP_COMPARE || operation == FP_TEST;
    return compares && !insn_has(&insn, "MAX") && !insn_has(&insn, "MIN")
               ? "select"
               : named_by_modifier(&insn, limits);
}

bool expression_asks_for_nan(const Code *code, uint32_t site)
{
    Insn insn;
    if (SITE_TAG(code, site).operation != FP_TEST || !code_instruction(code, site, &insn))
        return false;
    return !insn_operand(&insn, OPERAND_IMMEDIATE) || insn_has(&insn, "GTU") ||
           insn_has(&insn, "LE") || insn_has(&insn, "NAN") || insn_has(&insn, "NUM");
}

bool expression_doubles(const Event *event, FpTag tag)
{
    double a = element_value(event, tag, 0, 0), b = element_value(event, tag, 1, 0);
    return tag.operation == FP_ADD ? a == b : tag.operation <= FP_FMA && (a == 2 || b == 2);
}

/* The limit is where the result underflows to 0, at 2^-1075, which tells the base. */
static const char *exponential_name(double limit)
{
    return limit > 1000 ? "exp2" : limit > 700 ? "exp" : "exp10";
}

static const char *cast_name(FpFormat format)
{
    return format == FP_F32 ? "float" : fp_layouts[format].name ? fp_layouts[format].name : "int";
}

const char *expression_text(Job *job, const Code *code, const Event *event)
{
    FpTag tag = SITE_TAG(code, event->site);
    const char *x[3] = {"", "", ""};
    expression_operands(job, event, tag, x);
    Insn insn;
    if (!code_instruction(code, event->site, &insn))
        return "?";
    switch (tag.operation) {
    case FP_ADD:
        return job_format(job, "%s + %s", x[0], x[1]);
    case FP_MULTIPLY:
        return job_format(job, "%s * %s%s", x[0], x[1], scale_of(&insn));
    case FP_FMA:
        return job_format(job, "%s * %s + %s", x[0], x[1], x[2]);
    case FP_DIVIDE:
        return job_format(job, "%s / %s", x[0], x[1]);
    case FP_FUNCTION:
        return strcmp(expression_function(&insn), "division") != 0
                   ? job_format(job, "%s(%s)", expression_function(&insn), x[0])
                   : job_format(job, "1 / %s", x[0]);
    case FP_NARROW:
    case FP_PACK:
    case FP_TO_INTEGER:
        return job_format(job, "(%s)%s", cast_name(tag.result), x[0]);
    case FP_EXP:
        return job_format(job, "%s(%s)", exponential_name(element_value(event, tag, 1, 0)), x[0]);
    case FP_LOG:
    case FP_SCALED_LOG:
        return job_format(job, "log(%s)", x[0]);
    case FP_SQRT:
    case FP_RSQRT:
        return job_format(job, "%ssqrt(%s)", tag.operation == FP_RSQRT ? "r" : "", x[0]);
    case FP_EXTREME:
    case FP_SELECT:
        return job_format(job, "%s(%s, %s)", expression_killer(code, event->site), x[0], x[1]);
    case FP_COMPARE:
    case FP_TEST:
        return job_format(job, "%s compared with %s", x[0], x[1]);
    case FP_MATRIX:
        return job_format(job, "a matrix product that gave %s", x[0]);
    case FP_ATOMIC:
        return job_format(job, "an atomic addition of %s", x[0]);
    default:
        return x[0];
    }
}

const char *expression_result(Job *job, const Event *event, FpTag tag)
{
    bool is_seen = !tag.result && fp_is_boundary(tag.operation);
    double value = element_value(event, tag, is_seen ? 0 : FP_RESULT, telling_element(event, tag));
    if (!tag.result && !is_seen)
        return NULL;
    if (tag.operation >= FP_DIVIDE && tag.operation <= FP_EXP && isfinite(value))
        return "finite";
    if (tag.operation == FP_DIVIDE && isinf(value))
        value = copysign(value, copysign(1, element_value(event, tag, 0, 0)) *
                                    copysign(1, element_value(event, tag, 1, 0)));
    /* Of a double there is only the high word. */
    bool is_double = fp_layouts[is_seen ? tag.source : tag.result].exponent_bits == 11;
    return is_double && isfinite(value) ? job_format(job, "%g", value)
                                        : shortest(job, value, false);
}

const char *expression_loss(Job *job, const Event *event, FpTag tag)
{
    tag = fp_losing_operation(tag);
    bool multiplies = tag.operation < FP_NARROW, wide = tag.source == FP_F64;
    double a = 0, b = 1, extreme = tag.pole ? -INFINITY : INFINITY;
    for (unsigned element = 0; element <= tag.last_element; element++) {
        double x = element_value(event, tag, tag.operation == FP_PACK ? !element : 0, element);
        double y = multiplies ? element_value(event, tag, 1, element) : 1;
        double size = log2(fabs(x)) + log2(fabs(y));
        if (x != 0 && y != 0 && (tag.pole ? size > extreme : size < extreme))
            a = x, b = y, extreme = size;
    }
    if (multiplies)
        return job_format(job, "%s * %s gave 0", shortest(job, a, wide), shortest(job, b, wide));
    double largest = narrow_value(tag.result, tag.result == FP_E4M3 ? 0x7e : 0x7b);
    return job_format(job, "(%s)%s gave %g", cast_name(tag.result), shortest(job, a, wide),
                      tag.pole ? copysign(largest, a) : 0);
}
