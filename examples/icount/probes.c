#include "tools/icount/icount.h"

static Selection select_blocks(Job *job, const Program *program, const Liveness *liveness,
                               const void *settings)
{
    (void)liveness, (void)settings;
    Selection selection = {0};
    VEC_EACH (block, &program->blocks) {
        if (block->reachable)
            *VEC_ADD(job, &selection.sites) =
                (Site){block->end - 1, pred(PT), .examining = EXAMINE_ALWAYS,
                       .blamed = block->first, .tag = block->end - block->first};
    }
    return selection;
}

/* Every lane has something to report. */
static void emit_examine(const Routine *routine, const Site *site, const Insn *insn)
{
    (void)site, (void)insn;
    EMIT(routine->e, "ISETP.EQ.AND", pred(routine->frame->predicate), pred(PT), reg(RZ), reg(RZ),
         pred(PT));
}

/* The first lane adds the number of lanes to the site's counter. */
static void emit_report(const Routine *routine)
{
    unsigned lanes = routine->frame->result;
    EMIT(routine->e, "VOTE.ANY", reg(lanes), pred(PT), pred(PT));
    emit_find_counters(routine, sizeof(uint64_t), reg(lanes));
    EMIT(routine->e, "POPC", reg(lanes), reg(lanes));
    EMIT(routine->e, "MOV", reg(lanes + 1), reg(RZ));
    emit_count(routine, 0, lanes);
}

static uint64_t state_size(const void *settings, uint32_t sites)
{
    (void)settings;
    return counters_size(sites, sizeof(uint64_t));
}

const Probe icount_probe = {
    sizeof(ProbeParameter),       select_blocks,
    .emit_examine = emit_examine, .emit_report = emit_report,
    .state_size = state_size,     .counts = true,
};
