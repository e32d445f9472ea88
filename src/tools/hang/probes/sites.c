/* A warp that goes round a loop can note it now and then. One that waits must do so beforehand, and
   every time, so waits are sites only in a kernel where they can last for ever. */
#include "tools/hang/probes/sites.h"

#include "sass/loops.h"

#include <stdlib.h>

bool is_whole_barrier(const Insn *insn)
{
    if (insn->op != OP_BAR || insn_has(insn, "ARV"))
        return false;
    const Operand *number = &insn->operands[0], *threads = &insn->operands[1];
    return number->kind == OPERAND_IMMEDIATE && !number->value &&
           threads->kind == OPERAND_IMMEDIATE && !threads->value;
}

static bool is_wait(const Insn *insn)
{
    return (insn->op == OP_BAR && !insn_has(insn, "ARV")) || insn->op == OP_WARPSYNC ||
           insn->op == OP_UCGABAR_WAIT;
}

/* A round with a sleep or a lock in it may be too long for sampling to catch one. */
static bool may_dawdle(const Insn *insn)
{
    return insn->op == OP_NANOSLEEP ||
           ((insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_ATOMS) &&
            (insn_has(insn, "CAS") || insn_has(insn, "EXCH")));
}

typedef struct {
    const Program *program;
    Site *sites; /* by instruction; one with no inputs is none */
    bool notes_waits;
} Picker;

/* The end of the region that instruction `index` opens for reconvergence, or 0. */
static uint32_t region_end(const Program *program, uint32_t index)
{
    const Insn *insn = &program->insns[index];
    return insn->op == OP_BSSY ? (uint32_t)(insn_operand(insn, OPERAND_TARGET)->value / INSN_SIZE)
                               : 0;
}

/* Barriers of the whole block all match, and threads that have ended count as there. If whole warps
   reach them, and no loop can keep one away, none lasts. */
static bool may_block(const Program *program, const Loops *loops)
{
    bool has_waits = false;
    for (uint32_t i = 0, divergent_until = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        divergent_until = MAX(divergent_until, region_end(program, i));
        has_waits |= is_wait(insn);
        if (insn->flow == FLOW_FAR_CALL ||
            (is_wait(insn) &&
             (!is_whole_barrier(insn) || !is_true(insn->guard) || i < divergent_until)))
            return true;
    }
    VEC_EACH (loop, loops) {
        if (loop->kind != LOOP_WORKS || (has_waits && !loop_has(program, loop, is_wait)))
            return true;
    }
    return !program->listing->is_kernel;
}

static Site *add_site(Picker *p, uint32_t index, Operand guard, HangTag tag)
{
    Site *site = &p->sites[index];
    HangTag known = {site->tag};
    if (site->input_count && known.state > tag.state)
        return NULL;
    *site = (Site){index,
                   guard,
                   {imm(0), imm(0)},
                   2,
                   tag.sampled || !is_true(guard) ? EXAMINE_ALONE : EXAMINE_ALWAYS,
                   .watched = 1U << WATCHED_ARRIVAL,
                   .blamed = index,
                   .tag = tag.bits};
    return site;
}

/* Gives the site the poll's address, if its registers still hold that. */
static void add_polled_address(const Program *program, Site *site, uint32_t poll)
{
    const Operand *place = insn_operand(&program->insns[poll], OPERAND_ADDRESS);
    bool is_held = place->width == 2 && place->reg != RZ && poll < site->index;
    for (uint32_t i = poll; is_held && i < site->index; i++)
        is_held = !regset_has(&program->insns[i].defs, place->reg) &&
                  !regset_has(&program->insns[i].defs, place->reg + 1U);
    for (unsigned i = 0; is_held && i < 2; i++)
        site->inputs[i] = reg(place->reg + i);
}

static void add_loop(Picker *p, const Loop *loop)
{
    const Program *program = p->program;
    uint32_t last = program->blocks.items[loop->latch].end - 1;
    uint32_t first = program->blocks.items[loop->header].first;
    const Insn *branch = &program->insns[last];
    HangTag tag = {0};
    tag.state = loop->kind == LOOP_WORKS ? LANE_WORKS : LANE_SPINS;
    tag.endless = loop->kind == LOOP_ENDLESS;
    tag.sampled = loop->kind != LOOP_SPINS && !loop_has(program, loop, may_dawdle);
    bool jumps_back = branch->op == OP_BRA &&
                      insn_operand(branch, OPERAND_TARGET)->value == (int64_t)first * INSN_SIZE;
    Site *site = add_site(p, branch->op == OP_BRA ? last : first,
                          jumps_back && !tag.sampled ? branch->guard : pred(PT), tag);
    if (site && loop->poll != NO_POLL) {
        site->blamed = loop->poll;
        add_polled_address(program, site, loop->poll);
    }
}

/* The last wait in the compiler's helper that instruction `index` calls, or null. */
static const Insn *wait_in_helper(const Program *program, uint32_t index)
{
    const Insn *call = &program->insns[index], *wait = NULL;
    const Operand *callee = call->flow == FLOW_CALL ? insn_operand(call, OPERAND_TARGET) : NULL;
    const Subroutine *helper =
        callee ? listing_meeting_helper(program->listing, (uint32_t)callee->value) : NULL;
    if (!helper)
        return NULL;
    uint32_t first = helper->offset / INSN_SIZE;
    for (uint32_t i = first; i < MIN(first + helper->size / INSN_SIZE, program->count); i++)
        wait = is_wait(&program->insns[i]) ? &program->insns[i] : wait;
    return wait;
}

/* A helper has no source line, so its waits are noted at its calls. */
static bool stands_for_wait(const Program *program, uint32_t index)
{
    return is_wait(&program->insns[index])
               ? !listing_meeting_helper(program->listing, index * INSN_SIZE)
               : wait_in_helper(program, index) != NULL;
}

static void add_wait(Picker *p, uint32_t index)
{
    const Insn *in_helper = wait_in_helper(p->program, index);
    HangTag tag = {0};
    tag.state = LANE_WAITS;
    tag.calls_barrier = in_helper && in_helper->op == OP_BAR;
    add_site(p, index, p->program->insns[index].guard, tag);
}

/* Lanes wait where they reconverge for those that spin or wait on the way there. */
static void add_reconvergences(Picker *p)
{
    const Program *program = p->program;
    for (uint32_t i = 0; i < program->count; i++) {
        uint32_t end = MIN(region_end(program, i), program->count);
        bool may_last = false;
        for (uint32_t inside = i; inside < end && !may_last; inside++) {
            HangTag tag = {p->sites[inside].tag};
            may_last =
                tag.state == LANE_SPINS || tag.calls_barrier || program->insns[inside].op == OP_BAR;
        }
        if (may_last && program->insns[end - 1].op == OP_BSYNC)
            add_wait(p, end - 1);
    }
}

/* An exit takes back a note of waiting. Without those it only shows that the launch gets on. */
static void add_exit(Picker *p, uint32_t index)
{
    HangTag tag = {0};
    tag.state = LANE_ENDS;
    tag.sampled = !p->notes_waits;
    Operand guard = p->program->insns[index].guard;
    if (p->notes_waits || is_true(guard))
        add_site(p, index, guard, tag);
}

static void link_waits_to_spin(const Program *program, const Loop *loop, Sites *sites)
{
    const Site *spin = NULL;
    VEC_EACH (site, sites)
        spin = site->blamed == loop->poll ? site : spin;
    VEC_EACH (site, sites) {
        HangTag tag = {site->tag};
        if (spin && tag.state == LANE_WAITS && labs(spin - site) <= INT16_MAX &&
            loop_has_block(loop, program->block_of[site->index]))
            tag.spin = (int16_t)(spin - site);
        site->tag = tag.bits;
    }
}

Selection hang_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings)
{
    (void)liveness;
    (void)settings;
    Loops loops = program_loops(job, program);
    Picker p = {program, NEW(job, Site, program->count), may_block(program, &loops)};
    VEC_EACH (loop, &loops)
        add_loop(&p, loop);
    for (uint32_t i = 0; i < program->count; i++) {
        if (program->insns[i].op == OP_EXIT)
            add_exit(&p, i);
        else if (p.notes_waits && stands_for_wait(program, i))
            add_wait(&p, i);
    }
    if (p.notes_waits)
        add_reconvergences(&p);
    Selection selection = {0};
    bool is_collective = false; /* nothing may go there, and the wait before it has been noted */
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        if (p.sites[i].input_count && !is_collective &&
            program->blocks.items[program->block_of[i]].reachable)
            *VEC_ADD(job, &selection.sites) = p.sites[i];
        if (insn->op == OP_WARPSYNC || insn->op == OP_ENDCOLLECTIVE)
            is_collective = insn_has(insn, "COLLECTIVE");
    }
    VEC_EACH (loop, &loops) {
        if (loop->kind == LOOP_SPINS)
            link_waits_to_spin(program, loop, &selection.sites);
    }
    return selection;
}
