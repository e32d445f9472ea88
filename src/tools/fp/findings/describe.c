#include "tools/fp/findings/describe.h"

#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/screened.h"

#include <inttypes.h>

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
    const char *name = expression_function(&insn);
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
                     ending->example ? expression_text(reading->job, ending->code, ending->example)
                                     : NULL,
                     ending->code ? ending->code->name : NULL,
                     ending->launch,
                     describe_call(reading, ending->code, ending->site, ending->place).source,
                     ending->link,
                     ending->as_nan};
        if (ending->code) {
            fate.offset = ending->code->sites[ending->site].place.offset;
            fate.instruction = code_instruction_text(reading->job, ending->code, ending->site);
            fate.sass = code_sass(reading->job, reading->log, ending->code, ending->site);
        }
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
                       .sass = code_sass(job, reading->log, code, identity->site),
                       .call = describe_call(reading, code, identity->site, episode->place),
                       .operation = expression_text(job, code, event),
                       .count = episode->count,
                       .count_is_exact = episode->count_is_exact,
                       .cause_link = episode->cause_link};
    finding.source = finding.call.source;
    finding.value = identity->kind == FP_BORN_NAN ? "nan" : expression_result(job, event, tag);
    if (identity->origin == ORIGIN_CONSTANT)
        finding.operation = job_format(job, "%s from a constant, an argument or integer arithmetic",
                                       identity->kind == FP_BORN_NAN ? "a NaN" : "an Inf");
    if (identity->origin == ORIGIN_LOADED) {
        finding.format = format_name((FpTag){.source = tag.source});
        finding.came_from = describe_trace(reading, episode);
    }
    const char *operands[3];
    size_t count = expression_operands(job, event, tag, operands);
    for (size_t i = 0; i < (tag.operation == FP_EXP ? MIN(count, 1) : count); i++)
        *VEC_ADD(job, &finding.operands) = operands[i];
    memcpy(finding.thread, event->place, sizeof finding.thread);
    memcpy(finding.block, event->place + 3, sizeof finding.block);
    add_fates(reading, episode, &finding);
    if (tag.signal)
        screened_describe(reading, episode, &finding);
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
    size_t count = expression_operands(job, event, tag, operands);
    for (size_t i = 0; i < count; i++)
        *VEC_ADD(job, &step.operands) = operands[i];
    step.result = expression_result(job, event, tag);
    *VEC_ADD(job, &reading->report->flow) = step;
}
