#include "rewrite/layout.h"

#include "rewrite/constants.h"
#include "rewrite/detours.h"

/* A group's hot code, as far as it is written. */
typedef struct {
    const Group *group;
    unsigned next_site;
    RegSet begun;    /* the summaries that hold something */
    Operand waiting; /* a value that waits for another to be folded with, or none */
} Progress;

static unsigned so_far(const Progress *progress, unsigned summary)
{
    return regset_has(&progress->begun, summary) ? summary : RZ;
}

static void write_pair(Writer *w, Emitter *e, Progress *progress, Operand second)
{
    unsigned sum = progress->group->sum;
    w->layout->probe->emit_pair_fold(e, progress->waiting, second, sum, so_far(progress, sum));
    regset_add(&progress->begun, sum);
    progress->waiting = (Operand){0};
}

/* Folds the value that waits, if `insn` would overwrite it, or in any case for null. */
static void write_unpaired(Writer *w, Emitter *e, Progress *progress, const Insn *insn)
{
    if (progress->waiting.kind && (!insn || regset_has(&insn->defs, progress->waiting.reg)))
        write_pair(w, e, progress, reg(RZ));
}

static void write_fold(Writer *w, Emitter *e, Progress *progress, unsigned s, unsigned number)
{
    const Site *site = site_of(w, progress->group, s);
    const SitePlan *plan = &progress->group->sites[s];
    unsigned summary = site->summed >> number & 1 ? progress->group->sum : plan->summary;
    Operand value = number >= WATCHED_RESULT ? register_of(site->result) : site->inputs[number];
    if (site->paired >> number & 1) {
        if (progress->waiting.kind)
            write_pair(w, e, progress, value);
        else /* a copy lasts longer */
            progress->waiting = plan->copied >> number & 1 ? plan->inputs[number] : value;
        return;
    }
    /* A uniform guard is left to the stub: what is folded in vain only costs a closer look. */
    Site unguarded = *site;
    unguarded.guard = pred(PT);
    if (site->guard.kind == OPERAND_UPRED)
        site = &unguarded;
    if (so_far(progress, summary) == RZ && !is_true(site->guard))
        EMIT(e, "MOV", reg(summary), reg(RZ));
    w->layout->probe->emit_fold(e, site, number, value, summary, so_far(progress, summary));
    regset_add(&progress->begun, summary);
}

static void write_result_folds(Writer *w, Emitter *e, Progress *progress, uint32_t at)
{
    const Group *group = progress->group;
    for (unsigned s = 0; s < progress->next_site; s++)
        if (group->sites[s].fold_at == at && at != NO_FOLD)
            write_fold(w, e, progress, s, WATCHED_RESULT);
}

/* Copies and folds what instruction `index` is about to read. */
static void write_inputs(Writer *w, Emitter *e, Progress *progress, uint32_t index)
{
    const Group *group = progress->group;
    e->displaced = &w->subject->program->insns[index];
    for (unsigned s = progress->next_site; s < group->site_count; s++) {
        const Site *site = site_of(w, group, s);
        const SitePlan *plan = &group->sites[s];
        bool looks_here = plan->copies_earlier && site->index - site->look_back == index;
        for (unsigned i = 0; i < site->input_count; i++) {
            if (site->index == index ? plan->copied >> i & 1
                                     : looks_here && i + 2 >= site->input_count)
                copy_input(e, plan->inputs[i], site->inputs[i]);
            if (site->index == index && plan->folded >> i & 1)
                write_fold(w, e, progress, s, i);
        }
        if (site->index == index && plan->folded >> WATCHED_ARRIVAL)
            write_fold(w, e, progress, s, WATCHED_ARRIVAL);
        progress->next_site += site->index == index;
    }
}

static void write_far_input(Writer *w, Emitter *e, uint32_t index)
{
    struct FarInput input = w->far_inputs[index];
    if (!input.slot)
        return;
    e->displaced = &w->subject->program->insns[index];
    spill(w, e, input.id, input.slot);
    emit_drain(e, false);
}

static GroupCheck test_of(const Progress *progress)
{
    const Group *group = progress->group;
    return (GroupCheck){group->predicate, so_far(progress, group->summary),
                        so_far(progress, group->sum), group->may_hush};
}

/* Sets the group's predicate in the lanes that fail. False for a group that is always examined. */
static bool write_condition(Writer *w, Emitter *e, const Progress *progress)
{
    const Group *group = progress->group;
    const Probe *probe = w->layout->probe;
    Operand before = negate(pred(PT));
    for (unsigned s = 0; s < group->site_count; s++) {
        if (!group->sites[s].opens_tally)
            continue;
        probe->emit_tally_test(e, site_of(w, group, s), group->predicate, group->sites[s].summary,
                               before);
        before = pred(group->predicate);
    }
    GroupCheck test = test_of(progress);
    test.gauge = is_gauged(w, group) ? w->layout->parameter : 0;
    if (probe->emit_gate)
        probe->emit_gate(&(Inline){e, group->scratch, w->layout->parameter}, group->predicate,
                         group->summary);
    else if (group->is_ahead)
        probe->emit_bound_test(e, group->predicate, group->summary);
    else if (is_folded_group(group) && probe->emit_group_test)
        probe->emit_group_test(e, &test);
    else if (is_folded_group(group))
        probe->emit_test(e, group->predicate, test.summary);
    return is_folded_group(group) || group->sites[0].opens_tally;
}

static void write_test(Writer *w, Emitter *e, const Progress *progress, const RegSet *live)
{
    const Group *group = progress->group;
    Operand mask = imm(1U << group->predicate);
    Label stub = assembly_label(&w->assembly), back = assembly_label(&w->assembly);
    if (group->predicate_copy != RZ)
        EMIT(e, "P2R", reg(group->predicate_copy), all_predicates(), reg(RZ), mask);
    if (write_condition(w, e, progress))
        emit_branch_if_any(e, pred(group->predicate), stub);
    else
        emit_branch(e, pred(PT), stub);
    write_stub(w, e, group, test_of(progress), live, stub, back);
    emit_label(e, back);
    /* Not R2P: the compiler never runs one while another predicate is in flight, as after an ATOM.
     */
    if (group->predicate_copy != RZ)
        EMIT(e, "ISETP.NE.AND", pred(group->predicate), pred(PT), reg(group->predicate_copy),
             reg(RZ), pred(PT));
}

/* Whether a group has code of its own just before instruction `index`. */
static bool inserts_before(const Writer *w, const Group *group, uint32_t index)
{
    bool inserts = index <= group->first || index == group->end;
    for (unsigned s = 0; s < group->site_count && !inserts; s++) {
        const SitePlan *plan = &group->sites[s];
        const Site *site = site_of(w, group, s);
        inserts = plan->fold_at == index || (site->index == index && plan->copied | plan->folded) ||
                  (plan->copies_earlier && site->index - site->look_back == index);
    }
    return inserts || w->subject->program->insns[index].pipe > PIPE_DOUBLE;
}

/* Several summaries take turns, so that none waits for its own last value. */
static void write_ahead(Writer *w, Emitter *e, const Group *group, const RegSet *live)
{
    const Probe *probe = w->layout->probe;
    uint8_t values[RZ + 2], summaries[1 + MAX_INLINE_SCRATCH] = {group->summary, RZ, RZ};
    unsigned count = 0, used = 1;
    REGSET_EACH (id, &group->bounded)
        values[count++] = (uint8_t)id;
    values[count] = values[count + 1] = RZ;
    for (; used < COUNT(summaries) && group->scratch[used - 1] != RZ && 3 * used + 1 < count;
         used++)
        summaries[used] = group->scratch[used - 1];
    e->displaced = &w->subject->program->insns[group->first];
    for (unsigned next = 0, turn = 0; next < count; turn++, next += 2) {
        unsigned summary = summaries[turn % used], first = turn < used ? values[next++] : summary;
        probe->emit_bound(e, summary, first, values[next], values[next + 1]);
    }
    if (used > 1)
        probe->emit_bound(e, group->summary, group->summary, summaries[1], summaries[2]);
    write_test(w, e, &(Progress){group}, live);
    emit_drain(e, false);
}

/* Writes a group's instructions with their checks. The label of the first is already placed. */
static void write_group(Writer *w, Emitter *e, const Group *group, const RegSet *live_after)
{
    const Insn *insns = w->subject->program->insns;
    const Site *site = site_of(w, group, 0);
    Progress progress = {group};
    if (group->is_ahead) {
        write_ahead(w, e, group, live_after);
        return;
    }
    for (uint32_t i = group->lead; i < MAX(group->end, group->first + 1); i++) {
        if (i > group->lead)
            emit_label(e, i);
        for (unsigned b = 0; i == group->first && b < group->borrowed_count; b++)
            spill(w, e, group->borrowed[b], b);
        write_result_folds(w, e, &progress, i);
        write_inputs(w, e, &progress, i);
        if (i < group->end)
            write_unpaired(w, e, &progress, &insns[i]);
        if (site->rereads)
            emit_reread_index(e, &insns[i], group->scratch);
        if (i < group->end)
            write_far_input(w, e, i);
        if (i < group->end)
            w->originals[i] = emit_original(e, &insns[i], !inserts_before(w, group, i + 1));
    }
    write_result_folds(w, e, &progress, group->end);
    write_unpaired(w, e, &progress, NULL);
    if (site->rereads)
        emit_reread(e, &insns[site->index], group->scratch);
    else if (site->examining == EXAMINE_INLINE)
        w->layout->probe->emit_inline(&(Inline){e, group->scratch, w->layout->parameter}, site,
                                      &insns[site->index]);
    else
        write_test(w, e, &progress, live_after);
    for (unsigned i = 0; i < group->borrowed_count; i++)
        EMIT(e, "LDL", reg(group->borrowed[i]), spill_slot(i));
    emit_drain(e, false);
}

static void write_mood(Writer *w, Emitter *e)
{
    Frame frame = {0};
    find_mood_frame(w->subject->program, &w->subject->liveness, &frame);
    w->layout->probe->emit_mood(&(Routine){e, &frame, w->layout->settings, w->layout->parameter});
    emit_drain(e, true);
}

static void write_block(Writer *w, Emitter *e, uint32_t number, const Group **next,
                        const Group *end)
{
    const Subject *subject = w->subject;
    const Program *program = subject->program;
    const Block *block = &program->blocks.items[number];
    e->flight = subject->flights[number];
    if (block->jumped_to) {
        timeline_enter(&e->timeline);
        e->can_stretch = false;
    }
    for (uint32_t i = block->first; i < block->end;) {
        emit_label(e, i);
        if (!i && w->subject->sites.count)
            emit_stack_setup(e);
        if (!i && subject->has_mood)
            write_mood(w, e);
        if (w->layout->uses_handle && (!i || program->insns[i - 1].flow == FLOW_FAR_CALL))
            emit_load_handle(e, w->layout);
        /* An instruction with very many sites has several groups. */
        while (end - *next > 1 && (*next)[1].first == i)
            write_group(w, e, (*next)++, &subject->liveness.before[i]);
        const Group *group = *next < end && (*next)->lead == i ? (*next)++ : NULL;
        if (group) {
            write_group(w, e, group,
                        group->end < block->end ? &subject->liveness.before[group->end]
                                                : &subject->liveness.after_block[number]);
            i = group->end;
            if (group->end > group->first)
                continue;
        }
        /* The hardware keeps branch state in the registers that this instruction moves. */
        if (program->insns[i].op == OP_USETMAXREG)
            emit_pause(e, MAX_STALL);
        write_detour(w, e, i);
        write_far_input(w, e, i);
        bool precedes_group = (*next < end && (*next)->lead == i + 1) || w->far_inputs[i + 1].slot;
        bool precedes_detour = i + 1 < block->end && insn_reads_own_address(&program->insns[i + 1]);
        w->originals[i] = emit_original(e, &program->insns[i], !precedes_group && !precedes_detour);
        i++;
    }
}

static uint32_t offset_of_label(const Writer *w, Label label)
{
    return assembly_offset(&w->assembly, w->assembly.labels.items[label]);
}

LaidOut lay_out(Job *job, const Layout *layout, const Groups *groups)
{
    const Program *program = layout->subject->program;
    Writer w = {.job = job, .layout = layout, .subject = layout->subject};
    w.originals = NEW(job, Position, program->count);
    w.far_inputs = NEW(job, struct FarInput, program->count + 1);
    VEC_EACH (group, groups) {
        for (unsigned s = 0; s < group->site_count; s++) {
            const Site *site = site_of(&w, group, s);
            if (group->sites[s].far_slot)
                w.far_inputs[site->index - site->look_back] = (struct FarInput){
                    group->sites[s].far_slot, site->inputs[site->input_count - 2].reg};
        }
    }
    assembly_start(&w.assembly, job, program, layout->scoreboard);
    Emitter e;
    emitter_start(&e, &w.assembly, STREAM_HOT);
    const Group *next = groups->items, *end = next ? next + groups->count : NULL;
    for (uint32_t b = 0; b < program->blocks.count; b++)
        write_block(&w, &e, b, &next, end);
    bool is_entered = layout->part->is_target && !program->listing->is_kernel;
    Label entrance = is_entered ? write_entrance(&w) : 0;

    LaidOut result = {{assembly_finish(&w.assembly)}, w.assembly.written, w.spills};
    result.code.old_offsets = assembly_old_offsets(&w.assembly);
    if (is_entered)
        result.code.entrance = offset_of_label(&w, entrance);
    VEC_EACH (detour, &w.detours)
        *VEC_ADD(job, &result.detours) =
            (Detour){detour->call ? assembly_offset(&w.assembly, detour->placeholder)
                                  : detour->returns_to * INSN_SIZE,
                     offset_of_label(&w, detour->label), detour->call};
    for (uint32_t i = 0; i < program->count; i++)
        *VEC_ADD(job, &result.code.moved) = assembly_offset(&w.assembly, w.originals[i]);
    return result;
}
