#include "tools/fp/findings/describe.h"

#include <inttypes.h>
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

static size_t describe_operands(Job *job, const Event *event, FpTag tag, const char *texts[3])
{
    unsigned element = telling_element(event, tag), count = 0;
    for (unsigned k = 0; k < fp_operand_count(tag.operation); k++)
        if (fp_element(tag, k, element).format)
            texts[count++] =
                shortest(job, element_value(event, tag, k, element), tag.source == FP_F64);
    return count;
}

uint64_t event_address(const Event *event)
{
    uint64_t base = load_le(&event->inputs[FP_ADDRESS_INPUT], sizeof base);
    return base ? base + (uint64_t)(int32_t)event->inputs[FP_OFFSET_INPUT] : 0;
}

/* Operations */

/* The first name whose modifier the instruction has, or the last. */
static const char *named_by_modifier(const Insn *insn, const char *const (*names)[2])
{
    while (**names && !insn_has(insn, **names))
        names++;
    return (*names)[1];
}

static const char *function_name(const Insn *insn)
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

const char *describe_killer(const Code *code, uint32_t site)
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
        [FP_TO_BYTES] = "conversion to an integer"};
    FpOperation operation = site_tag(code, site).operation;
    Insn insn;
    if (others[operation] || !code_instruction(code, site, &insn))
        return others[operation] ? others[operation] : "?";
    const Operand *least = insn_operand(&insn, OPERAND_PRED);
    if (operation == FP_EXTREME || operation == FP_EXTREME3)
        return least && least->negated ? "max" : "min";
    if (operation == FP_FUNCTION)
        return insn_has(&insn, "EX2") ? "exp" : function_name(&insn);
    bool compares = operation == FP_COMPARE || operation == FP_TEST;
    return compares && !insn_has(&insn, "MAX") && !insn_has(&insn, "MIN")
               ? "select"
               : named_by_modifier(&insn, limits);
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

static const char *expression(Job *job, const Code *code, const Event *event)
{
    FpTag tag = site_tag(code, event->site);
    const char *x[3] = {"", "", ""};
    describe_operands(job, event, tag, x);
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
        return strcmp(function_name(&insn), "division") != 0
                   ? job_format(job, "%s(%s)", function_name(&insn), x[0])
                   : job_format(job, "1 / %s", x[0]);
    case FP_DOMAIN:
        return "a math function outside its domain";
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
        return job_format(job, "%s(%s, %s)", describe_killer(code, event->site), x[0], x[1]);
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

/* Findings */

/* It picks among the lines that a compiler has fused into one kernel. */
static Does site_does(const Code *code, uint32_t site)
{
    static const Does by_operation[FP_OPERATION_COUNT] = {
        [FP_ADD] = DOES_ADD,         [FP_MULTIPLY] = DOES_MULTIPLY, [FP_FMA] = DOES_MULTIPLY,
        [FP_NARROW] = DOES_CONVERT,  [FP_PACK] = DOES_CONVERT,      [FP_EXTREME] = DOES_SELECT,
        [FP_EXTREME3] = DOES_SELECT, [FP_DIVIDE] = DOES_DIVIDE,     [FP_SQRT] = DOES_ROOT,
        [FP_RSQRT] = DOES_ROOT,      [FP_LOG] = DOES_LOG,           [FP_SCALED_LOG] = DOES_LOG,
        [FP_EXP] = DOES_EXP,         [FP_SELECT] = DOES_SELECT,     [FP_COMPARE] = DOES_COMPARE,
        [FP_TEST] = DOES_COMPARE,    [FP_STORE] = DOES_STORE,
    };
    FpTag tag = site_tag(code, site);
    Insn insn;
    if (tag.exponential || tag.operation != FP_FUNCTION || !code_instruction(code, site, &insn))
        return tag.exponential ? DOES_EXP : by_operation[tag.operation];
    const char *name = function_name(&insn);
    return !strcmp(name, "division") ? DOES_DIVIDE
           : !strcmp(name, "log2")   ? DOES_LOG
           : strstr(name, "sqrt")    ? DOES_ROOT
                                     : DOES_UNKNOWN;
}

static HostCall describe_call(const Reading *reading, Code *code, uint32_t site, HostPlace place)
{
    SourceLine own = code ? code_source(reading->job, reading->log, code, site) : (SourceLine){0};
    return stacks_describe_doing(reading->stacks, place, code ? code->symbol : "", own,
                                 code ? site_does(code, site) : DOES_UNKNOWN);
}

static const char *format_name(FpTag tag)
{
    const char *name = fp_layouts[tag.result ? tag.result : tag.source].name;
    return name ? name : "?";
}

static void add_fates(const Reading *reading, const Episode *episode, Finding *finding)
{
    static const char *const names[] = {"memory", "host", "branch", "killed"};
    const Ending *endings = episode->endings, *end = endings + episode->ending_count;
    bool is_known = false;
    for (const Ending *ending = endings; ending < end; ending++)
        is_known |= !ending->is_last_resort && ending->severity != SEVERITY_NOTE;
    for (const Ending *ending = endings; ending < end; ending++) {
        if (is_known && ending->is_last_resort)
            continue;
        Fate fate = {names[ending->kind],
                     ending->by,
                     ending->example ? expression(reading->job, ending->code, ending->example)
                                     : NULL,
                     ending->code ? ending->code->name : NULL,
                     ending->launch,
                     describe_call(reading, ending->code, ending->site, ending->place).source,
                     ending->link,
                     ending->as_nan};
        finding_add_fate(reading->job, finding, &fate);
    }
}

static Provenance describe_trace(const Reading *reading, const Episode *episode)
{
    static const char *const reasons[] = {"copies", "unchecked", "skipped"};
    const Trace *trace = &episode->trace;
    FpTag tag = site_tag(episode->identity.code, episode->identity.site);
    Provenance from = {"unknown", "from memory whose writer is not known",
                       tag.operation == FP_LOAD ? event_address(&episode->event) : 0};
    /* Only a load shows the bits as they were. */
    bool is_poison =
        trace->write.kind == NOTE_ALLOCATE && trace->write.detail && tag.operation == FP_LOAD &&
        (uint8_t)(episode->event.inputs[0] >> (tag.source == FP_F32 ? 24 : 8)) == POISON_BYTE;
    if (trace->suspect_count && !is_poison) {
        from.what = "kernel";
        from.text = "from memory that one of these launches may have written";
        for (const Launch *launch = trace->suspects;
             launch < trace->suspects + trace->suspect_count; launch++) {
            const char *symbol = kernel_symbol(reading->job, reading->log, launch->kernel);
            *VEC_ADD(reading->job, &from.suspects) =
                (Suspect){demangle(reading->job, symbol ? symbol : "?"), launch->number,
                          reasons[launch->state]};
        }
        return from;
    }
    if (trace->write.kind == NOTE_ALLOCATE) {
        from.what = "never-written";
        from.text = "from a new allocation that was never written";
    } else if (trace->write.kind == NOTE_FROM_HOST) {
        from.what = "host-copy";
        from.text = "from the host, by a copy";
    } else if (trace->write.kind == NOTE_FILL) {
        from.what = "fill";
        from.text = job_format(reading->job, "from memory that was filled with 0x%08" PRIx32,
                               (uint32_t)trace->write.detail);
    } else {
        return from;
    }
    if (!from.address)
        from.text = job_format(reading->job, "probably %s", from.text);
    from.source = describe_call(reading, NULL, 0, trace->write.place).source;
    return from;
}

Finding describe_episode(const Reading *reading, const Episode *episode)
{
    static const char *const kinds[FP_BIRTH_KINDS][2] = {
        [FP_BORN_SUBNORMAL] = {"subnormal", "subnormal"},
        [FP_BORN_INF] = {"inf", "Inf"},
        [FP_BORN_DIV0] = {"div0", "division by zero"},
        [FP_BORN_NAN] = {"nan", "NaN"},
    };
    Job *job = reading->job;
    const Identity *identity = &episode->identity;
    const Event *event = &episode->event;
    Code *code = identity->code;
    FpTag tag = site_tag(code, identity->site);
    Finding finding = {kinds[identity->kind][0],
                       kinds[identity->kind][1],
                       format_name(tag),
                       .kernel = code->name,
                       .launch = episode->launch,
                       .replay = event->base.replay,
                       .offset = code->sites[identity->site].place.offset,
                       .instruction = code_instruction_text(job, code, identity->site),
                       .call = describe_call(reading, code, identity->site, episode->place),
                       .operation = expression(job, code, event),
                       .count = episode->count,
                       .count_is_exact = episode->count_is_exact,
                       .cause_link = episode->cause_link};
    finding.source = finding.call.source;
    if (identity->origin == ORIGIN_CONSTANT)
        finding.operation = job_format(job, "%s from a constant, an argument or integer arithmetic",
                                       identity->kind == FP_BORN_NAN ? "a NaN" : "an Inf");
    if (identity->origin == ORIGIN_LOADED)
        finding.came_from = describe_trace(reading, episode);
    const char *operands[3];
    size_t count = describe_operands(job, event, tag, operands);
    for (size_t i = 0; i < (tag.operation == FP_EXP ? MIN(count, 1) : count); i++)
        *VEC_ADD(job, &finding.operands) = operands[i];
    memcpy(finding.thread, event->place, sizeof finding.thread);
    memcpy(finding.block, event->place + 3, sizeof finding.block);
    add_fates(reading, episode, &finding);
    return finding;
}

static const char *step_name(FpOperation operation, uint32_t outcomes)
{
    bool compares = operation == FP_EXTREME || operation == FP_EXTREME3 || operation == FP_SELECT ||
                    operation == FP_COMPARE || operation == FP_TEST;
    if (operation == FP_LOAD)
        return "load";
    if (outcomes & FP_BIRTHS || operation == FP_MATRIX)
        return "appearance";
    if (fp_is_boundary(operation) || operation == FP_WITNESS)
        return "store";
    bool stops = outcomes & (fp_any_operand(CLASS_INF, CLASS_FINITE) |
                             fp_any_operand(CLASS_NAN, CLASS_FINITE));
    return compares ? "comparison" : stops ? "disappearance" : "propagation";
}

void describe_step(const Reading *reading, Code *code, const Event *event, HostPlace place)
{
    Job *job = reading->job;
    FpTag tag = site_tag(code, event->site);
    FlowStep step = {step_name(tag.operation, event->outcomes),
                     code->name,
                     format_name(tag),
                     code_instruction_text(job, code, event->site),
                     event->base.launches_before + event->launch,
                     describe_call(reading, code, event->site, place).source};
    const char *operands[3];
    size_t count = describe_operands(job, event, tag, operands);
    for (size_t i = 0; i < count; i++)
        *VEC_ADD(job, &step.operands) = operands[i];
    double result = element_value(event, tag, FP_RESULT, telling_element(event, tag));
    bool is_sequence = tag.operation >= FP_DIVIDE && tag.operation <= FP_DOMAIN;
    if (tag.result)
        step.result = is_sequence && isfinite(result) ? "finite"
                      : fp_layouts[tag.result].exponent_bits == 11
                          ? job_format(job, "%g", isnan(result) ? NAN : result)
                          : shortest(job, result, false);
    *VEC_ADD(job, &reading->report->flow) = step;
}
