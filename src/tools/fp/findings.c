#include "tools/fp/findings.h"

#include "tools/fp/fp.h"

#include <math.h>
#include <stdlib.h>

static double operand_value(const Event *event, FpTag tag, unsigned number)
{
    double value;
    if (tag.wide) {
        memcpy(&value, &event->inputs[2 * (size_t)number], sizeof value);
    } else {
        float narrow;
        memcpy(&narrow, &event->inputs[number], sizeof narrow);
        value = narrow;
    }
    if (tag.scaled)
        value /= tag.wide ? FP_LOG_SCALE_F64 : FP_LOG_SCALE_F32;
    if (tag.absolute >> number & 1)
        value = fabs(value);
    return tag.negated >> number & 1 ? -value : value;
}

/* The fewest digits that read back as the same value. */
static const char *shortest(Job *job, double value, bool wide)
{
    char text[32];
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (wide ? strtod(text, NULL) == value : strtof(text, NULL) == (float)value)
            break;
    }
    return job_format(job, "%s", text);
}

static const char *function_call(Job *job, const Insn *insn, const char *operand)
{
    static const char *const names[][2] = {
        {"LG2", "log2"},     {"EX2", "exp2"}, {"SQRT", "sqrt"}, {"RSQ", "rsqrt"},
        {"RSQ64H", "rsqrt"}, {"SIN", "sin"},  {"COS", "cos"},
    };
    for (size_t i = 0; i < COUNT(names); i++)
        if (insn_has(insn, names[i][0]))
            return job_format(job, "%s(%s)", names[i][1], operand);
    return job_format(job, "1 / %s", operand);
}

static const char *scale_of(const Insn *insn)
{
    static const char *const scales[][2] = {{"M2", " * 2"}, {"M4", " * 4"}, {"M8", " * 8"},
                                            {"D2", " / 2"}, {"D4", " / 4"}, {"D8", " / 8"}};
    for (size_t i = 0; i < COUNT(scales); i++)
        if (insn_has(insn, scales[i][0]))
            return scales[i][1];
    return "";
}

static const char *expression(Job *job, FpOperation operation, const Insn *insn, const char **x)
{
    switch (operation) {
    case FP_ADD:
        return job_format(job, "%s + %s", x[0], x[1]);
    case FP_MULTIPLY:
        return job_format(job, "%s * %s%s", x[0], x[1], scale_of(insn));
    case FP_FMA:
        return job_format(job, "%s * %s + %s", x[0], x[1], x[2]);
    case FP_DIVIDE:
        return job_format(job, "%s / %s", x[0], x[1]);
    case FP_FUNCTION:
        return function_call(job, insn, x[0]);
    case FP_DOMAIN:
        return "a math function outside its domain";
    case FP_NARROW:
        return job_format(job, "(float)%s", x[0]);
    default:
        return job_format(job, "%s(%s)",
                          operation == FP_LOG    ? "log"
                          : operation == FP_SQRT ? "sqrt"
                                                 : "rsqrt",
                          x[0]);
    }
}

/* The limit is where the result underflows to 0, at 2^-1075, which tells the base. */
static const char *exponential_call(Job *job, const char *operand, double limit)
{
    return job_format(job, "%s(%s)",
                      limit > 1000  ? "exp2"
                      : limit > 700 ? "exp"
                                    : "exp10",
                      operand);
}

static bool describe(Job *job, const Event *event, uint32_t bits, const Insn *insn,
                     Finding *finding)
{
    static const char *const kinds[FP_COUNTERS][2] = {
        [FP_COUNTER_INF] = {"inf", "Inf"},
        [FP_COUNTER_DIV0] = {"div0", "division by zero"},
        [FP_COUNTER_NAN] = {"nan", "NaN"},
    };
    FpTag tag = {bits};
    if (tag.operation >= FP_OPERATION_COUNT)
        return false;
    FpCounter counter = event->counter % FP_COUNTERS;
    if (counter == FP_COUNTER_INF && tag.pole)
        counter = FP_COUNTER_DIV0;
    finding->kind = kinds[counter][0];
    finding->title = kinds[counter][1];
    finding->format = tag.wide && tag.operation != FP_NARROW ? "f64" : "f32";
    finding->severity = SEVERITY_ERROR;
    for (unsigned i = 0; i < fp_operand_count(tag.operation); i++)
        *VEC_ADD(job, &finding->operands) = shortest(job, operand_value(event, tag, i), tag.wide);
    if (tag.operation != FP_EXP) {
        finding->operation = expression(job, tag.operation, insn, finding->operands.items);
        return true;
    }
    finding->operands.count = 1;
    finding->operation =
        exponential_call(job, finding->operands.items[0], operand_value(event, tag, 1));
    return true;
}

const EventReader fp_reader = {FP_COUNTERS, describe};
