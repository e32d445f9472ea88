/* Arithmetic passes an Inf or NaN on, so --screen watches only the places where one can end or
   leave. Without the births it cannot tell every Inf from a mask, and so sorts those places by what
   the code says about their values. fp's own sites stay listed, as the candidates for the birth. */
#include "tools/fp/probes/screen/screen.h"

#include <stdlib.h>

typedef struct {
    Site site;
    uint32_t node, order;
} Watch;

/* Where the searches of one kind have been. One with fewer excuses stops sooner. */
typedef struct {
    FpSignal signal;
    uint32_t excuses;
    uint8_t *words; /* by node */
} Trail;

static const uint32_t WATCHED = UINT32_MAX; /* as excuses: the trail of the watches themselves */

typedef struct {
    const FpAnalysis *analysis;
    VEC(Watch) watches;
    VEC(Trail) trails;
    struct Seen {
        uint32_t node, block;
        uint64_t shape;
        uint8_t suffix;
    } * seen;                      /* by register: the latest watch in all lanes */
    unsigned spaces[SIGNAL_COUNT]; /* the kinds of memory that the searches have led to */
} Screen;

/* Which values a sink doubts. */
typedef struct {
    FpSignal signal;
    FpFormat format;
    uint32_t excuses; /* a mask of FpValue.flags */
} Search;

static bool is_witness(FpSignal signal)
{
    return signal == SIGNAL_WITNESSED || signal == SIGNAL_WITNESSED_NAN;
}

static const Insn *insn_at(const Screen *s, uint32_t index)
{
    return &s->analysis->program->insns[index];
}

static void add_site(Screen *s, Site site, uint32_t node)
{
    uint32_t order = (uint32_t)s->watches.count;
    *VEC_ADD(s->analysis->job, &s->watches) = (Watch){site, node, order};
}

static FpTag tag_for(const Screen *s, uint32_t index, FpTag like, FpSignal signal, FpFormat format)
{
    FpTag tag = {.bits = 0};
    tag.operation = like.operation;
    tag.source = format;
    tag.blind = like.blind || like.tiled;
    tag.unsure = like.tiled; /* for SIGNAL_PADDING: a witness proves nothing */
    tag.signal = signal;
    tag.passes_nan = like.passes_nan && format == FP_F32;
    tag.block = s->analysis->program->block_of[index];
    return tag;
}

/* A fold takes no uniform guard, and Turing has none for bf16. */
static bool can_tally(const Screen *s, Operand guard, FpFormat format)
{
    return (is_true(guard) || guard.kind == OPERAND_PRED) &&
           (format != FP_BF16 || s->analysis->program->arch->sm >= 80);
}

/* `site` has its place, tag and value. */
static void add_tally(Screen *s, Site site, uint32_t node)
{
    FpTag tag = {site.tag};
    bool is_double = tag.source == FP_F64 || tag.source == FP_F64_HIGH;
    FpFamily family = is_double               ? FAMILY_F64_POSITIVE
                      : tag.source == FP_F16  ? FAMILY_F16
                      : tag.source == FP_BF16 ? FAMILY_BF16
                      : tag.passes_nan        ? FAMILY_F32_INF
                                              : FAMILY_F32;
    site.examining = EXAMINE_TALLY;
    site.shape = screen_shape(tag.signal, family);
    add_site(s, site, node);
    site.shape = screen_shape(tag.signal, FAMILY_F64_NEGATIVE);
    if (is_double && !screen_drops_sign(s->analysis->program->arch))
        add_site(s, site, node);
}

static bool is_first_visit(Screen *s, uint32_t node, unsigned word, FpSignal signal,
                           uint32_t excuses)
{
    size_t i = 0;
    while (i < s->trails.count &&
           (s->trails.items[i].signal != signal || s->trails.items[i].excuses != excuses))
        i++;
    if (i == s->trails.count)
        *VEC_ADD(s->analysis->job, &s->trails) =
            (Trail){signal, excuses, NEW(s->analysis->job, uint8_t, s->analysis->values.count)};
    uint8_t *words = &s->trails.items[i].words[node], before = *words;
    *words |= (uint8_t)(1U << word % 8);
    return *words != before;
}

static void watch_result(Screen *s, uint32_t index, unsigned id, FpSignal signal, FpFormat format)
{
    if (!is_first_visit(s, index, id, signal, WATCHED))
        return;
    FpUse use = s->analysis->uses[index];
    FpTag tag = tag_for(s, index, use.tag, signal, format), own = use.tag;
    tag.last_element = use.operands && own.last_element; /* else the high half may be anything */
    add_tally(s,
              (Site){index, insn_at(s, index)->guard, .result = (uint8_t)id,
                     .watched = 1 << WATCHED_RESULT, .blamed = index, .tag = tag.bits},
              index);
}

static bool can_watch_result(const Screen *s, const Insn *insn, FpFormat format)
{
    /* A shuffle may lie in a collective region, and a matrix instruction may still be running. */
    return insn->flow == FLOW_NEXT && insn->op != OP_SHFL && !fp_matrix_format(insn) &&
           !fp_store_spaces(insn) && can_tally(s, insn->guard, format);
}

static void watch_upstream(Screen *s, Source start, Search search);

/* Watches a word that instruction `site->index` reads. */
static void watch_input(Screen *s, const Site *site, uint32_t node, Operand word, Source source,
                        FpTag tag)
{
    if (word.kind == OPERAND_UREG)
        watch_upstream(s, source, (Search){tag.signal, tag.source});
    if (word.kind != OPERAND_REG || word.reg == RZ)
        return;
    struct Seen now = {source.node, tag.block, tag.passes_nan << 12 | tag.signal << 8 | tag.source,
                       word.suffix};
    struct Seen *seen = &s->seen[word.reg];
    if (source.node != NO_NODE && seen->node == now.node && seen->block == now.block &&
        seen->shape == now.shape && seen->suffix == now.suffix && tag.operation != FP_TEST)
        return;
    if (is_true(site->guard))
        *seen = now;
    add_tally(s,
              (Site){site->index,
                     site->guard,
                     {word},
                     1,
                     .watched = 1,
                     .blamed = site->blamed,
                     .tag = tag.bits},
              node);
}

/* No check can follow a call, so a helper's result is witnessed where it is read. */
static bool witness_returned(Screen *s, uint32_t reader, Source source, Search search)
{
    FpValue value = fp_value(s->analysis, source);
    if (!is_witness(search.signal) || !value.returned || value.flags & search.excuses ||
        value.tiled || source.id >= RZ || fp_layouts[value.format].bits < 32 ||
        !can_watch_result(s, insn_at(s, reader), value.format))
        return false;
    watch_input(s, &(Site){reader, insn_at(s, reader)->guard, .blamed = reader}, reader,
                reg(source.id), source,
                tag_for(s, reader, (FpTag){0}, search.signal, value.format));
    return true;
}

/* Walks back from a value to where the search has no doubt about it, and watches it there. */
static void watch_upstream(Screen *s, Source start, Search search)
{
    const FpAnalysis *a = s->analysis;
    VEC(Source) work = {0};
    *VEC_ADD(a->job, &work) = start;
    while (work.count) {
        Source source = work.items[--work.count];
        FpValue value = fp_value(a, source);
        bool witnesses = is_witness(search.signal);
        if (source.node == NO_NODE || fp_is_predicate(source) || value.format == FP_F64_LOW ||
            (witnesses && !value.computed) ||
            (search.signal == SIGNAL_WITNESSED_NAN && !value.masking) ||
            !is_first_visit(s, source.node, source.id, search.signal, search.excuses))
            continue;
        const Insn *insn = source.node < a->program->count ? insn_at(s, source.node) : NULL;
        unsigned loads = insn ? fp_load_spaces(insn) : 0;
        FpFormat format = witnesses ? value.format : search.format;
        if (insn && !format && a->roles[source.node].constant)
            format = a->roles[source.node].is_double ? FP_F64_HIGH : FP_F32;
        if (insn && source.id < RZ && !(value.flags & search.excuses) &&
            can_watch_result(s, insn, format) && fp_layouts[format].bits >= 16) {
            if (!witnesses || (value.fresh && (!value.tiled || format == FP_F16)))
                watch_result(s, source.node, source.id, search.signal, format);
        } else if (loads) {
            s->spaces[witnesses ? search.signal : SIGNAL_WITNESSED] |=
                loads & (FP_SHARED | FP_LOCAL);
        } else if (!insn || !fp_matrix_format(insn)) {
            SOURCES_EACH (earlier, &a->values, source.node) {
                if (!insn || !witness_returned(s, source.node, *earlier, search))
                    *VEC_ADD(a->job, &work) = *earlier;
            }
        }
    }
}

/* A NaN is no mask, so where the sink doubts the format one is witnessed behind the masks too. */
static void witness(Screen *s, Source start, FpValue excuses, bool doubts_format)
{
    watch_upstream(s, start, (Search){SIGNAL_WITNESSED, .excuses = excuses.flags});
    if (doubts_format)
        watch_upstream(s, start,
                       (Search){SIGNAL_WITNESSED_NAN, .excuses = (FpValue){.unsure = true}.flags});
}

/* One operand of one of fp's sites. */
typedef struct {
    Operand word; /* its highest, with the half that counts as its suffix */
    FpFormat format;
    Source source;
    FpValue value;
} Input;

static Input input_of(const Screen *s, const Site *site, unsigned operand)
{
    const FpAnalysis *a = s->analysis;
    FpTag tag = {site->tag};
    FpPick pick = tag.source == FP_F64 ? FP_PICK_ALL : fp_pick(tag, operand);
    Input input = {site->inputs[tag.source == FP_F64 ? 2 * operand + 1 : operand],
                   pick == FP_PICK_F32 ? FP_F32 : tag.source};
    const FpRole *role = &a->roles[site->index];
    input.source = fp_source(a, role->has_site ? role->reads_at : site->index, &input.word, 0);
    input.value = fp_value(a, input.source);
    input.word.suffix = fp_layouts[input.format].bits == 16 ? pick : 0;
    return input;
}

/* The site stays as under fp, and any outcome of it gives the signal. */
static void keep_own_check(Screen *s, Site site, uint32_t node, FpSignal signal)
{
    FpTag tag = {site.tag};
    tag.signal = signal;
    site.tag = tag.bits;
    site.stands_for = 0;
    add_site(s, site, node);
}

static void watch(Screen *s, const Site *site, uint32_t node, Input input, FpSignal signal)
{
    /* Blackwell computes in uniform registers too, and those do not fit into a fold. */
    bool is_uniform = s->analysis->program->arch->sm >= 100 && input.word.kind == OPERAND_UREG &&
                      input.value.computed;
    if (is_uniform || !can_tally(s, site->guard, input.format)) {
        if (site->input_count)
            keep_own_check(s, *site, node, signal);
        return;
    }
    FpTag like = {site->tag};
    like.blind |= input.value.blind;
    like.tiled |= input.value.tiled;
    like.passes_nan = signal >= SIGNAL_KILLED && screen_passes_nan(like);
    if (fp_layouts[input.format].bits >= 16)
        watch_input(s, site, node, input.word, input.source,
                    tag_for(s, site->index, like, signal, input.format));
}

/* A value that is either a result or from memory has that result's format. */
static bool has_sure_format(const Site *site, FpValue value)
{
    return !(FpTag){site->tag}.unsure || (value.stated && !value.disputed);
}

/* Where a loaded value has met computed ones, only the load itself shows what came in. It is also
   the cheaper place for a value that a loop uses again and again. */
static void screen_load(Screen *s, const Site *site, uint32_t node)
{
    Input input = input_of(s, site, 0);
    const Insn *load = insn_at(s, input.value.producer);
    const Operand *result = insn_operand(load, OPERAND_REG);
    if (!has_sure_format(site, input.value) || fp_layouts[input.format].bits < 16)
        return;
    bool is_invariant = !input.value.several &&
                        input.value.producer < s->analysis->loop_starts[site->index] &&
                        input.format == FP_F32 && input.source.node == input.value.producer;
    if (is_invariant && input.word.kind == OPERAND_REG && can_watch_result(s, load, input.format)) {
        watch_result(s, input.value.producer, input.word.reg, SIGNAL_LOADED, input.format);
        return;
    }
    if (!input.value.computed) {
        watch(s, site, node, input, SIGNAL_LOADED);
        return;
    }
    bool is_double = input.format == FP_F64_HIGH;
    if (fp_load_spaces(load) != FP_GLOBAL || !result || !result->written || result->reg == RZ ||
        !can_watch_result(s, load, input.format))
        return;
    for (unsigned word = is_double; word < result->width; word += 1 + is_double)
        watch_result(s, input.value.producer, result->reg + word, SIGNAL_LOADED, input.format);
}

static void screen_store(Screen *s, const Site *site, uint32_t node)
{
    Input input = input_of(s, site, 0);
    bool is_unsure = !has_sure_format(site, input.value);
    watch(s, site, node, input,
          is_unsure             ? SIGNAL_STORED_UNSURE
          : input.value.masking ? SIGNAL_STORED_MASK
                                : SIGNAL_STORED);
    if (is_unsure || input.value.masking)
        witness(s, input.source, (FpValue){.unsure = true, .masking = true}, is_unsure);
}

static void watch_before_recoding(Screen *s, uint32_t index, Source source, FpValue value)
{
    FpTag tag = {.bits = 0};
    tag.operation = FP_RECODE;
    FpSignal signal = value.tiled     ? SIGNAL_PADDING
                      : value.masking ? SIGNAL_KILLED_MASK
                                      : SIGNAL_KILLED;
    watch(s, &(Site){index, insn_at(s, index)->guard, .blamed = index, .tag = tag.bits}, index,
          (Input){reg(source.id), value.format, source, value}, signal);
    if (signal == SIGNAL_KILLED_MASK)
        witness(s, source, (FpValue){.masking = true}, false);
}

/* Walks back from a store to where integer code takes the results that it narrows. */
static void screen_recoding(Screen *s, uint32_t stored)
{
    const FpAnalysis *a = s->analysis;
    Indices work = {0};
    *VEC_ADD(a->job, &work) = stored;
    while (work.count) {
        uint32_t node = work.items[--work.count];
        if (!is_first_visit(s, node, 0, SIGNAL_NONE, 0))
            continue;
        SOURCES_EACH (source, &a->values, node) {
            FpValue value = fp_value(a, *source);
            if (!value.wide || source->id >= RZ)
                continue;
            if (value.unsure)
                *VEC_ADD(a->job, &work) = source->node;
            else if (node < a->program->count &&
                     can_watch_result(s, insn_at(s, node), value.format))
                watch_before_recoding(s, node, *source, value);
        }
    }
}

/* Whether an Inf or NaN in this operand always gives one. */
static bool passes_on(const Insn *insn, FpOperation operation, unsigned operand)
{
    if (operation == FP_FUNCTION)
        return insn_has(insn, "LG2") || insn_has(insn, "SIN") || insn_has(insn, "COS") ||
               insn_has(insn, "SQRT");
    /* A select that drops a value is a note, unless a compare of that value decides it. */
    return operation == FP_SQRT || operation == FP_LOG || operation == FP_SCALED_LOG ||
           operation == FP_SELECT || (operation == FP_DIVIDE && !operand) ||
           (operation == FP_EXP && operand);
}

static void screen_operand(Screen *s, const Site *site, uint32_t node, unsigned operand)
{
    const Insn *insn = insn_at(s, site->index);
    FpOperation operation = (FpTag){site->tag}.operation;
    Input input = input_of(s, site, operand);
    FpValue value = input.value;
    bool compares = operation >= FP_COMPARE;
    if (passes_on(insn, operation, operand) || (!value.fresh && (!compares || value.masking)))
        return;
    /* Shared memory may hold anything where nothing was stored. */
    bool is_reloaded = value.blind && !value.stated;
    if (is_reloaded && !value.computed && !value.loaded && !value.staged)
        return;
    bool is_function = operation == FP_FUNCTION;
    bool divides = operation == FP_DIVIDE ||
                   (is_function && (insn_has(insn, "RCP") || insn_has(insn, "RCP64H")));
    bool is_exp = operation == FP_EXP || (is_function && insn_has(insn, "EX2"));
    FpValue excuses = {
        .masking = true, .growing = divides, .shrinking = is_exp, .logarithm = is_exp};
    /* What a product of tiles gives may lie beyond a matrix's edge, so only a store counts. */
    if (value.tiled && input.format != FP_F16)
        return;
    bool is_doubted = is_reloaded && value.unsure && !value.loaded;
    excuses.unsure = is_doubted;
    FpSignal signal = is_doubted && !value.staged   ? SIGNAL_PADDING
                      : value.flags & excuses.flags ? SIGNAL_KILLED_MASK
                      : compares                    ? SIGNAL_COMPARED
                                                    : SIGNAL_KILLED;
    watch(s, site, node, input, signal);
    if (signal >= SIGNAL_KILLED_MASK)
        witness(s, input.source, excuses, is_doubted);
}

static void screen_site(Screen *s, const Site *site, const FpWiring *wiring)
{
    uint32_t node = wiring->node;
    FpTag tag = {site->tag};
    FpOperation operation = tag.operation;
    if (operation == FP_ATOMIC) {
        keep_own_check(s, *site, node, SIGNAL_STORED); /* only the sum in memory tells */
    } else if (operation == FP_STORE || operation == FP_PRINT) {
        screen_store(s, site, node);
    } else if (operation == FP_LOAD) {
        if (!fp_atomic_format(insn_at(s, site->index)))
            screen_load(s, site, node);
    } else if (operation == FP_RECODE) {
        screen_recoding(s, wiring->sources[0]);
    } else if (operation < FP_WIDEN) {
        for (unsigned k = 0; k < fp_operand_count(operation); k++)
            if (site->watched >> (tag.source == FP_F64 ? 2 * k + 1 : k) & 1)
                screen_operand(s, site, node, k);
    }
}

static void witness_stores(Screen *s, unsigned spaces, FpSignal signal)
{
    const FpAnalysis *a = s->analysis;
    for (uint32_t index = 0; index < a->program->count; index++) {
        const Insn *insn = insn_at(s, index);
        if (!(fp_store_spaces(insn) & spaces) || fp_atomic_format(insn) ||
            !a->program->blocks.items[a->program->block_of[index]].reachable)
            continue;
        const Operand *data = fp_stored(insn);
        for (unsigned word = 0; data->reg != RZ && word < data->width; word++) {
            Input input = {reg(data->reg + word), .source = fp_source(a, index, data, word)};
            input.value = fp_value(a, input.source);
            input.format = input.value.format;
            if (fp_layouts[input.format].bits == 16 && insn_has(insn, "U16"))
                input.word.suffix = FP_PICK_LOW;
            FpTag tag = {.bits = 0};
            tag.operation = FP_TO_SHARED;
            FpValue excuses = {.unsure = true, .masking = signal == SIGNAL_WITNESSED};
            if (input.value.flags & excuses.flags)
                watch_upstream(s, input.source, (Search){signal, .excuses = excuses.flags});
            else if (input.value.computed && (excuses.masking || input.value.masking))
                watch(s, &(Site){index, insn->guard, .blamed = index, .tag = tag.bits}, index,
                      input, signal);
        }
    }
}

/* A value that goes through shared or local memory is witnessed on its way in. That way may lead
   to the other of the two. */
static void witness_memory(Screen *s, FpSignal signal)
{
    for (unsigned done = 0, next; (next = s->spaces[signal] & ~done); done |= next)
        witness_stores(s, next, signal);
}

static int by_place(const void *left, const void *right)
{
    const Watch *a = left, *b = right;
    return a->site.index != b->site.index ? (a->site.index > b->site.index ? 1 : -1)
                                          : (a->order > b->order) - (a->order < b->order);
}

Selection screen_select(Job *job, const Program *program, const Liveness *liveness,
                        const void *settings)
{
    FpAnalysis analysis = fp_analyse(job, program, liveness);
    FpPicks picks = fp_pick_sites(&analysis, settings);
    Screen s = {&analysis, .seen = NEW(job, struct Seen, RZ)};
    Sites *sites = &picks.selection.sites;
    for (size_t i = 0; i < sites->count; i++) {
        screen_site(&s, &sites->items[i], &picks.wirings.items[i]);
        sites->items[i].examining = EXAMINE_NEVER;
    }
    witness_memory(&s, SIGNAL_WITNESSED);
    witness_memory(&s, SIGNAL_WITNESSED_NAN);
    if (s.watches.count)
        qsort(s.watches.items, s.watches.count, sizeof(Watch), by_place);
    VEC_EACH (watch, &s.watches) {
        *VEC_ADD(job, sites) = watch->site;
        *VEC_ADD(job, &picks.wirings) = (FpWiring){watch->node, .only_watches = true};
    }
    picks.selection.for_report = fp_graph(&analysis, sites, picks.wirings.items);
    return picks.selection;
}
