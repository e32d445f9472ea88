/* Tells the user where a launch stopped, in terms of the code that they built. The program's own
   fault is a finding. What the device lacks leaves the launch unchecked. */
#include "base/demangle.h"
#include "base/inert.h"
#include "cpu/observer.h"
#include "cubin/line_image.h"
#include "report/collect/source/lines.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct {
    const RunningWarp *warp;
    unsigned lane;
    Fault fault;
    const Function *function;
    const Node *node;
    char cause[400];
    bool is_published;
} Stop;

static const DecodedSection *routine_named(const Module *module, const char *name)
{
    for (size_t i = 0; i < module->cubin->sections.count; i++)
        if (!strcmp(module->cubin->sections.items[i].name, name))
            return &module->routines[i];
    return NULL;
}

/* Each routine of a twin has a jump for each original instruction, to the code that stands for it.
   They come last if the first of them leads to the start, and else first. */
static const Node *find_jumps(const DecodedSection *rewritten, uint32_t count)
{
    uint32_t end = rewritten->count;
    while (end > count && rewritten->nodes[end - 1].step.insn.op == OP_NOP)
        end--;
    const Node *last = &rewritten->nodes[MAX(end, count) - count];
    const Operand *target = insn_operand(&last->step.insn, OPERAND_TARGET);
    return target && !target->value ? last : rewritten->nodes;
}

static const Node *original_node(const Function *twin, const Node *node)
{
    const DecodedSection *rewritten = node->code;
    if (!node->section)
        return NULL;
    if (rewritten->address >> 48 != twin->module->code_address >> 48)
        return node;
    const DecodedSection *original = routine_named(
        twin->original->module, twin->module->cubin->sections.items[node->section].name);
    const Node *found = NULL;
    int64_t nearest = -1;
    if (!original || !original->nodes)
        return NULL;
    if (original->count == rewritten->count) /* it has no probes */
        return &original->nodes[node->offset / INSN_SIZE];
    const Node *jumps = find_jumps(rewritten, original->count);
    for (uint32_t i = 0; i < MIN(original->count, rewritten->count); i++) {
        const Operand *target = insn_operand(&jumps[i].step.insn, OPERAND_TARGET);
        if (target && target->value <= node->offset && target->value > nearest) {
            nearest = target->value;
            found = &original->nodes[i];
        }
    }
    return found;
}

static SourceLine line_of_stop(Job *job, const Stop *stop)
{
    LineTable *table = line_table_open(job, kernel_line_image(job, stop->function->kernel));
    SourceLine source = line_table_find(job, table, stop->node->section, stop->node->offset);
    line_table_close(table);
    return source;
}

static const char *thread_of(Job *job, const Stop *stop)
{
    const uint32_t *block = stop->warp->block->index;
    return job_format(job, "block (%u,%u,%u), thread (%u,%u,%u)", block[0], block[1], block[2],
                      thread_coordinate(stop->warp, stop->lane, 0),
                      thread_coordinate(stop->warp, stop->lane, 1),
                      thread_coordinate(stop->warp, stop->lane, 2));
}

static void instruction_of(const Stop *stop, char text[INSN_TEXT_SIZE])
{
    const Node *node = stop->node;
    snprintf(text, INSN_TEXT_SIZE, "(unknown)");
    if (node->step.insn.form)
        insn_print(stop->function->kernel->arch, &node->step.insn, node->offset, text);
}

static void print_place(Job *job, void *argument)
{
    const Stop *stop = argument;
    char text[INSN_TEXT_SIZE];
    instruction_of(stop, text);
    print_inert(stderr, "  in %s, %s\n  at offset 0x%x%s: %s\n",
                demangle(job, stop->function->name), thread_of(job, stop), stop->node->offset,
                stop->function->original ? " of the rewritten code" : "", text);
    SourceLine source = line_of_stop(job, stop);
    if (source.file)
        print_inert(stderr, "  at %s:%u\n", source.file, source.line);
}

static void publish(Job *job, void *argument)
{
    static const struct {
        const char *name, *title;
    } faults[] = {
        [FAULT_ADDRESS] = {"address", "illegal address"},
        [FAULT_MISALIGNED] = {"alignment", "misaligned address"},
        [FAULT_ASSERT] = {"assertion", "failed assertion"},
        [FAULT_TRAP] = {"trap", "trap"},
        [FAULT_HAZARD] = {"hazard", "register hazard"},
    };
    Stop *stop = argument;
    const ThreadBlock *block = stop->warp->block;
    const LaunchMark *mark = &block->launch->grid->mark;
    Draft draft = {"fault", faults[stop->fault].title, SEVERITY_ERROR};
    *VEC_ADD(job, &draft.places) =
        (DraftPlace){code_reference(mark->log, stop->function, stop->node), "faults",
                     job_format(job, "%s, in %s", stop->cause, thread_of(job, stop))};
    *VEC_ADD(job, &draft.details) = (Detail){"fault", faults[stop->fault].name};
    for (unsigned axis = 0; axis < 3; axis++) {
        draft.block[axis] = block->index[axis];
        draft.thread[axis] = thread_coordinate(stop->warp, stop->lane, axis);
    }
    LaunchMark heeded = *mark; /* a fault ends the context, so it cannot be ignored */
    heeded.place.is_ignored = false;
    stop->is_published = finding_publish(&heeded, &draft);
}

static void note_shortfall(const Stop *stop, Failure *shortfall)
{
    char text[INSN_TEXT_SIZE];
    instruction_of(stop, text);
    shortfall->reason = REASON_UNFINISHED;
    snprintf(shortfall->message, sizeof shortfall->message,
             "the CPU device cannot run %.100s, at offset 0x%x", text, stop->node->offset);
}

static void tell(Stop *stop)
{
    Launch *launch = stop->warp->block->launch;
    const Node *original = stop->function->original && stop->fault != FAULT_HAZARD
                               ? original_node(stop->function, stop->node)
                               : NULL;
    if (original) {
        stop->function = stop->function->original;
        stop->node = original;
    }
    Job job = {0};
    if (stop->fault == FAULT_UNSUPPORTED)
        note_shortfall(stop, &launch->shortfall);
    else if (launch->grid->mark.log)
        job_try(&job, publish, stop);
    if (!stop->is_published) {
        complain("%s", stop->cause);
        job_try(&job, print_place, stop);
    }
    job_release(&job);
}

void raise_fault(const RunningWarp *warp, const Step *step, unsigned lane, Fault fault,
                 const char *format, ...)
{
    const ThreadBlock *block = warp->block;
    if (atomic_compare_exchange_strong(&block->launch->fault, &(Fault){FAULT_NONE}, fault) &&
        !block->launch->is_sandbox) {
        Stop stop = {warp, lane, fault, block->launch->grid->function, (const Node *)step};
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(stop.cause, sizeof stop.cause, format, arguments);
        va_end(arguments);
        tell(&stop);
    }
    longjmp(*block->stop, 1);
}
