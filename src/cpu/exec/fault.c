/* Tells the user where a launch stopped, in terms of the code that they built. */
#include "cpu/exec/machine.h"
#include "cubin/line_image.h"
#include "report/lines.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct {
    const RunningWarp *warp;
    const Node *node;
    unsigned lane;
    bool blames_rewritten_code;
    char cause[400];
} Stop;

static const DecodedSection *own_routine(const Function *function)
{
    return &function->module->routines[function->kernel->parts.items[0].section];
}

/* A twin begins with a jump for each original instruction, to the code that stands for it. */
static const Node *original_node(const Function *twin, const Node *node)
{
    const DecodedSection *rewritten = own_routine(twin), *original = own_routine(twin->original);
    const Node *found = NULL;
    int64_t nearest = -1;
    for (uint32_t i = 0; i < MIN(original->count, rewritten->count); i++) {
        const Operand *target = insn_operand(&rewritten->nodes[i].step.insn, OPERAND_TARGET);
        if (target && target->value <= node->offset && target->value > nearest) {
            nearest = target->value;
            found = &original->nodes[i];
        }
    }
    return found;
}

static SourceLine source_of(Job *job, const Function *function, const Node *node)
{
    LineTable *table = line_table_open(job, kernel_line_image(job, function->kernel));
    SourceLine source = line_table_find(job, table, node->section, node->offset);
    line_table_close(table);
    return source;
}

static void print_place(Job *job, void *argument)
{
    const Stop *stop = argument;
    const ThreadBlock *block = stop->warp->block;
    const Function *function = block->launch->grid->function;
    const Node *node = stop->node, *original = NULL;
    if (function->original && !stop->blames_rewritten_code &&
        node->section == function->kernel->parts.items[0].section)
        original = original_node(function, node);
    if (original) {
        function = function->original;
        node = original;
    }
    char text[INSN_TEXT_SIZE] = "(unknown)";
    if (node->step.insn.form)
        insn_print(function->kernel->arch, &node->step.insn, node->offset, text);
    print_inert(stderr, "  in %s, block (%u,%u,%u), thread (%u,%u,%u)\n  at offset 0x%x%s: %s\n",
                demangle(job, function->name), block->index[0], block->index[1], block->index[2],
                thread_coordinate(stop->warp, stop->lane, 0),
                thread_coordinate(stop->warp, stop->lane, 1),
                thread_coordinate(stop->warp, stop->lane, 2), node->offset,
                function->original ? " of the rewritten code" : "", text);
    SourceLine source = source_of(job, function, node);
    if (source.file)
        print_inert(stderr, "  at %s:%u\n", source.file, source.line);
}

void raise_fault(const RunningWarp *warp, const Step *step, unsigned lane, Fault fault,
                 const char *format, ...)
{
    const ThreadBlock *block = warp->block;
    if (atomic_compare_exchange_strong(&block->launch->fault, &(Fault){FAULT_NONE}, fault) &&
        !block->launch->is_sandbox) {
        Stop stop = {warp, (const Node *)step, lane, fault == FAULT_HAZARD};
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(stop.cause, sizeof stop.cause, format, arguments);
        va_end(arguments);
        complain("%s", stop.cause);
        Job job = {0};
        job_try(&job, print_place, &stop);
        job_release(&job);
    }
    longjmp(*block->stop, 1);
}
