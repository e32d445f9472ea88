/* Linking a cubin in host memory, and decoding a function's code once. */
#include "cpu/async/async.h"
#include "cpu/decoded.h"
#include "cubin/attributes.h"

#include <stdlib.h>

enum {
    VARIABLE_ALIGNMENT = 256,
    LARGEST_SECTION = 1 << 30
};

static uint64_t symbol_address(const Module *module, const Symbol *symbol)
{
    const Section *home = symbol_section(module->cubin, symbol);
    size_t index = (size_t)(home - module->cubin->sections.items);
    if (!index)
        return system_call_address(symbol->name);
    uint64_t base = section_is_code(home) ? module->code_address + ((uint64_t)index << 32)
                                          : (uint64_t)module->sections[index];
    return base + symbol->header.st_value;
}

static uint64_t named_address(const Module *module, const Relocation *relocation)
{
    return symbol_address(module, &module->cubin->symbols.items[relocation->symbol]);
}

static bool holds_data(const Section *section)
{
    return section_is_global(section) || (starts_with(section->name, ".nv.constant") &&
                                          !starts_with(section->name, ".nv.constant0"));
}

static void link_data(Job *job, Module *module)
{
    const Cubin *cubin = module->cubin;
    for (size_t i = 0; i < cubin->sections.count; i++) {
        const Section *section = &cubin->sections.items[i];
        uint64_t size = section->header.sh_size;
        if (!holds_data(section) || !size)
            continue;
        if (size > LARGEST_SECTION)
            fail(job, REASON_TOO_LARGE, "variables of more than 1 GiB");
        uint64_t start =
            align_up((uint64_t)job_alloc(job, size + VARIABLE_ALIGNMENT, 1), VARIABLE_ALIGNMENT);
        module->sections[i] = (uint8_t *)start;
        if (section->data.size)
            memcpy(module->sections[i], section->data.data, section->data.size);
        *VEC_ADD(job, &module->regions) = start;
        if (!memory_add((Region){start, size}))
            fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    }
    for (size_t i = 0; i < cubin->sections.count; i++) {
        const Section *section = &cubin->sections.items[i];
        VEC_EACH (relocation, &section->relocations) {
            if (!module->sections[i])
                break;
            relocation_apply(relocation, named_address(module, relocation), module->sections[i],
                             section->data.size);
        }
    }
}

typedef struct {
    Module *module;
    Bytes image;
} Load;

static void load(Job *job, void *argument)
{
    const Load *what = argument;
    Module *module = what->module;
    const Cubin *cubin = module->cubin = cubin_read(
        job, (Bytes){job_copy(job, what->image.data, what->image.size), what->image.size});
    arch_require(job, cubin->sm, "the code is for");
    if (cubin->header.e_type != ET_EXEC)
        fail(job, REASON_NO_CODE, "the code is relocatable; link it with nvcc -dlink");
    module->sections = NEW(job, uint8_t *, cubin->sections.count);
    module->routines = NEW(job, DecodedSection, cubin->sections.count);
    module->functions = NEW(job, Function, cubin->symbols.count);
    link_data(job, module);
}

Module *module_load(Bytes image, Failure *failure)
{
    Module *module = malloc(sizeof *module);
    if (!module) {
        *failure = (Failure){REASON_OUT_OF_MEMORY, "out of memory"};
        return NULL;
    }
    static _Atomic uint32_t loaded;
    *module = (Module){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .code_address = (uint64_t)(2 + loaded++ % 0x8000) << 48};
    if (job_try(&module->job, load, &(Load){module, image}))
        return module;
    *failure = module->job.failure;
    module_unload(module);
    return NULL;
}

void module_unload(Module *module)
{
    VEC_EACH (start, &module->regions)
        memory_remove(*start);
    decoded_free(module);
    loose_code_free(module);
    job_release(&module->job);
    free(module);
}

const Cubin *module_cubin(const Module *module)
{
    return module->cubin;
}

size_t module_constant_size(const Module *module)
{
    const Cubin *cubin = module->cubin;
    return cubin->constants ? cubin->sections.items[cubin->constants].header.sh_size : 0;
}

uint64_t module_variable(const Module *module, const char *name, size_t *size)
{
    VEC_EACH (symbol, &module->cubin->symbols) {
        if (symbol_is_variable(symbol) && holds_data(symbol_section(module->cubin, symbol)) &&
            !strcmp(symbol->name, name)) {
            *size = symbol->header.st_size;
            return symbol_address(module, symbol);
        }
    }
    return 0;
}

/* Before sm_90, a constant mask is not listed. It stands in the test of convergence that leads to
   `node`, if that comes after the last meeting. */
static uint32_t tested_lanes(const Node *first, const Node *node)
{
    const Operand *tested = NULL;
    while (node > first) {
        const Insn *insn = &(--node)->step.insn;
        if (tested && regset_has(&insn->defs, FIRST_UREG + tested->reg)) {
            const Operand *number = insn_operand(insn, OPERAND_IMMEDIATE);
            return insn->op == OP_UMOV && number ? (uint32_t)number->value : ALL_LANES;
        }
        if (!tested && insn->op == OP_BRA && WHICH(insn, "DIV", "CONV") < 2) {
            tested = insn_operand(insn, OPERAND_UREG);
            if (!tested || tested->negated)
                break;
        } else if (!tested && insn->flow == FLOW_MEET) {
            break;
        }
    }
    return ALL_LANES;
}

static bool runs_into_return(const Node *node)
{
    while (node->step.insn.flow == FLOW_NEXT && node->step.insn.op != OP_COUNT)
        node++;
    return node->step.insn.op == OP_RET;
}

/* Before sm_90, lanes that have diverged exchange values in a helper, behind a WARPSYNC of the same
   mask. */
static void mark_exchanges_in_helper(Node *meeting)
{
    if (meeting->step.insn.op != OP_WARPSYNC || !runs_into_return(meeting + 1))
        return;
    const Operand *named = insn_named_lanes(&meeting->step.insn);
    uint8_t members = named && named->kind == OPERAND_REG ? named->reg : RZ;
    for (Node *node = meeting + 1; node->step.run; node++) {
        Op op = node->step.insn.op;
        if (op == OP_SHFL || op == OP_VOTE || op == OP_VOTEU || op == OP_MATCH || op == OP_REDUX) {
            node->is_collective = true;
            node->members = members;
            node->left_out =
                named && named->kind == OPERAND_IMMEDIATE ? ~(uint32_t)named->value : 0;
        }
        if (regset_has(&node->step.insn.defs, members))
            return;
    }
}

/* Turing votes on whether all agree by comparing a ballot with the lanes that are there, which it
   reads just afterwards. */
static void mark_head_count(Node *ballot)
{
    enum {
        FARTHEST = 4
    };
    if (!ballot->is_collective || ballot->step.insn.op != OP_VOTE)
        return;
    for (Node *node = ballot + 1; node <= ballot + FARTHEST && node->step.run; node++) {
        const Insn *insn = &node->step.insn;
        if (regset_has(&node[-1].step.insn.defs, ballot->members))
            return;
        if (insn->op == OP_VOTEU && insn->operands[insn->operand_count - 1].reg == PT) {
            node->is_collective = true;
            node->members = ballot->members;
            node->left_out = ballot->left_out;
            return;
        }
    }
}

/* Two lists correspond: the instructions, and the register that holds the mask of each. */
static void mark_listed_collectives(Job *job, Bytes attributes, DecodedSection code)
{
    enum {
        VECTOR_REGISTER = 0x05000000
    };
    Attribute offsets = {0}, masks = {0};
    for (Attribute attribute; attribute_next(job, &attributes, &attribute);) {
        if (attribute.id == ATTR_COOP_GROUP_OFFSETS)
            offsets = attribute;
        if (attribute.id == ATTR_COOP_GROUP_MASKS)
            masks = attribute;
    }
    for (size_t i = 0; i < attribute_words(&offsets); i++) {
        Node *node = &code.nodes[MIN(attribute_word(job, &offsets, i) / INSN_SIZE, code.count)];
        uint32_t mask = i < attribute_words(&masks) ? attribute_word(job, &masks, i) : 0;
        node->is_collective |= node->step.run || node->step.insn.op == OP_NOP;
        node->members = (uint8_t)MIN(mask - VECTOR_REGISTER, RZ);
        if (node->members == RZ && node->step.arch->sm < 90)
            node->left_out = ~tested_lanes(code.nodes, node);
    }
}

static void classify(Node *node)
{
    const Insn *insn = &node->step.insn;
    Op op = insn->op;
    node->members = RZ;
    node->is_collective = op == OP_HMMA || op == OP_IMMA || op == OP_DMMA || op == OP_MOVM ||
                          op == OP_LDSM || op == OP_STSM || is_group_product(insn) ||
                          (op == OP_BAR && insn_has(insn, "ARV"));
    node->shares_memory = insn_operand(insn, OPERAND_ADDRESS) && node->step.run && op != OP_LDL &&
                          op != OP_STL && op != OP_QSPC && op != OP_CCTL;
}

/* A step that nothing prepares has no handler, and faults only if it is reached. */
void decode_nodes(Module *module, const DecodedSection *code, const uint8_t *text)
{
    const Arch *arch = arch_find(module->cubin->sm);
    for (uint32_t i = 0; i <= code->count; i++) {
        Node *node = &code->nodes[i];
        Step *step = &node->step;
        step->arch = arch;
        node->code = code;
        node->offset = i * INSN_SIZE;
        if (i == code->count || !insn_decode(arch, text + node->offset, node->offset, &step->insn))
            step->insn = (Insn){.op = OP_COUNT, .guard = {.kind = OPERAND_PRED, .reg = PT}};
        else if (!prepare_integer(step) && !prepare_float(step) && !prepare_access(step) &&
                 !prepare_exchange(step) && !prepare_matrix(step) && !prepare_async(step))
            step->run = NULL;
        node->number = module->node_count++;
        classify(node);
    }
}

typedef struct {
    Module *module;
    uint32_t section;
} Decoding;

static void decode_section(Job *job, void *argument)
{
    Module *module = ((const Decoding *)argument)->module;
    uint32_t index = ((const Decoding *)argument)->section;
    const Section *section = &module->cubin->sections.items[index];
    uint32_t count = (uint32_t)(section->data.size / INSN_SIZE);
    uint8_t *text = job_copy(job, section->data.data, section->data.size);
    Node *nodes = NEW(job, Node, count + 1);
    const Arch *arch = arch_find(module->cubin->sm);
    VEC_EACH (relocation, &section->relocations) {
        uint64_t address = named_address(module, relocation);
        if (relocation_is_address(relocation))
            relocation_apply(relocation, address, text, section->data.size);
        else
            nodes[relocation->offset / INSN_SIZE].callee = address + (uint64_t)relocation->addend;
    }
    decode_nodes(module, &(DecodedSection){nodes, count}, text);
    for (uint32_t i = 0; i <= count; i++) {
        nodes[i].code = &module->routines[index];
        nodes[i].section = index;
    }
    VEC_EACH (info, &module->cubin->sections) {
        if (info->header.sh_type == SHT_CUDA_INFO && info->owner == index)
            mark_listed_collectives(job, info->data, (DecodedSection){nodes, count});
    }
    for (uint32_t i = 0; arch->sm < 90 && i < count; i++) {
        mark_exchanges_in_helper(&nodes[i]);
        if (arch->sm < 80)
            mark_head_count(&nodes[i]);
    }
    size_t size = (count + 1) * sizeof *nodes;
    Node *kept = malloc(size);
    if (!kept)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    module->routines[index] = (DecodedSection){memcpy(kept, nodes, size), count,
                                               module->code_address + ((uint64_t)index << 32)};
}

bool module_decode(Module *module, uint32_t section)
{
    Job scratch = {0};
    bool is_decoded = job_try(&scratch, decode_section, &(Decoding){module, section});
    job_release(&scratch);
    return is_decoded;
}

static void read_limits(Job *job, const Cubin *cubin, Function *function)
{
    enum {
        ATTR_MAX_THREADS = 0x05,
        ATTR_CLUSTER_SHAPE = 0x3d,
        ATTR_EXPLICIT_CLUSTER = 0x3e
    };
    uint32_t reserved = function->kernel->arch->reserved_shared;
    uint32_t symbol = function->kernel->symbol, own = cubin->symbols.items[symbol].header.st_shndx;
    VEC_EACH (section, &cubin->sections) {
        if (section->owner == own && starts_with(section->name, ".nv.shared."))
            function->shared_size = (uint32_t)(MAX(section->header.sh_size, reserved) - reserved);
        if (section->header.sh_type != SHT_CUDA_INFO || (section->owner && section->owner != own))
            continue;
        Bytes rest = section->data;
        for (Attribute attribute; attribute_next(job, &rest, &attribute);) {
            if (attribute.id == ATTR_MAX_THREADS)
                function->max_threads = attribute_word(job, &attribute, 0) *
                                        attribute_word(job, &attribute, 1) *
                                        attribute_word(job, &attribute, 2);
            for (unsigned axis = 0; attribute.id == ATTR_CLUSTER_SHAPE && axis < 3; axis++)
                function->cluster[axis] = attribute_word(job, &attribute, axis);
            function->needs_cluster |= attribute.id == ATTR_EXPLICIT_CLUSTER;
            if (attribute.id == ATTR_MIN_STACK_SIZE &&
                attribute_word(job, &attribute, 0) == symbol &&
                attribute_word(job, &attribute, 1) != UINT32_MAX)
                function->stack_size = attribute_word(job, &attribute, 1);
        }
    }
}

typedef struct {
    Module *module;
    uint32_t symbol;
} Opening;

static void decode_function(Job *job, Module *module, uint32_t symbol)
{
    uint16_t home = module->cubin->symbols.items[symbol].header.st_shndx;
    if (!module->routines[home].nodes && !module_decode(module, home))
        fail(job, REASON_DAMAGED_IMAGE, "its code cannot be decoded");
}

/* Any separately compiled function may be reached through a pointer. */
static void open_function(Job *job, void *argument)
{
    const Opening *opening = argument;
    Module *module = opening->module;
    const Cubin *cubin = module->cubin;
    const Symbol *own = &cubin->symbols.items[opening->symbol];
    Function function = {module, own->name, kernel_open_alone(job, cubin, opening->symbol),
                         .max_threads = 0};
    read_limits(job, cubin, &function);
    decode_function(job, module, opening->symbol);
    VEC_EACH (symbol, &cubin->separate)
        decode_function(job, module, *symbol);
    module->functions[opening->symbol] = function;
}

const Function *module_function(Module *module, const char *name)
{
    uint32_t symbol = cubin_find_kernel(module->cubin, name);
    const Function *function = &module->functions[symbol];
    pthread_mutex_lock(&module->lock);
    bool opened = symbol && (function->name ||
                             job_try(&module->job, open_function, &(Opening){module, symbol}));
    pthread_mutex_unlock(&module->lock);
    return opened ? function : NULL;
}
