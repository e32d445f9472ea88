/* Post-dominators, loops and live registers, for the schedulers and observers that ask. */
#include "cpu/exec/machine.h"
#include "sass/dominators.h"

/* Over a program's blocks, and one more that stands for the end. */
typedef struct {
    const Program *program;
    Node *nodes;
    uint32_t end;
    Indices *predecessors;
    uint32_t *dominator; /* the immediate post-dominator */
} Graph;

static const Block *block_at(const Graph *graph, uint32_t index)
{
    return &graph->program->blocks.items[index];
}

/* Lanes that leave by a guarded EXIT are not waited for, so it is no edge. */
static void link_backwards(Job *job, Graph *graph)
{
    for (uint32_t b = 0; b < graph->end; b++) {
        const Block *block = block_at(graph, b);
        VEC_EACH (next, &block->successors)
            *VEC_ADD(job, &graph->predecessors[*next]) = b;
        if (!block->successors.count)
            *VEC_ADD(job, &graph->predecessors[graph->end]) = b;
    }
}

static uint32_t *find_dominators(Job *job, const Program *program)
{
    Indices *successors = NEW(job, Indices, program->blocks.count);
    for (size_t b = 0; b < program->blocks.count; b++)
        successors[b] = program->blocks.items[b].successors;
    return post_dominators(job, successors, (uint32_t)program->blocks.count);
}

static const Node *first_node(const Graph *graph, uint32_t block)
{
    return block < graph->end ? &graph->nodes[block_at(graph, block)->first] : NULL;
}

/* The blocks of the loop that starts at `head`, each marked with head + 1. None if the jumps back
   to it come from code that merely lies further down. */
static Indices loop_body(Job *job, const Graph *graph, uint32_t head, uint32_t *marks)
{
    Indices body = {0};
    bool has_latch = false;
    *VEC_ADD(job, &body) = head;
    marks[head] = head + 1;
    for (size_t i = 0; i < body.count; i++) {
        VEC_EACH (earlier, &graph->predecessors[body.items[i]]) {
            if (!i && *earlier < head)
                continue;
            has_latch = true;
            if (marks[*earlier] == head + 1)
                continue;
            if (!*earlier)
                return (Indices){0};
            marks[*earlier] = head + 1;
            *VEC_ADD(job, &body) = *earlier;
        }
    }
    return has_latch ? body : (Indices){0};
}

static void mark_enclosing_regions(const Graph *graph, uint32_t head)
{
    for (uint32_t i = 0; i < head; i++) {
        const Insn *insn = &graph->program->insns[i];
        graph->nodes[i].leaves_loop |=
            insn->op == OP_BSSY && insn_operand(insn, OPERAND_TARGET)->value / INSN_SIZE > head;
    }
}

static void mark_joins(Job *job, const Graph *graph)
{
    uint32_t *marks = NEW(job, uint32_t, graph->end), *smallest = NEW(job, uint32_t, graph->end);
    for (uint32_t b = 0; b < graph->end; b++) {
        Node *last = &graph->nodes[block_at(graph, b)->end - 1];
        last->earliest_join = last->join_after_loop = first_node(graph, graph->dominator[b]);
    }
    for (uint32_t head = 0; head < graph->end; head++) {
        Indices body = loop_body(job, graph, head, marks);
        if (body.count)
            mark_enclosing_regions(graph, block_at(graph, head)->first);
        VEC_EACH (b, &body) {
            if (smallest[*b] && smallest[*b] <= body.count)
                continue;
            smallest[*b] = (uint32_t)body.count;
            uint32_t join = graph->dominator[*b];
            while (join < graph->end && marks[join] == head + 1)
                join = graph->dominator[join];
            Node *last = &graph->nodes[block_at(graph, *b)->end - 1];
            last->is_in_loop = true;
            last->join_after_loop = first_node(graph, join);
            if (last->step.insn.op != OP_BSSY)
                last->leaves_loop = join == graph->dominator[*b];
        }
    }
}

typedef struct {
    const Function *function;
    uint32_t section;
    RegSet *live; /* by node, in the module's job */
} Analysis;

static void analyse(Job *job, void *argument)
{
    const Analysis *analysis = argument;
    const Kernel *kernel = analysis->function->kernel;
    const KernelPart *part = kernel_part(kernel, analysis->section);
    Listing listing =
        part ? part->listing : (Listing){kernel->cubin->sections.items[analysis->section].data};
    listing.registers = RZ + kernel->arch->reserved_registers;
    const Program *program = program_decode(job, kernel->arch, &listing);
    uint32_t end = (uint32_t)program->blocks.count;
    Graph graph = {program, analysis->function->module->routines[analysis->section].nodes, end,
                   NEW(job, Indices, end + 1), find_dominators(job, program)};
    link_backwards(job, &graph);
    mark_joins(job, &graph);
    if (!part)
        return;
    memcpy(analysis->live, program_liveness(job, program).before, program->count * sizeof(RegSet));
    for (uint32_t i = 0; i < program->count; i++)
        graph.nodes[i].live = &analysis->live[i];
}

/* Code whose flow is not known keeps its nulls, which are safe. */
static void analyse_sections(Job *job, void *argument)
{
    const Function *function = argument;
    const Cubin *cubin = function->module->cubin;
    uint32_t own = function->kernel->parts.items[0].section;
    VEC_EACH (symbol, &cubin->symbols) {
        uint32_t section = (uint32_t)(symbol_section(cubin, symbol) - cubin->sections.items);
        DecodedSection *code = &function->module->routines[section];
        bool is_callee = symbol_is_function(symbol) && !symbol->header.st_value &&
                         !(symbol->header.st_other & STO_CUDA_ENTRY);
        if (!code->nodes || code->is_analysed || (section != own && !is_callee))
            continue;
        code->is_analysed = true;
        Job scratch = {0};
        job_try(&scratch, analyse,
                &(Analysis){function, section, NEW(job, RegSet, section == own ? code->count : 0)});
        job_release(&scratch);
    }
}

void function_analyse(const Function *function)
{
    Module *module = function->module;
    pthread_mutex_lock(&module->lock);
    if (!module->routines[function->kernel->parts.items[0].section].is_analysed)
        job_try(&module->job, analyse_sections, (void *)function);
    pthread_mutex_unlock(&module->lock);
}
