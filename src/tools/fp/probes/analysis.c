/* Facts only ever get added to a value, so they settle when passed along the graph. */
#include "tools/fp/probes/analysis.h"

Source fp_source(const FpAnalysis *analysis, uint32_t index, const Operand *operand, unsigned word)
{
    bool is_register = operand->kind == OPERAND_REG || operand->kind == OPERAND_UREG;
    if (!is_register || operand->reg == RZ)
        return (Source){NO_NODE};
    return values_read(&analysis->values, index,
                       (operand->kind == OPERAND_UREG ? FIRST_UREG : 0) + operand->reg + word);
}

FpValue fp_value(const FpAnalysis *analysis, Source source)
{
    if (source.node == NO_NODE)
        return (FpValue){0};
    FpValue value = analysis->known[source.node];
    if (source.node == value.producer)
        value.part = source.part;
    if (value.format == FP_F64)
        value.format = source.part % 2 ? FP_F64_HIGH : FP_F64_LOW;
    return value;
}

unsigned fp_local_cell(const Insn *insn, unsigned word)
{
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS);
    bool is_known = (insn->op == OP_LDL || insn->op == OP_STL) && place->reg == STACK_POINTER;
    return is_known ? (unsigned)(place->value / 4 + word) % (FP_LOCAL_CELLS - 1)
                    : FP_LOCAL_CELLS - 1;
}

bool fp_reads_half_of_double(const FpAnalysis *analysis, uint32_t index)
{
    FpUse use = analysis->uses[index];
    for (unsigned k = 0; use.tag.source == FP_F32 && k < fp_operand_count(use.tag.operation); k++) {
        FpValue value = fp_value(analysis, fp_source(analysis, index, &use.operands[k], 0));
        if (is_half_of_double(value) && (value.stated || use.tag.operation >= FP_SELECT))
            return true;
    }
    return false;
}

static bool has_producer(FpValue value)
{
    return value.loaded || value.matrix;
}

static void include(FpValue *into, FpValue other)
{
    if (other.format && into->format && other.format != into->format) {
        into->unsure = true;
        into->disputed |= other.stated && into->stated;
    }
    if (!into->format || (other.stated && !into->stated))
        into->format = other.format;
    if (has_producer(other) && has_producer(*into) && into->producer != other.producer)
        into->several = true;
    if (has_producer(other) && (!has_producer(*into) || (other.matrix && !into->matrix))) {
        into->producer = other.producer;
        into->part = other.part;
    }
    bool takes_exchange = other.exchanged && !has_producer(other) && !has_producer(*into);
    into->mixed |= takes_exchange && into->exchanged && into->producer != other.producer;
    if (takes_exchange && !into->exchanged) {
        into->producer = other.producer;
        into->part = other.part;
    }
    into->flags |= other.flags;
}

/* The integer that is all ones, or INT_MAX, reads as a NaN. */
static bool is_integer_constant(const Operand *operand)
{
    return operand->kind == OPERAND_IMMEDIATE && (operand->value & 0x7fc00000) == 0x7fc00000 &&
           (operand->value & 0x3fffff);
}

static bool moves_pair(const Insn *insn)
{
    return (insn->op == OP_MOV || insn->op == OP_UMOV || insn->op == OP_SEL ||
            insn->op == OP_USEL) &&
           insn->operands[0].width == 2;
}

/* How the compiler packs and unpacks halves, and handles signs. */
static bool moves_bits(const Insn *insn)
{
    const Operand *factor = &insn->operands[2];
    return insn->op == OP_PRMT || insn->op == OP_LOP3 || insn->op == OP_SHF ||
           (insn->op == OP_IMAD && factor->kind == OPERAND_IMMEDIATE && factor->value == 1 << 16);
}

/* As in a test of whether both are 0. Halves are packed by other instructions. */
static bool joins_two_loads(const FpAnalysis *a, uint32_t index)
{
    const Insn *insn = &a->program->insns[index];
    const Operand *operands = insn->operands;
    return insn->op == OP_LOP3 && operand_is_zero(&operands[4]) &&
           fp_value(a, fp_source(a, index, &operands[2], 0)).loaded &&
           fp_value(a, fp_source(a, index, &operands[3], 0)).loaded;
}

static bool is_wide(const FpAnalysis *a, uint32_t index, const Operand *operand)
{
    return fp_value(a, fp_source(a, index, operand, 0)).wide;
}

/* Other distances are those of index arithmetic, on a register that once held a result. */
static bool is_narrowing(Operand shift, bool is_left)
{
    int64_t down = is_left ? 32 - shift.value : shift.value;
    return shift.kind == OPERAND_IMMEDIATE && down >= 10 && down <= 24;
}

/* Whether it moves the sign and exponent of an f32 or f64 result to lower bits. The compiler's own
   PRMTs name any register for the bytes that do not matter. */
static bool shifts_result_down(const FpAnalysis *a, uint32_t index)
{
    const Insn *insn = &a->program->insns[index];
    const Operand *operands = insn->operands;
    if (insn->op == OP_SHF)
        return insn_has(insn, "R") && is_narrowing(operands[2], false) &&
               is_wide(a, index, &operands[3]);
    if (insn->op == OP_LEA) /* its first source follows a predicate */
        return insn_has(insn, "HI") && is_narrowing(operands[insn->operand_count - 1], true) &&
               is_wide(a, index, &operands[2]);
    for (unsigned byte = 0;
         insn->op == OP_PRMT && operands[2].kind == OPERAND_IMMEDIATE && byte < 3; byte++) {
        unsigned choice = operands[2].value >> 4 * byte & 15;
        if ((choice == 3 || choice == 7) && is_wide(a, index, &operands[choice == 3 ? 1 : 3]))
            return true;
    }
    return false;
}

/* Some attention kernels are given their mask's value. */
static bool selects_argument(const FpAnalysis *a, uint32_t index)
{
    const Program *program = a->program;
    const Insn *insn = &program->insns[index];
    if (insn->op != OP_SEL && insn->op != OP_FSEL)
        return false;
    SOURCES_EACH (source, &a->values, index) {
        const Insn *maker = source->node < program->count ? &program->insns[source->node] : NULL;
        if (maker && fp_moves_whole_words(maker) && insn_operand(maker, OPERAND_CONSTANT))
            return true;
    }
    return insn_operand(insn, OPERAND_CONSTANT);
}

static FpValue of_integer_instruction(const FpAnalysis *a, uint32_t index, FpValue all)
{
    const Insn *insn = &a->program->insns[index];
    if (insn->op == OP_SHFL) { /* its other operands name lanes */
        all = fp_value(a, fp_source(a, index, &insn->operands[2], 0));
        all.several = all.mixed = true;
    }
    const FpRole *role = &a->roles[index];
    for (unsigned i = 0; insn->op != OP_FSEL && !role->constant && i < insn->operand_count; i++)
        all.disputed |= is_integer_constant(&insn->operands[i]);
    all.unsure |= all.disputed;
    all.returned = false;
    for (unsigned i = 1;
         fp_moves_whole_words(insn) && insn->op != OP_SHFL && i < insn->operand_count; i++)
        all.constant |= insn->operands[i].kind == OPERAND_IMMEDIATE && insn->operands[i].value;
    const Operand *given = insn_operand(insn, OPERAND_IMMEDIATE);
    all.nan_byte |= fp_moves_whole_words(insn) && given && given->value == INT8_MAX;
    all.constant |= insn_operand(insn, OPERAND_CONSTANT) || insn->op == OP_HFMA2;
    all.masking |= role->is_mask || (role->constant == CLASS_INF && role->is_negative);
    all.hidden |= (role->is_mask && role->is_negative && !role->is_double) ||
                  (all.tiled && selects_argument(a, index));
    if (role->constant && !role->is_mask)
        all.computed = all.fresh = true;
    /* The select's own site has seen it arrive. */
    if ((insn->op == OP_FSEL || insn->op == OP_SEL) && all.matrix)
        all.matrix = all.loaded = false;
    if (fp_moves_whole_words(insn))
        return all;
    all.stated = false;
    all.recoded |= all.wide && shifts_result_down(a, index);
    all.unsure |= insn->op != OP_PRMT || fp_layouts[all.format].bits > 16;
    if (!moves_bits(insn) || joins_two_loads(a, index)) {
        all.blind |= has_producer(all);
        all.altered = true;
        all.loaded = all.exchanged = all.staged = all.matrix = all.constant = false;
    }
    return all;
}

/* Adds what --screen asks of the result of arithmetic on `all`. */
static FpValue with_excuses(const FpAnalysis *a, uint32_t index, FpTag tag, FpValue all,
                            FpValue result)
{
    const Insn *insn = &a->program->insns[index];
    const FpRole *role = &a->roles[index];
    FpOperation operation = tag.operation;
    bool is_extreme = operation == FP_EXTREME || operation == FP_EXTREME3;
    bool passes = is_extreme || operation == FP_WIDEN || fp_carries(tag, insn);
    if (operation == FP_DIVIDE) {
        all =
            fp_value(a, fp_source(a, role->reads_at, &role->site.inputs[tag.source == FP_F64], 0));
        passes = true;
    } else if (role->internal && passes && operation != FP_MULTIPLY) {
        all = (FpValue){0}; /* the steps of a division pass on only what it was judged to give */
        SOURCES_EACH (source, &a->values, index) {
            if (source->node < a->program->count && a->roles[source->node].has_site)
                include(&all, fp_value(a, *source));
        }
    }
    bool is_exponential = operation == FP_EXP || tag.exponential || role->in_exponential;
    bool is_logarithm = operation == FP_LOG || operation == FP_SCALED_LOG || insn_has(insn, "LG2");
    result.fresh = operation == FP_WIDEN ? all.fresh : !is_extreme;
    result.masking = passes && (all.masking || role->constant == CLASS_INF);
    result.hidden = passes && all.hidden;
    result.growing = is_exponential || (passes && all.growing);
    result.shrinking = passes && (role->in_exponential || all.shrinking);
    bool only_scales = operation == FP_MULTIPLY ||
                       (operation == FP_ADD && (insn->operands[2].kind == OPERAND_IMMEDIATE ||
                                                insn->operands[1].reg == insn->operands[2].reg));
    result.logarithm = is_logarithm || (only_scales && all.logarithm);
    return result;
}

static FpValue compute(const FpAnalysis *a, uint32_t node)
{
    FpValue all = {0};
    SOURCES_EACH (source, &a->values, node) {
        FpValue value = fp_value(a, *source);
        /* A pair that moves as one keeps both halves. */
        if (is_half_of_double(value) && node < a->program->count &&
            moves_pair(&a->program->insns[node]))
            value.format = FP_F64;
        include(&all, fp_is_predicate(*source) ? (FpValue){.computed = value.computed} : value);
    }
    const FpValue passed = {FP_ANY_FORMAT, .computed = true, .unsure = true, .blind = true,
                            .fresh = true};
    if (node >= a->program->count)
        return node == a->values.entry ? passed : all;
    const Insn *insn = &a->program->insns[node];
    const FpRole *role = &a->roles[node];
    FpTag tag = role->has_site ? (FpTag){role->site.tag} : a->uses[node].tag;
    if (role->helper)
        return (FpValue){role->helper, .computed = true, .stated = true,
                         .wide = true, .fresh = true,    .returned = true};
    if (insn->flow == FLOW_FAR_CALL)
        return passed;
    if (role->internal && insn->op == OP_FFMA && operand_is_zero(&insn->operands[1]))
        return (FpValue){FP_F64_HIGH, .stated = true};
    if (role->has_site || a->uses[node].operands) {
        bool is_half = tag.result == FP_F64 && insn->operands[0].width == 1;
        FpValue result = {is_half ? FP_F64_HIGH : tag.result, .computed = all.computed};
        /* Nothing exceptional comes of an integer, nor of the steps that divide by one. */
        bool is_integer = tag.source == FP_INTEGER && tag.operation == FP_WIDEN;
        bool divides = (tag.operation == FP_TO_INTEGER && !all.loaded && !all.blind) ||
                       (role->internal && insn->op == OP_MUFU);
        result.computed |= !is_integer && !divides;
        result.blind = all.blind && !is_integer;
        result.staged = all.staged && !is_integer;
        result.stated = result.format;
        result.tiled = all.tiled;
        result.wide = result.computed && fp_layouts[result.format].bits == 32;
        return with_excuses(a, node, tag, all, result);
    }
    if (fp_matrix_format(insn))
        return (FpValue){fp_matrix_format(insn),
                         .computed = true,
                         .matrix = true,
                         .fresh = true,
                         .masking = all.masking,
                         .hidden = all.hidden,
                         .stated = true,
                         .wide = fp_layouts[fp_matrix_format(insn)].bits == 32,
                         .tiled =
                             all.tiled || all.blind || insn->op == OP_HGMMA || insn->op == OP_QGMMA,
                         .producer = node};
    if (insn->op == OP_LDTM) /* the sums of a matrix product, whose format only their use tells */
        return (FpValue){FP_ANY_FORMAT, .computed = true, .matrix = true, .tiled = true,
                         .producer = node};
    if (insn->op == OP_CS2R && insn_operand(insn, OPERAND_SPECIAL)->value == SR_ZERO)
        return (FpValue){0};
    unsigned spaces = fp_load_spaces(insn);
    if (spaces)
        return (FpValue){.loaded = spaces & FP_GLOBAL,
                         .blind = spaces == FP_SHARED,
                         .exchanged = insn->op == OP_LDS,
                         .fresh = true,
                         .producer = node};
    return of_integer_instruction(a, node, all);
}

typedef struct {
    uint32_t *first, *readers; /* by node */
    Indices work;
    bool *queued;
} Solver;

static Solver start_solver(const FpAnalysis *a)
{
    const Values *values = &a->values;
    Solver solver = {NEW(a->job, uint32_t, values->count + 2),
                     NEW(a->job, uint32_t, values->first[values->count]),
                     .queued = NEW(a->job, bool, values->count)};
    for (uint32_t i = 0; i < values->first[values->count]; i++)
        solver.first[values->sources[i].node + 2]++;
    for (uint32_t node = 0; node < values->count; node++)
        solver.first[node + 2] += solver.first[node + 1];
    for (uint32_t node = 0; node < values->count; node++)
        SOURCES_EACH (source, values, node)
            solver.readers[solver.first[source->node + 1]++] = node;
    return solver;
}

static void enqueue(FpAnalysis *a, Solver *solver, uint32_t node)
{
    if (!solver->queued[node])
        *VEC_ADD(a->job, &solver->work) = node;
    solver->queued[node] = true;
}

static bool learn(FpAnalysis *a, Solver *solver, uint32_t node, FpValue value)
{
    FpValue *known = &a->known[node], before = *known;
    include(known, value);
    bool changed = known->format != before.format || known->flags != before.flags;
    for (uint32_t i = solver->first[node]; changed && i < solver->first[node + 1]; i++)
        enqueue(a, solver, solver->readers[i]);
    return changed;
}

static void settle(FpAnalysis *a, Solver *solver)
{
    while (solver->work.count) {
        uint32_t node = solver->work.items[--solver->work.count];
        solver->queued[node] = false;
        learn(a, solver, node, compute(a, node));
    }
}

static bool loads_pair(const Insn *load)
{
    const Operand *result = insn_operand(load, OPERAND_REG);
    return result && result->width > 1;
}

/* The halves of a loaded f64 meet f32 selects and compares, which must not read them as f32. */
static void mark_loaded_doubles(FpAnalysis *a, Solver *solver)
{
    for (uint32_t i = 0; i < a->program->count; i++) {
        FpUse use = a->uses[i];
        for (unsigned k = 0; use.tag.source == FP_F64 && k < fp_operand_count(use.tag.operation);
             k++) {
            Source source = fp_source(a, i, &use.operands[k], 1);
            FpValue value = fp_value(a, source);
            /* A call through a pointer may seem to give a float to a function of doubles. */
            if (value.loaded && !value.matrix && loads_pair(&a->program->insns[value.producer]))
                learn(a, solver, value.producer, (FpValue){FP_F64, .stated = true});
            else if (value.staged && source.node < a->program->count &&
                     fp_load_spaces(&a->program->insns[source.node]))
                learn(a, solver, source.node, (FpValue){FP_F64});
        }
    }
}

static bool copies_to_shared(const FpAnalysis *a, uint32_t index)
{
    const Insn *insn = &a->program->insns[index];
    for (unsigned word = 0; fp_store_spaces(insn) & FP_SHARED && word < fp_stored(insn)->width;
         word++)
        if (fp_value(a, fp_source(a, index, fp_stored(insn), word)).loaded)
            return true;
    return fp_loads_into_shared(insn);
}

/* Matrix kernels leave anything in the padding of their tiles, and their results have sites. */
static void mark_staged(FpAnalysis *a, Solver *solver)
{
    bool stages = false;
    for (uint32_t i = 0; i < a->program->count; i++) {
        if (a->known[i].matrix)
            return;
        stages |= copies_to_shared(a, i);
    }
    for (uint32_t i = 0; stages && i < a->program->count; i++)
        if (fp_load_spaces(&a->program->insns[i]) == FP_SHARED)
            learn(a, solver, i, (FpValue){.staged = true});
}

static FpValue as_reloaded(FpValue stored, const Insn *load, bool same_place)
{
    bool is_pair = stored.format == FP_F64_HIGH || stored.format == FP_F64_LOW;
    const Operand *result = insn_operand(load, OPERAND_REG);
    if (is_pair && result->width > 1)
        stored.format = FP_F64;
    stored.several = stored.mixed = true;
    stored.returned = false;
    return same_place
               ? stored
               : (FpValue){stored.format, .computed = stored.computed, .unsure = true,
                           .blind = true, .masking = stored.masking,   .hidden = stored.hidden};
}

typedef struct {
    FpValue nearest; /* what the last store so far put there */
    FpValue any;     /* and the last that put something computed */
} Cell;

static void store_in(Cell *cell, FpValue value, bool is_exact)
{
    if (is_exact || value.format)
        cell->nearest = value;
    if (value.computed)
        cell->any = value;
}

/* A load from shared or local memory is taken to get what the nearest store before it put there,
   or failing that another. */
static bool pass_through_memory(FpAnalysis *a, Solver *solver, Cell *cells)
{
    Cell *shared = &cells[FP_LOCAL_CELLS], *unknown = &cells[FP_LOCAL_CELLS - 1];
    bool changed = false;
    for (uint32_t i = 0; i < a->program->count; i++) {
        const Insn *insn = &a->program->insns[i];
        unsigned loads = fp_load_spaces(insn), stores = fp_store_spaces(insn);
        if (loads == FP_SHARED || loads == FP_LOCAL) {
            const Cell *cell = loads == FP_SHARED ? shared : &cells[fp_local_cell(insn, 0)];
            changed |= learn(a, solver, i, as_reloaded(cell->nearest, insn, cell < unknown));
            if (!cell->nearest.computed && cell->any.computed)
                changed |= learn(a, solver, i, as_reloaded(cell->any, insn, false));
        } else if (loads & FP_SHARED) {
            changed |=
                learn(a, solver, i, (FpValue){FP_ANY_FORMAT, .computed = true, .unsure = true});
        }
        for (unsigned word = 0; stores & ~FP_GLOBAL && word < fp_stored(insn)->width; word++) {
            FpValue value = fp_value(a, fp_source(a, i, fp_stored(insn), word));
            Cell *cell = &cells[fp_local_cell(insn, word)];
            if (stores & FP_SHARED)
                store_in(shared, value, false);
            if (stores & FP_LOCAL) {
                store_in(cell, value, cell < unknown);
                store_in(unknown, value, false);
            }
        }
    }
    return changed;
}

static uint32_t *find_loop_starts(Job *job, const Program *program)
{
    uint32_t *starts = NEW(job, uint32_t, program->count);
    Indices open = {0};
    for (uint32_t i = program->count; i--;) {
        const Insn *insn = &program->insns[i];
        const Operand *to = insn->op == OP_BRA ? insn_operand(insn, OPERAND_TARGET) : NULL;
        if (to && to->value / INSN_SIZE < i && insn_is_conditional(insn))
            *VEC_ADD(job, &open) = (uint32_t)(to->value / INSN_SIZE);
        while (open.count && open.items[open.count - 1] > i)
            open.count--;
        starts[i] = open.count ? open.items[open.count - 1] : 0;
    }
    return starts;
}

FpAnalysis fp_analyse(Job *job, const Program *program, const Liveness *liveness)
{
    FpUse *uses = NEW(job, FpUse, program->count);
    bool *opaque = NEW(job, bool, program->count);
    FpRole *roles = fp_find_idioms(job, program);
    FpAnalysis a = {job, program, roles, uses};
    for (uint32_t i = 0; i < program->count; i++) {
        uses[i] = fp_use(&program->insns[i]);
        opaque[i] = a.roles[i].helper;
    }
    a.values = program_values(job, program, liveness, opaque);
    fp_find_constants(&a, roles);
    a.parameters = fp_trace_parameters(&a);
    a.loop_starts = find_loop_starts(job, program);
    a.known = NEW(job, FpValue, a.values.count);
    Solver solver = start_solver(&a);
    for (uint32_t node = a.values.count; node--;)
        enqueue(&a, &solver, node);
    settle(&a, &solver);
    mark_staged(&a, &solver);
    settle(&a, &solver);
    mark_loaded_doubles(&a, &solver);
    Cell *cells = NEW(job, Cell, FP_LOCAL_CELLS + 1);
    /* A second pass always follows, for a store that stands after its load in a loop. */
    for (unsigned pass = 0; settle(&a, &solver), pass_through_memory(&a, &solver, cells) || !pass;)
        pass++;
    return a;
}
