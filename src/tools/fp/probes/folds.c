/* Says how the hot path folds each watched value, and which tests a mood may ease. */
#include "tools/fp/probes/analysis.h"
#include "tools/fp/probes/probes.h"

static bool is_hidden(const FpAnalysis *analysis, uint32_t node)
{
    return node != NO_NODE && analysis->known[node].hidden;
}

static bool touches_global_memory(FpTag tag)
{
    return fp_is_boundary(tag.operation) && tag.operation != FP_MATRIX;
}

static uint32_t node_of(const Site *site, const FpWiring *wiring, unsigned number)
{
    FpTag tag = {site->tag};
    return number == WATCHED_RESULT || fp_is_arrival(tag.operation)
               ? wiring->node
               : wiring->sources[tag.source == FP_F64 ? number / 2 : number];
}

static void choose_for_value(const FpAnalysis *analysis, Site *site, const FpWiring *wiring,
                             unsigned number, bool has_mood)
{
    FpTag tag = {site->tag};
    FpFormat format = fp_folded_format(site, number);
    uint8_t bit = (uint8_t)(1U << number);
    bool is_in_register =
        number == WATCHED_RESULT ? site->result < RZ : site->inputs[number].kind == OPERAND_REG;
    if (fp_layouts[format].bits != 32)
        return;
    site->summed |= bit;
    if (has_mood && is_in_register && format == FP_F32 && !touches_global_memory(tag) &&
        is_hidden(analysis, node_of(site, wiring, number)))
        site->tolerated |= bit;
    else if (is_in_register && is_true(site->guard) && tag.operation != FP_ATOMIC)
        site->paired |= bit;
}

static void note_pick(const Insn *insn, Site *site)
{
    FpTag tag = {site->tag};
    const Operand *result = &insn->operands[0];
    if (tag.operation != FP_EXTREME || tag.source != FP_F32 || site->summed != 3 ||
        result->kind != OPERAND_REG || site->inputs[0].kind != OPERAND_REG ||
        site->inputs[1].kind != OPERAND_REG || (site->tolerated && (tag.negated || tag.absolute)))
        return;
    site->picks_input = true;
    site->result = result->reg;
    site->tolerated |= (uint8_t)((site->tolerated != 0) << WATCHED_RESULT);
}

/* Padding comes out of a product of tiles. A kernel that copies whole tiles out stores it too. */
static bool may_hold_padding(const FpAnalysis *analysis, const Sites *sites)
{
    bool has_tiles = false;
    VEC_EACH (site, sites) {
        FpTag tag = {site->tag};
        if (tag.operation == FP_STORE &&
            !(fp_store_spaces(&analysis->program->insns[site->index]) & FP_GLOBAL))
            return false;
        has_tiles |= tag.tiled;
    }
    return has_tiles;
}

/* A mood costs a load at the kernel's entry, which only masks repay. */
static bool meets_masks(const FpAnalysis *analysis, const FpPicks *picks)
{
    for (size_t i = 0; i < picks->selection.sites.count; i++) {
        const Site *site = &picks->selection.sites.items[i];
        if (site->examining == EXAMINE_IF_TRIPPED && !touches_global_memory((FpTag){site->tag}) &&
            is_hidden(analysis, picks->wirings.items[i].node))
            return true;
    }
    return false;
}

bool fp_choose_folds(const FpAnalysis *analysis, const Liveness *liveness,
                     const FpSettings *settings, FpPicks *picks)
{
    Sites *sites = &picks->selection.sites;
    bool has_mood = !settings->flow && meets_masks(analysis, picks) &&
                    can_have_mood(analysis->program, liveness);
    bool hushes = has_mood && may_hold_padding(analysis, sites);
    VEC_EACH (site, sites) {
        const FpWiring *wiring = &picks->wirings.items[site - sites->items];
        if (site->examining > EXAMINE_ALONE)
            continue;
        for (unsigned number = 0; number <= WATCHED_RESULT; number++)
            if (site->watched >> number & 1)
                choose_for_value(analysis, site, wiring, number, has_mood);
        note_pick(&analysis->program->insns[site->index], site);
        FpTag tag = {site->tag};
        site->may_hush = hushes && !touches_global_memory(tag);
        tag.lenient = site->may_hush || site->tolerated >> WATCHED_RESULT & 1 ||
                      (hushes && tag.operation >= FP_STORE);
        site->tag = tag.bits;
    }
    return has_mood;
}
