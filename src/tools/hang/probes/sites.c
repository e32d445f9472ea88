/* A warp that goes round a loop can note it now and then. One that waits must do so beforehand, and
   every time, so waits are sites only in a kernel where they can last for ever. Where there are
   many, a thread says once who it is, and each wait then costs it one store. */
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

/* A round with a sleep or a lock in it may be too long for sampling to catch one. A sleep that
   an mbarrier ends is no such thing: the main loops of cuBLAS have one. */
static bool may_dawdle(const Insn *insn)
{
    return (insn->op == OP_NANOSLEEP && !insn_has(insn, "SYNCS")) ||
           ((insn->op == OP_ATOM || insn->op == OP_ATOMG || insn->op == OP_ATOMS) &&
            (insn_has(insn, "CAS") || insn_has(insn, "EXCH")));
}

typedef struct {
    const Program *program;
    const Liveness *liveness;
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
                   tag.sampled || tag.if_parted || !is_true(guard) ? EXAMINE_ALONE : EXAMINE_ALWAYS,
                   .watched = 1U << WATCHED_ARRIVAL,
                   .blamed = index,
                   .tag = tag.bits};
    return site;
}

static bool is_held(const Program *program, const RegSet *registers, uint32_t from, uint32_t to)
{
    for (uint32_t i = from; i < to; i++)
        if (regset_meets(&program->insns[i].defs, registers))
            return false;
    return from < to;
}

static void give_shared_address(Site *site, const Operand *place)
{
    site->inputs[0] = place->reg == RZ ? imm(0) : reg(place->reg);
    site->inputs[1] = place->ureg == URZ ? imm(0) : register_of(FIRST_UREG + place->ureg);
    site->inputs[2] = imm((uint32_t)place->value);
    site->input_count = ADDRESS_INPUTS;
}

/* Reading at a wrong address would fault, so every lane at the site must just have polled it. Where
   other lanes may have run since, only registers that are live are sure to be as they were. */
static bool has_just_polled(const Picker *p, const RegSet *address, uint32_t poll, uint32_t site)
{
    const Program *program = p->program;
    RegSet dead = *address;
    regset_remove(&dead, &p->liveness->before[site]);
    for (uint32_t b = program->block_of[poll] + 1; b <= program->block_of[site]; b++)
        if (program->blocks.items[b].jumped_to || regset_next(&dead, 0) < REG_ID_COUNT)
            return false;
    return is_true(program->insns[poll].guard);
}

/* Gives the site the poll's address, if its registers still hold that. */
static void add_polled_address(const Picker *p, Site *site, uint32_t poll)
{
    const Insn *insn = &p->program->insns[poll];
    const Operand *place = insn_operand(insn, OPERAND_ADDRESS);
    RegSet address = {0};
    if (insn->op == OP_SYNCS)
        operand_collect(place, &address);
    else if (place->width == 2 && place->reg != RZ)
        address = regset_range(place->reg, place->reg + 2U);
    else
        return;
    if (!is_held(p->program, &address, poll, site->index))
        return;
    for (unsigned i = 0; insn->op != OP_SYNCS && i < 2; i++)
        site->inputs[i] = reg(place->reg + i);
    if (insn->op == OP_SYNCS && has_just_polled(p, &address, poll, site->index)) {
        HangTag tag = {site->tag};
        tag.reads_mbarrier = true;
        site->tag = tag.bits;
        give_shared_address(site, place);
    }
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
        add_polled_address(p, site, loop->poll);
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
    const Insn *insn = &p->program->insns[index];
    tag.if_parted = insn->op == OP_WARPSYNC && is_true(insn->guard) && !insn_named_lanes(insn);
    add_site(p, index, insn->guard, tag);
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

static bool announces_bytes(const Insn *insn)
{
    static const char *const without[] = {"A1T0", "A0T1", "A0TX", "ART0"};
    bool announces = insn->op == OP_SYNCS && insn_has(insn, "ARRIVE");
    for (size_t i = 0; announces && i < COUNT(without); i++)
        announces = !insn_has(insn, without[i]);
    return announces;
}

static void add_announcement(Picker *p, uint32_t index)
{
    const Insn *insn = &p->program->insns[index];
    HangTag tag = {0};
    tag.announces = true;
    Site *site = add_site(p, index, insn->guard, tag);
    if (!site)
        return;
    give_shared_address(site, insn_operand(insn, OPERAND_ADDRESS));
    site->inputs[site->input_count++] = reg(insn->operands[insn->operand_count - 1].reg);
    site->precedes = site->is_direct = true;
}

/* Whether a thread may pass so many waits that a note at its start pays. */
static bool waits_often(const Picker *p, const Loops *loops)
{
    enum {
        FEW_WAITS = 4
    };
    unsigned waits = 0;
    for (uint32_t i = 0; i < p->program->count; i++)
        waits +=
            (HangTag){p->sites[i].tag}.state == LANE_WAITS && p->program->insns[i].op != OP_BSYNC;
    VEC_EACH (loop, loops)
        waits += waits && loop_has(p->program, loop, is_wait) ? FEW_WAITS : 0;
    return waits > FEW_WAITS;
}

static bool starts_bulk_load(const Insn *insn)
{
    return insn->op == OP_UTMALDG || insn->op == OP_UBLKCP;
}

/* Triton puts a barrier before each copy of a pipeline's main loop, where one note can stand for
 * all.
 */
static void thin_out_barriers(Picker *p, const Loop *loop)
{
    const Program *program = p->program;
    Site *first = NULL;
    for (uint32_t b = 0; b < program->blocks.count; b++) {
        const Block *block = &program->blocks.items[b];
        Site *site = &p->sites[block->end - 1];
        const Insn *last = block_last(program, block);
        if (!site->input_count || !is_whole_barrier(last) || !is_true(last->guard) ||
            !loop_has_block(loop, b)) {
            first = NULL;
        } else if (!first || block->jumped_to) {
            first = site;
        } else {
            HangTag tag = {first->tag};
            tag.covers_more = true;
            first->tag = tag.bits;
            *site = (Site){0};
        }
    }
}

/* Every thread runs the kernel's first block once. It can spill only when it has a stack. */
static void add_start(Picker *p, const Loops *loops)
{
    const Program *program = p->program;
    HangTag tag = {0};
    tag.state = LANE_WORKS;
    tag.starts = true;
    bool is_repeated = false;
    VEC_EACH (loop, loops) {
        tag.counts_blocks |=
            loop->kind == LOOP_SPINS && insn_global_address(&program->insns[loop->poll]);
        is_repeated |= loop_has_block(loop, 0);
    }
    uint32_t setup = 0, index = program_has_stack(program, &setup) ? setup + 1 : 0;
    if (!program->listing->is_kernel || is_repeated || index >= program->blocks.items[0].end ||
        p->sites[index].input_count || !(tag.counts_blocks || waits_often(p, loops)))
        return;
    add_site(p, index, pred(PT), tag)->precedes = true;
    for (Site *site = p->sites; site < p->sites + program->count; site++)
        if ((HangTag){site->tag}.state == LANE_WAITS)
            site->precedes = site->is_direct = true;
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
    (void)settings;
    Loops loops = program_loops(job, program);
    Picker p = {program, liveness, NEW(job, Site, program->count), may_block(program, &loops)};
    VEC_EACH (loop, &loops)
        add_loop(&p, loop);
    for (uint32_t i = 0; i < program->count; i++) {
        if (program->insns[i].op == OP_EXIT)
            add_exit(&p, i);
        else if (p.notes_waits && stands_for_wait(program, i))
            add_wait(&p, i);
        else if (announces_bytes(&program->insns[i]))
            add_announcement(&p, i);
    }
    if (p.notes_waits)
        add_reconvergences(&p);
    add_start(&p, &loops);
    VEC_EACH (loop, &loops) {
        if (loop->kind == LOOP_WORKS && loop_has(program, loop, starts_bulk_load))
            thin_out_barriers(&p, loop);
    }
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
