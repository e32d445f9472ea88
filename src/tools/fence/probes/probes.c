#include "tools/fence/probes/probes.h"

#include "base/hash.h"
#include "tools/fence/probes/renumber.h"

enum {
    LUT_XOR = 0xf0 ^ 0xcc
};

FenceScope fence_after(const Perturbation *perturbation, FenceMark access)
{
    size_t low = 0, high = MIN(perturbation->mark_count, MAX_FENCE_MARKS);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mark_with(perturbation->marks[middle], FENCE_NONE) <= access)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? mark_scope(perturbation->marks[low - 1]) : FENCE_NONE;
}

static FenceMark first_mark(const Listing *listing)
{
    return hash_bytes(listing->text.data, listing->text.size, hash_text(listing->name, 0)) *
           MARKS_PER_SECTION;
}

/* A generic address may be global. Nothing writes what a load through the constant cache reads. */
static bool is_global_access(const Insn *insn)
{
    static const uint8_t accesses[] = {OP_LD, OP_LDG, OP_ST, OP_STG, OP_ATOM, OP_ATOMG, OP_REDG};
    return memchr(accesses, (int)insn->op, sizeof accesses) && !insn_has(insn, "CONSTANT");
}

static Selection fence_select(Job *job, const Program *program, const Liveness *liveness,
                              const void *settings)
{
    (void)liveness;
    const Perturbation *perturbation = settings;
    Selection selection = {0};
    FenceMark first = first_mark(program->listing);
    unsigned movable = perturbation->permutes ? movable_ids(program) : 0;
    const uint8_t *delays = choose_delays(job, program, perturbation->delays);
    for (uint32_t i = 0; i < program->count; i++) {
        const Insn *insn = &program->insns[i];
        add_delay_sites(job, &selection.sites, i, delays[i]);
        Site site = {i, pred(PT), .examining = EXAMINE_INLINE, .blamed = i};
        FenceMark mark = first + (uint64_t)i * MARK_SCOPES;
        if (is_global_access(insn) && fence_after(perturbation, mark))
            site.tag = mark_with(mark, fence_after(perturbation, mark));
        else if (movable >> insn_id_read(insn) & 1)
            site.scratch = 2;
        if ((site.tag || site.scratch) && program->blocks.items[program->block_of[i]].reachable)
            *VEC_ADD(job, &selection.sites) = site;
    }
    return selection;
}

/* As permuted() does. */
static void emit_permutation(const Inline *at, const Insn *insn)
{
    Emitter *e = at->e;
    Operand id = insn->operands[0], moved = reg(at->scratch[0]), other = reg(at->scratch[1]);
    size_t start = at->parameter + insn_id_read(insn) * sizeof(Permutation);
    id.written = false;
    EMIT(e, "LDC", moved, constant(0, start + offsetof(Permutation, flip)));
    EMIT(e, "LDC", other, constant(0, start + offsetof(Permutation, shift)));
    EMIT(e, "LOP3.LUT", moved, moved, id, reg(RZ), imm(LUT_XOR), negate(pred(PT)));
    EMIT(e, "IADD3", moved, moved, other, reg(RZ));
    EMIT(e, "LDC", other, constant(0, start + offsetof(Permutation, size)));
    EMIT(e, "IADD3", other, moved, negate(other), reg(RZ));
    if (id.kind == OPERAND_REG) {
        EMIT_IF(e, insn->guard, "VIMNMX.U32", id, moved, other, pred(PT));
        return;
    }
    EMIT(e, "VIMNMX.U32", moved, moved, other, pred(PT));
    EMIT(e, "R2UR", id, moved);
}

static void fence_emit(const Inline *at, const Site *site, const Insn *insn)
{
    if (site->tag)
        emit_fence(at->e, mark_scope(site->tag));
    else
        emit_permutation(at, insn);
}

const Probe fence_probe = {sizeof(FenceParameter),
                           fence_select,
                           .emit_inline = fence_emit,
                           .emit_examine = emit_delay,
                           .emit_report = emit_waiting,
                           .renumbers = true,
                           .defaults = &(const Perturbation){0},
                           .varies_by_run = true};
