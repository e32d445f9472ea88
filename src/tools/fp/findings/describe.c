#include "tools/fp/findings/describe.h"

#include "tools/fp/findings/expression.h"
#include "tools/fp/findings/launch/screened.h"
#include "tools/fp/findings/memory/tensors.h"
#include "tools/fp/probes/scan.h"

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
    FpTag tag = SITE_TAG(code, site);
    tag = fp_is_loss(tag) ? fp_losing_operation(tag) : tag;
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

/* The lines of a backward pass are those of its forward one. */
static SourceLine line_to_edit(HostCall call)
{
    return call.forward.file ? call.forward : call.source;
}

bool describe_lines_differ(const Reading *reading, HostPlace place, Code *code, uint32_t site,
                           const Ending *ending)
{
    HostCall start = describe_call(reading, code, site, place);
    HostCall end = describe_call(reading, ending->code, ending->site, ending->place);
    SourceLine a = line_to_edit(start), b = line_to_edit(end);
    return !start.is_guessed && !end.is_guessed && source_is_users(a) && source_is_users(b) &&
           (a.line != b.line || strcmp(a.file, b.file) != 0);
}

static const char *format_name(FpFormat format)
{
    return fp_layouts[format].name ? fp_layouts[format].name : "?";
}

static void add_fates(const Reading *reading, const Episode *episode, Finding *finding)
{
    static const char *const names[] = {"memory", "host", "crash", "branch", "killed"};
    const Ending *endings = episode->endings, *end = endings + episode->ending_count;
    bool is_known = false;
    for (const Ending *ending = endings; ending < end; ending++)
        is_known |=
            !ending->is_last_resort && ending->kind != FATE_CRASH &&
            (ending->kind == FATE_MEMORY ? ending->launch >= episode->last_store && episode->unread
                                         : ending->severity != SEVERITY_NOTE);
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
                     ending->as_nan,
                     .is_inferred = ending->is_inferred};
        if (ending->code) {
            fate.offset = ending->code->sites[ending->site].place.offset;
            fate.instruction = code_instruction_text(reading->job, ending->code, ending->site);
            fate.sass = code_sass(reading->job, reading->log, ending->code, ending->site);
        }
        *VEC_ADD(reading->job, &finding->fates) = fate;
    }
}

static Provenance describe_trace(const Reading *reading, const Episode *episode)
{
    static const char *const reasons[] = {"copies", "unchecked", "skipped"};
    const Trace *trace = &episode->trace;
    FpTag tag = SITE_TAG(episode->identity.code, episode->identity.site);
    Provenance from = {"unknown", "from memory whose writer is not known",
                       tag.operation == FP_LOAD ? event_address(&episode->event) : 0};
    from.is_inferred = !from.address || (trace->write.kind == NOTE_FROM_HOST &&
                                         trace->write.detail & FOUND_UNSEARCHED);
    /* Only a load shows the bits as they were. */
    bool is_poison =
        trace->write.kind == NOTE_ALLOCATE && trace->write.detail && tag.operation == FP_LOAD &&
        (uint8_t)(episode->event.inputs[0] >> (tag.source == FP_F32 ? 24 : 8)) == POISON_BYTE;
    if (trace->suspect_count && !is_poison &&
        (!trace->write_holds_it || trace->write.kind == NOTE_ALLOCATE)) {
        from.is_inferred = true;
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
    } else if (trace->write.kind == NOTE_FROM_HOST && trace->write_holds_it) {
        from.what = "host-copy";
        from.text = "from the host, by a copy";
    } else if (trace->write.kind == NOTE_FILL && trace->write_holds_it) {
        from.what = "fill";
        from.text = job_format(reading->job, "from memory that was filled with 0x%08" PRIx32,
                               (uint32_t)trace->write.detail);
    } else {
        return from;
    }
    from.source = describe_call(reading, NULL, 0, trace->write.place).source;
    return from;
}

Finding describe_site(const Reading *reading, Code *code, uint32_t site, const Event *event,
                      HostPlace place)
{
    Finding finding = {.kernel = code->name,
                       .launch = event->base.launches_before + event->launch,
                       .replay = event->base.replay,
                       .offset = code->sites[site].place.offset,
                       .instruction = code_instruction_text(reading->job, code, site),
                       .sass = code_sass(reading->job, reading->log, code, site),
                       .symbol = code->symbol,
                       .device_stack = code_stack(reading->job, reading->log, code, site),
                       .call = describe_call(reading, code, site, place)};
    finding.is_inferred = finding.call.is_guessed;
    finding.source = finding.call.source;
    memcpy(finding.thread, event->place, sizeof finding.thread);
    memcpy(finding.block, event->place + 3, sizeof finding.block);
    return finding;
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
    FpTag tag = SITE_TAG(code, event->site); /* for a constant, where it was first seen */
    Finding finding = describe_site(reading, code, identity->site, event, episode->place);
    finding.kind = kinds[identity->kind][0];
    finding.title = kinds[identity->kind][1];
    finding.format = format_name(episode->format);
    finding.operation = expression_text(job, code, event);
    finding.tensor = tensors_describe(reading, episode);
    finding.count = episode->count;
    finding.count_is_exact = episode->count_is_exact;
    finding.cause_link = episode->cause_link;
    finding.cause_is_inferred = episode->cause_is_inferred;
    finding.last_step = episode->last_step;
    finding.is_inferred |= episode->is_inferred;
    finding.value = identity->kind == FP_BORN_NAN ? "nan" : expression_result(job, event, tag);
    if (identity->origin == ORIGIN_CONSTANT) {
        FpOperation operation = SITE_TAG(code, identity->site).operation;
        bool is_constant = operation == FP_INF_CONSTANT || operation == FP_NAN_CONSTANT;
        finding.operation =
            job_format(job, "%s from %s", identity->kind == FP_BORN_NAN ? "a NaN" : "an Inf",
                       episode->was_hushed ? "a step of the kernel whose check was off"
                       : !is_constant      ? "a constant, an argument or integer arithmetic"
                       : episode->nature == NATURE_MASK ? "a constant"
                                                        : "a math function or a constant");
        if (identity->kind != FP_BORN_NAN)
            finding.value = episode->may_be_negative ? "-inf" : "inf";
    }
    if (identity->origin == ORIGIN_LOADED)
        finding.came_from = describe_trace(reading, episode);
    const char *operands[3];
    size_t count =
        identity->origin == ORIGIN_CONSTANT ? 0 : expression_operands(job, event, tag, operands);
    for (size_t i = 0; i < (tag.operation == FP_EXP ? MIN(count, 1) : count); i++)
        *VEC_ADD(job, &finding.operands) = operands[i];
    add_fates(reading, episode, &finding);
    if (tag.signal)
        screened_describe(reading, episode, &finding);
    return finding;
}

static const char *step_name(FpOperation operation, uint32_t outcomes)
{
    bool compares = operation == FP_EXTREME || operation == FP_EXTREME3 || operation == FP_SELECT ||
                    operation == FP_COMPARE || operation == FP_TEST;
    if (operation == FP_LOAD || operation == FP_FROM_SHARED)
        return "load";
    if (outcomes & FP_BIRTHS || operation == FP_MATRIX)
        return "appearance";
    if (operation >= FP_TO_SHARED)
        return "store";
    bool stops = outcomes & (fp_any_operand(CLASS_INF, CLASS_FINITE) |
                             fp_any_operand(CLASS_NAN, CLASS_FINITE));
    return compares ? "comparison" : stops ? "disappearance" : "propagation";
}

void describe_step(const Reading *reading, Code *code, const Event *event, HostPlace place)
{
    Job *job = reading->job;
    FpTag tag = SITE_TAG(code, event->site);
    const char *operands[3];
    size_t count = expression_operands(job, event, tag, operands);
    /* clang-format off */
    json_t *step = json_pack("{ss so so ss ss so ss?}",
        "what", step_name(tag.operation, event->outcomes), "kernel", json_of_bytes(code->name),
        "launch", json_of_count(event->base.launches_before + event->launch),
        "format", format_name(tag.result ? tag.result : tag.source),
        "instruction", code_instruction_text(job, code, event->site),
        "operands", json_of_list(operands, count), "result", expression_result(job, event, tag));
    /* clang-format on */
    json_array_append_new(
        report_list(job, reading->report, "flow"),
        with_source(describe_call(reading, code, event->site, place).source, step));
}
