/* The places where an Inf or NaN can be born, enter, end or leave. */
#include "tools/fp/probes/analysis.h"

typedef struct {
    const FpAnalysis *analysis;
    const FpSettings *settings;
    Selection selection;
    FpWirings wirings;
    uint32_t *last_arrival; /* by register: 1 + the number of the site that last saw it arrive */
    uint32_t *matrix_site;  /* by matrix instruction: 1 + the number of its first site */
    uint64_t bulk_targets;  /* the parameters through which it copies out of shared memory */
    unsigned shared_loads;
    bool stores_from_shared, watches_shared, multiplies_matrices;
} Picker;

static bool may_be_exceptional(FpValue value)
{
    return value.computed || value.loaded || value.blind;
}

static const Insn *insn_at(const Picker *p, uint32_t index)
{
    return &p->analysis->program->insns[index];
}

/* Whether small factors rule out a birth. */
static bool has_bound(const Picker *p, const Site *site)
{
    FpTag tag = {site->tag};
    const Insn *insn = insn_at(p, site->index);
    return tag.operation == FP_FMA && insn->op == OP_FFMA && fp_carries(tag, insn) &&
           !insn_has(insn, "RM") && !insn_has(insn, "RP") && !p->settings->flow;
}

static void add_site(Picker *p, Site site, FpWiring wiring)
{
    FpTag tag = {site.tag};
    if ((p->settings->histogram && (tag.operation <= FP_DIVIDE || tag.operation == FP_MATRIX)) ||
        (p->settings->kinds & KIND_SUBNORMAL && fp_sees_subnormals(tag)))
        site.examining = EXAMINE_ALWAYS;
    else if (has_bound(p, &site))
        site.bounded = 1 << 0 | 1 << 1;
    *VEC_ADD(p->analysis->job, &p->selection.sites) = site;
    *VEC_ADD(p->analysis->job, &p->wirings) = wiring;
}

/* A site for one word that enters or leaves the kernel through `access`, `offset` bytes in. */
static Site boundary_site(const Picker *p, uint32_t index, FpTag tag, Operand word,
                          const Insn *access, unsigned offset)
{
    if (tag.source == FP_F64)
        tag.source = FP_F64_HIGH;
    word.width = 1;
    Site site = fp_site(p->analysis->program, index, tag, &word);
    const Operand *place = access ? insn_operand(access, OPERAND_ADDRESS) : NULL;
    bool is_pointer = place && place->width == 2 && (place->ureg == URZ || place->descriptor);
    /* Turing's code also stores through a pointer in uniform registers. */
    bool is_uniform = place && (tag.operation == FP_STORE || tag.operation == FP_ATOMIC) &&
                      place->reg == RZ && place->ureg != URZ && !place->descriptor &&
                      insn_has(access, "E");
    is_pointer |= is_uniform;
    site.inputs[FP_OFFSET_INPUT] = imm(is_pointer ? (uint32_t)place->value + offset : 0);
    for (unsigned i = 0; i < 2; i++)
        site.inputs[FP_ADDRESS_INPUT + i] = is_uniform ? register_of(FIRST_UREG + place->ureg + i)
                                                       : reg(is_pointer ? place->reg + i : RZ);
    site.input_count = FP_ADDRESS_INPUT + 2;
    /* The routine must ask where a generic address leads. */
    site.shape = is_pointer && (fp_load_spaces(access) | fp_store_spaces(access)) & FP_SHARED;
    return site;
}

/* The same in shared memory, where an address is the sum of all but the last input. That one is 0
   if the address is not known. */
static Site shared_site(const Picker *p, uint32_t index, FpTag tag, Operand word,
                        const Insn *access, unsigned offset)
{
    Site site = boundary_site(p, index, tag, word, NULL, 0);
    const Operand *place = insn_operand(access, OPERAND_ADDRESS);
    if ((access->op != OP_STS && access->op != OP_LDS) || place->suffix)
        return site;
    const Operand parts[] = {imm((uint32_t)place->value + offset),
                             place->ureg == URZ ? reg(RZ) : register_of(FIRST_UREG + place->ureg),
                             reg(place->reg), reg(STACK_POINTER)};
    memcpy(&site.inputs[FP_OFFSET_INPUT], parts, sizeof parts);
    site.input_count = FP_OFFSET_INPUT + COUNT(parts);
    return site;
}

/* Whether a site of this block has already seen the value arrive in these lanes. */
static bool has_arrived(const Picker *p, const Site *site, Source source)
{
    uint32_t number = p->last_arrival[source.id];
    const uint32_t *block_of = p->analysis->program->block_of;
    const Site *earlier = number ? &p->selection.sites.items[number - 1] : NULL;
    return earlier && block_of[earlier->index] == block_of[site->index] &&
           p->wirings.items[number - 1].node == source.node && earlier->tag == site->tag &&
           (is_true(earlier->guard) || earlier->index == site->index);
}

/* Kernels that keep their work in shared memory would feel a site at each load from it. */
static bool follows_exchanges(const Picker *p)
{
    enum {
        MOST_LOADS = 24
    };
    return !p->multiplies_matrices && p->shared_loads <= MOST_LOADS && !p->settings->screen;
}

/* Looks at a value from memory or from a matrix instruction where the code first computes on it.
   There its format is known, and the program has waited for it. */
static void add_arrival(Picker *p, uint32_t index, FpTag use, unsigned operand, Operand word,
                        Source source)
{
    FpValue value = fp_value(p->analysis, source);
    bool is_exchanged =
        value.exchanged && !value.loaded && follows_exchanges(p) &&
        (value.computed || (value.staged && !p->analysis->loop_starts[value.producer]));
    if (!(value.loaded || value.matrix || is_exchanged) || use.source == FP_INTEGER)
        return;
    if (is_exchanged)
        value = (FpValue){.several = value.mixed, .producer = value.producer, .part = value.part};
    FpTag tag = {.bits = 0};
    FpPick pick = fp_pick(use, operand);
    tag.operation = value.matrix ? FP_MATRIX : is_exchanged ? FP_FROM_SHARED : FP_LOAD;
    tag.source = pick == FP_PICK_F32 ? FP_F32 : use.source;
    tag.picks = pick == FP_PICK_F32 ? FP_PICK_ALL : pick;
    tag.last_element = fp_layouts[tag.source].bits < 32 ? use.last_element : 0;
    tag.unsure = use.unsure || (value.disputed && value.constant) ||
                 (value.unsure && value.several && !value.matrix);
    tag.masked = value.constant;
    tag.tiled = value.tiled;
    tag.moved = use.moved;
    bool has_address = !value.matrix && !value.several && value.producer < index &&
                       index - value.producer <= UINT16_MAX && !p->settings->screen;
    const Insn *load = insn_at(p, value.producer);
    unsigned offset = 4U * value.part;
    Site site = is_exchanged
                    ? shared_site(p, index, tag, word, load, offset)
                    : boundary_site(p, index, tag, word, has_address ? load : NULL, offset);
    if (has_arrived(p, &site, source) || (is_exchanged && !has_address))
        return;
    site.blamed = value.producer;
    if (!operand_is_zero(&site.inputs[site.input_count - 1]))
        site.look_back = (uint16_t)(index - value.producer);
    /* A store before each load would be felt in a loop. */
    site.may_look_far = site.look_back && !site.shape && follows_exchanges(p) &&
                        !p->analysis->loop_starts[value.producer];
    if (fp_layouts[tag.source].bits ==
        8) { /* one instruction can test only the halves made of it */
        site.watched = use.result == FP_F16 ? 1 << WATCHED_RESULT : 0;
        site.result = (uint16_t)id_of_register(&insn_at(p, index)->operands[0]);
        site.carried = 0;
    }
    uint32_t number = (uint32_t)p->selection.sites.count, *first = &p->matrix_site[value.producer];
    /* One site tells of all the results of a matrix instruction that its loop has summed alike. */
    if (value.matrix && *first && p->selection.sites.items[*first - 1].tag == site.tag &&
        p->wirings.items[*first - 1].node == source.node)
        site.stands_for = number - (*first - 1);
    else if (value.matrix)
        *first = number + 1;
    p->last_arrival[source.id] = number + 1;
    bool is_one_load = tag.operation == FP_LOAD && !value.several;
    add_site(p, site,
             (FpWiring){source.node,
                        {NO_NODE, NO_NODE, NO_NODE},
                        is_one_load ? fp_access_parameters(p->analysis, value.producer)
                                    : p->selection.reach.reads});
}

/* Adds the site of an operation, after those of the operands that arrive there. */
static void add_operation(Picker *p, Site site, uint32_t reads_at, uint32_t result_at)
{
    FpTag tag = {site.tag};
    FpWiring wiring = {
        result_at, {NO_NODE, NO_NODE, NO_NODE}, .carries = fp_carries(tag, insn_at(p, site.index))};
    for (unsigned k = 0; k < fp_operand_count(tag.operation); k++) {
        unsigned word = tag.source == FP_F64 ? 2 * k + 1 : k;
        Source source = fp_source(p->analysis, reads_at, &site.inputs[word], 0);
        add_arrival(p, site.index, tag, k, site.inputs[word], source);
        wiring.sources[k] = source.node;
        FpValue value = fp_value(p->analysis, source);
        tag.tiled |= value.tiled;
        tag.unsure |= tag.operation == FP_COMPARE && value.altered && !value.computed;
        if (p->settings->kinds & KIND_SUBNORMAL && !value.computed)
            tag.given |= 1U << k;
        if (wiring.carries || may_be_exceptional(value))
            continue;
        site.watched &= (uint8_t) ~(1U << word);
        site.carried &= (uint8_t) ~(1U << word);
    }
    site.tag = tag.bits;
    if (tag.operation != FP_WIDEN && (site.watched || site.examining == EXAMINE_ALWAYS))
        add_site(p, site, wiring);
}

static FpValue operand_value(const Picker *p, uint32_t index, const Operand *operand, unsigned word)
{
    return fp_value(p->analysis, fp_source(p->analysis, index, operand, word));
}

static void add_losses(Picker *p, Site site)
{
    FpTag tag = {site.tag};
    bool converts = tag.operation == FP_NARROW || tag.operation == FP_PACK;
    bool multiplies =
        tag.operation == FP_MULTIPLY ||
        (tag.operation == FP_FMA && operand_is_zero(&site.inputs[site.input_count - 1]));
    if (!(converts || multiplies) || tag.source == FP_INTEGER || tag.exponential)
        return;
    const Insn *insn = insn_at(p, site.index);
    bool clamps = insn_has(insn, "RELU") || insn_has(insn, "SAT"); /* to 0, and on purpose */
    const bool is_wanted[] = {p->settings->kinds & KIND_UNDERFLOW && !clamps,
                              p->settings->kinds & KIND_SATURATION &&
                                  fp_layouts[tag.result].bits == 8};
    site.examining = EXAMINE_ALWAYS;
    site.watched = site.carried = 0;
    if (multiplies && fp_pick(tag, 0) >= FP_PICK_LOW &&
        (fp_pick(tag, 1) >= FP_PICK_LOW || site.inputs[1].kind == OPERAND_IMMEDIATE))
        tag.last_element = 0; /* both halves compute the same number */
    for (unsigned saturates = 0; saturates < COUNT(is_wanted); saturates++) {
        site.tag = fp_loss_tag(tag, saturates).bits;
        if (is_wanted[saturates])
            add_site(p, site, (FpWiring){site.index, .only_watches = true});
    }
}

static void add_instruction(Picker *p, Site site)
{
    add_operation(p, site, site.index, site.index);
    add_losses(p, site);
}

static bool sees_every_result(const FpSettings *settings)
{
    return settings->flow || settings->histogram ||
           settings->kinds & (KIND_SUBNORMAL | KIND_UNDERFLOW);
}

/* A small constant that is added to an f32 result, or shrinks it, leaves its class as it is. */
static bool only_adjusts_result(const Picker *p, uint32_t index, FpUse use)
{
    const Insn *insn = insn_at(p, index);
    if ((insn->op != OP_FADD && insn->op != OP_FMUL) || use.tag.operation == FP_WIDEN ||
        use.operands[1].kind != OPERAND_IMMEDIATE)
        return false;
    char spelling[INSN_TEXT_SIZE];
    insn_spelling(insn, spelling);
    int64_t size = use.operands[1].value & INT32_MAX;
    FpValue value = operand_value(p, index, &use.operands[0], 0);
    bool is_plain = !strchr(spelling, '.') || !strcmp(strchr(spelling, '.'), ".FTZ");
    return is_plain && value.stated && !value.constant && !value.loaded && !value.matrix &&
           !value.exchanged && size >= f32(0x1p-126F).value &&
           size <= f32(insn->op == OP_FADD ? 0x1p100F : 1).value;
}

static void add_use(Picker *p, uint32_t index, FpUse use)
{
    if (fp_reads_half_of_double(p->analysis, index))
        return;
    use.tag.exponential |= p->analysis->roles[index].in_exponential;
    const Program *program = p->analysis->program;
    if (!sees_every_result(p->settings) &&
        (p->analysis->roles[index].rescales || only_adjusts_result(p, index, use)))
        use.tag.operation = FP_WIDEN;
    if (!insn_is_packed(insn_at(p, index))) {
        add_instruction(p, fp_site(program, index, use.tag, use.operands));
        return;
    }
    for (unsigned half = 0; half < 2; half++) {
        Insn plain = insn_half(program->arch, insn_at(p, index), half);
        Site site = fp_site(program, index, use.tag, &plain.operands[1]);
        site.result = plain.operands[0].reg;
        add_instruction(p, site);
    }
}

/* The minimum or maximum of two doubles is a compare and a select of each word. */
static bool is_chosen_by_extreme(const Picker *p, uint32_t index)
{
    SOURCES_EACH (source, &p->analysis->values, index) {
        const Insn *insn =
            source->node < p->analysis->program->count ? insn_at(p, source->node) : NULL;
        if (insn && insn->op == OP_DSETP && (insn_has(insn, "MIN") || insn_has(insn, "MAX")))
            return true;
    }
    return false;
}

/* Code without branches makes a function's Inf or NaN ready whether or not it will be needed. */
static bool is_prepared_constant(const Picker *p, Source source)
{
    const FpAnalysis *a = p->analysis;
    if (source.node >= a->program->count || !a->roles[source.node].constant ||
        !fp_moves_whole_words(insn_at(p, source.node)))
        return false;
    SOURCES_EACH (earlier, &a->values, source.node) {
        if (!fp_is_predicate(*earlier))
            return false;
    }
    return true;
}

static void watch_only_if_chosen(const Insn *select, unsigned operand, Site *site)
{
    Operand result = highest_word(select->operands[0]);
    if (result.kind != OPERAND_REG || result.reg == RZ)
        return;
    site->result = result.reg;
    site->watched = (uint8_t)((site->watched | 1U << WATCHED_RESULT) & ~(1U << operand));
    site->carried &= (uint8_t) ~(1U << operand);
}

static void add_select(Picker *p, uint32_t index)
{
    const Insn *insn = insn_at(p, index);
    const Operand choices[] = {highest_word(insn->operands[1]), highest_word(insn->operands[2])};
    FpValue a = operand_value(p, index, &choices[0], 0),
            b = operand_value(p, index, &choices[1], 0);
    FpFormat format = a.format ? a.format : b.format;
    FpTag tag = {.bits = 0};
    tag.unsure = !format || a.unsure || b.unsure || a.loaded || b.loaded;
    bool is_guessed_half = tag.unsure && fp_layouts[format].bits == 16 && !a.stated && !b.stated;
    if (insn->op == OP_FSEL && (!format || format == FP_ANY_FORMAT || is_guessed_half))
        format = FP_F32;
    /* No check could read a recoded value, so its trail goes on as through a move. */
    if (fp_layouts[format].bits < 16 || (insn->op == OP_SEL && (a.recoded || b.recoded)))
        return;
    tag.operation = FP_SELECT;
    tag.source = tag.result = format;
    tag.extreme = is_chosen_by_extreme(p, index);
    tag.last_element = fp_layouts[format].bits == 16;
    Site site = fp_site(p->analysis->program, index, tag, choices);
    site.inputs[site.input_count++] = insn->operands[3];
    if (insn->operands[3].kind == OPERAND_UPRED) /* which cannot be copied in the hot path */
        site.examining = EXAMINE_ALONE;
    site.shape = 0;
    for (unsigned k = 0; k < COUNT(choices); k++)
        if (is_prepared_constant(p, fp_source(p->analysis, index, &choices[k], 0)))
            watch_only_if_chosen(insn, k, &site);
    add_operation(p, site, index, index);
}

/* Whether a store to local memory puts down an argument of printf. */
static bool is_printed(const Picker *p, uint32_t index)
{
    const Program *program = p->analysis->program;
    const Block *block = &program->blocks.items[program->block_of[index]];
    if (insn_reads_own_address(block_last(program, block)) && block->end < program->count)
        block++; /* the call's return address is being made */
    VEC_EACH (call, &program->listing->far_calls) {
        if (call->offset == (block->end - 1) * INSN_SIZE)
            return !strcmp(call->name, "vprintf");
    }
    return block_last(program, block)->flow == FLOW_FAR_CALL;
}

/* The tag for a stored word, with no format if it needs no site. */
static FpTag store_tag(const Picker *p, uint32_t index, unsigned word, FpValue value)
{
    const Insn *insn = insn_at(p, index);
    unsigned spaces = fp_store_spaces(insn), width = fp_stored(insn)->width;
    unsigned bits = insn_has(insn, "U8") || insn_has(insn, "S8")     ? 8
                    : insn_has(insn, "U16") || insn_has(insn, "S16") ? 16
                                                                     : 32;
    FpFormat added = fp_atomic_format(insn), format = added ? added : value.format;
    FpTag tag = {.bits = 0};
    tag.unsure = !added && (value.unsure || value.loaded);
    tag.blind = value.blind;
    tag.masked = value.constant;
    tag.operation = added && insn_has(insn, "ADD")                ? FP_ATOMIC
                    : spaces == FP_LOCAL                          ? FP_PRINT
                    : spaces & FP_GLOBAL || p->stores_from_shared ? FP_STORE
                                                                  : FP_TO_SHARED;
    if (format == FP_ANY_FORMAT)
        format = bits == 16 ? FP_F16 : width == 2 ? FP_F64 : FP_F32;
    if (format == FP_F64 || (width > 1 && is_half_of_double(value)))
        format = word % 2 ? FP_F64_HIGH : FP_F64_LOW;
    if (format == FP_F32 && bits == 16) /* cut short by integer instructions */
        format = FP_BF16;
    unsigned size = fp_layouts[format].bits;
    bool needed = tag.operation == FP_PRINT       ? format == FP_F64_HIGH && is_printed(p, index)
                  : tag.operation == FP_TO_SHARED ? !tag.unsure && value.computed
                                                  : added || value.computed;
    if (!needed || !size || size > bits)
        return (FpTag){.bits = 0};
    tag.source = format;
    tag.result = tag.operation == FP_ATOMIC ? format : FP_NO_FORMAT;
    tag.last_element = bits / size - 1;
    tag.picks = bits == 16 && size == 16 ? FP_PICK_LOW : FP_PICK_ALL;
    return tag;
}

/* A site that is only listed for the launcher. */
static void list_site(Picker *p, uint32_t index, FpTag tag, uint32_t source)
{
    *VEC_ADD(p->analysis->job, &p->selection.sites) =
        (Site){index, .examining = EXAMINE_NEVER, .blamed = index, .tag = tag.bits};
    *VEC_ADD(p->analysis->job, &p->wirings) = (FpWiring){index, {source, NO_NODE, NO_NODE}};
}

static FpTag tag_of(FpOperation operation, FpFormat format)
{
    FpTag tag = {.bits = 0};
    tag.operation = operation;
    tag.source = format;
    return tag;
}

/* A kernel that gathers, transposes or fills knows no format. Whatever that is, the highest half of
   an Inf or NaN reads as one in f16, and except in f16 the whole word reads as one in f32. The
   tiles of a loop are left out for their cost. */
static FpTag moving_tag(const Picker *p, uint32_t index, FpValue value)
{
    const Insn *insn = insn_at(p, index);
    bool is_half = insn_has(insn, "U16") || insn_has(insn, "S16");
    FpTag tag = tag_of(insn->op == OP_STG ? FP_STORE : FP_TO_SHARED,
                       is_half || value.constant ? FP_F16 : FP_F32);
    tag.moved = true;
    tag.masked = value.constant;
    tag.picks = is_half ? FP_PICK_LOW : value.constant ? FP_PICK_HIGH : FP_PICK_ALL;
    bool is_watched = insn->op == OP_STG
                          ? value.loaded || value.blind || value.constant
                          : insn->op == OP_STS && value.loaded && follows_exchanges(p) &&
                                !p->analysis->loop_starts[index];
    return is_watched && !value.altered && !insn_has(insn, "U8") && !insn_has(insn, "S8") &&
                   !p->settings->screen
               ? tag
               : (FpTag){.bits = 0};
}

/* Integer code that narrows a float to fp8 gives its NaN as a constant. */
static FpTag byte_tag(const Insn *store)
{
    FpTag tag = tag_of(FP_STORE, FP_E4M3);
    tag.moved = true;
    tag.last_element = insn_has(store, "U8") ? 0 : insn_has(store, "U16") ? 1 : 3;
    return tag;
}

static void add_store(Picker *p, uint32_t index, unsigned word, FpTag tag, Source source)
{
    const Insn *insn = insn_at(p, index);
    Operand data = fp_stored_word(insn, word);
    bool leaves = fp_store_spaces(insn) & FP_GLOBAL;
    p->watches_shared |= !leaves && tag.operation == FP_STORE;
    add_arrival(p, index, tag, 0, data, source);
    Site site = tag.operation == FP_TO_SHARED
                    ? shared_site(p, index, tag, data, insn, 4 * word)
                    : boundary_site(p, index, tag, data, leaves ? insn : NULL, 4 * word);
    if (tag.operation == FP_ATOMIC && operand_is_zero(&site.inputs[FP_ADDRESS_INPUT]))
        p->selection.gaps |= FP_GAP_BULK_REDUCTIONS;
    unsigned bits = fp_layouts[tag.source].bits;
    site.examining = tag.operation == FP_ATOMIC ? (bits == 32 ? EXAMINE_APART : EXAMINE_ALONE)
                     : bits == 8                ? EXAMINE_ALONE
                                                : EXAMINE_IF_TRIPPED;
    site.is_gauged = p->settings->headroom_period && !p->settings->screen &&
                     fp_can_gauge(p->analysis, tag, source);
    add_site(p, site,
             (FpWiring){index,
                        {source.node, NO_NODE, NO_NODE},
                        leaves ? fp_access_parameters(p->analysis, index) : p->bulk_targets});
}

/* Notes what a word that has no known format may be. */
static void note_unknown_store(Picker *p, uint32_t index, FpValue value, bool is_watched)
{
    uint64_t *stores = &p->selection.reach.stores;
    bool is_made = (value.altered ? value.blind : value.constant && !value.loaded) &&
                   !insn_has(insn_at(p, index), "ADD");
    if (is_made && !(*stores & STORES_ALTERED))
        list_site(p, index, tag_of(FP_UNSEEN_STORE, FP_INTEGER), NO_NODE);
    if (value.loaded || value.blind || value.constant)
        *stores |= STORES_MOVED | (is_made ? STORES_ALTERED : 0) | (is_watched ? 0 : STORES_UNSEEN);
}

static void add_stores(Picker *p, uint32_t index)
{
    const Insn *insn = insn_at(p, index);
    bool leaves = fp_store_spaces(insn) & FP_GLOBAL;
    for (unsigned word = 0; word < 2U * fp_stored(insn)->width; word++) {
        Operand data = fp_stored_word(insn, word);
        Source source = fp_source(p->analysis, index, &data, 0);
        FpValue value = fp_value(p->analysis, source);
        if (data.reg == RZ || value.format == FP_F64_LOW)
            continue;
        FpTag tag = store_tag(p, index, word, value);
        /* The store's own site can only guess at the format, and may miss an Inf or NaN. */
        if (leaves && value.recoded)
            list_site(p, index, tag_of(FP_RECODE, FP_INTEGER), source.node);
        if (insn->op == OP_STG && value.nan_byte && value.computed && value.altered &&
            value.blind && !p->settings->screen)
            tag = byte_tag(insn);
        else if (!tag.source)
            tag = moving_tag(p, index, value);
        if (leaves && (!tag.source || tag.moved))
            note_unknown_store(p, index, value, tag.moved);
        if (tag.source)
            add_store(p, index, word, tag, source);
    }
}

/* Only the lane that has loaded a word knows its address. No check may stand in the code where
   lanes that have parted meet for a shuffle. */
static void add_shuffle(Picker *p, uint32_t index)
{
    const Insn *insn = insn_at(p, index);
    Source source = fp_source(p->analysis, index, &insn->operands[2], 0);
    FpValue value = fp_value(p->analysis, source);
    const Program *program = p->analysis->program;
    const Block *block = &program->blocks.items[program->block_of[index]];
    bool is_collective = listing_meeting_helper(program->listing, index * INSN_SIZE);
    for (uint32_t i = index; i < block->end; i++)
        is_collective |= program->insns[i].op == OP_ENDCOLLECTIVE;
    FpTag tag = tag_of(FP_LOAD, FP_F32);
    tag.moved = true;
    bool is_from_memory = value.exchanged || (!value.computed && !value.several && !value.altered);
    if (is_from_memory && !is_collective && !p->settings->screen &&
        !p->analysis->loop_starts[index])
        add_arrival(p, index, tag, 0, insn->operands[2], source);
    list_site(p, index, tag_of(FP_SHUFFLE, 0), NO_NODE);
}

static unsigned gap_of(const Insn *insn)
{
    bool adds = insn->op == OP_UBLKRED || insn->op == OP_LDGMC;
    return insn->op == OP_UTMAREDG || (adds && insn_has(insn, "RN")) ? FP_GAP_BULK_REDUCTIONS : 0;
}

static void pick_at(Picker *p, uint32_t index)
{
    const Insn *insn = insn_at(p, index);
    const FpRole *role = &p->analysis->roles[index];
    bool selects = (insn->op == OP_FSEL || insn->op == OP_SEL) && !role->transparent;
    p->selection.gaps |= gap_of(insn);
    if (role->constant) {
        FpTag tag = tag_of(role->constant == CLASS_INF ? FP_INF_CONSTANT : FP_NAN_CONSTANT,
                           role->is_double ? FP_F64 : FP_F32);
        tag.negated = role->is_negative;
        tag.masked = role->is_mask;
        list_site(p, index, tag, NO_NODE);
    }
    if (insn->op == OP_SHFL && may_be_exceptional(p->analysis->known[index]))
        add_shuffle(p, index);
    if (role->has_site)
        add_operation(p, role->site, role->reads_at, role->result_at);
    if (selects && !role->internal)
        add_select(p, index);
    if (role->has_site || role->internal)
        return;
    if (p->analysis->uses[index].operands)
        add_use(p, index, p->analysis->uses[index]);
    else if (fp_store_spaces(insn))
        add_stores(p, index);
}

static void survey(Picker *p, uint32_t index)
{
    const Insn *insn = insn_at(p, index);
    Reach *reach = &p->selection.reach;
    bool is_bulk = fp_is_bulk_store(insn);
    p->stores_from_shared |= is_bulk;
    p->shared_loads += insn->op == OP_LDS;
    p->multiplies_matrices |= fp_matrix_format(insn) != FP_NO_FORMAT;
    if (is_bulk)
        p->bulk_targets |= fp_access_parameters(p->analysis, index);
    if (is_bulk || fp_store_spaces(insn) & FP_GLOBAL)
        reach->writes |= fp_access_parameters(p->analysis, index);
    if (insn->op != OP_LDC && (fp_loads_into_shared(insn) || fp_load_spaces(insn) & FP_GLOBAL))
        reach->reads |= fp_access_parameters(p->analysis, index);
}

FpPicks fp_pick_sites(const FpAnalysis *analysis, const FpSettings *settings)
{
    const Program *program = analysis->program;
    Picker p = {analysis, settings, .last_arrival = NEW(analysis->job, uint32_t, REG_ID_COUNT),
                .matrix_site = NEW(analysis->job, uint32_t, program->count)};
    for (uint32_t i = 0; i < program->count; i++)
        survey(&p, i);
    for (uint32_t i = 0; i < program->count; i++)
        if (program_may_run(program, i))
            pick_at(&p, i);
    if (p.stores_from_shared && !p.watches_shared)
        p.selection.reach.stores |= STORES_MOVED | STORES_UNSEEN;
    return (FpPicks){p.selection, p.wirings};
}

Selection fp_select(Job *job, const Program *program, const Liveness *liveness,
                    const void *settings)
{
    FpAnalysis analysis = fp_analyse(job, program, liveness);
    FpPicks picks = fp_pick_sites(&analysis, settings);
    picks.selection.has_mood = fp_choose_folds(&analysis, liveness, settings, &picks);
    picks.selection.for_report = fp_graph(&analysis, &picks.selection.sites, picks.wirings.items);
    return picks.selection;
}
