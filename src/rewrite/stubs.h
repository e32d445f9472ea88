/* The cold code of one section: a stub for each group, and the routines that stubs share. */
#pragma once

#include "rewrite/layout.h"

/* The routine for one shape of site. */
typedef struct {
    uint64_t tag;
    uint64_t shape;
    Label label;
} Examiner;

/* The routines that work in one frame. */
typedef struct {
    Frame frame;
    Label report, gauge_report; /* the second is 0 until it is needed */
    VEC(Examiner) examiners;
} Family;

typedef struct {
    Position placeholder; /* before `call` */
    Label label;
    const Insn *call;
    uint32_t returns_to; /* without a call, it starts at this instruction's old offset */
} PendingDetour;

typedef struct {
    Job *job;
    const Layout *layout;
    const Subject *subject;
    Assembly assembly;
    VEC(Family) families;
    Position *originals;
    struct FarInput {
        uint8_t slot, id;
    } * far_inputs; /* by instruction: what is stored before it, unless the slot is 0 */
    VEC(PendingDetour) detours;
    bool spills;
} Writer;

static inline const Site *site_of(const Writer *w, const Group *group, unsigned number)
{
    return &w->subject->sites.items[group->first_site + number];
}

static inline void spill(Writer *w, Emitter *e, unsigned id, unsigned slot)
{
    EMIT(e, "STL", spill_slot(slot), reg(id));
    w->spills = true;
}

static inline void copy_input(Emitter *e, Operand destination, Operand input)
{
    if (input.kind == OPERAND_PRED)
        EMIT(e, "SEL", destination, reg(RZ), imm(1), negate(input));
    else
        EMIT(e, input.kind == OPERAND_ADDRESS ? "LDL" : "MOV", destination, input);
}

bool is_gauged(const Writer *w, const Group *group);

/* Writes what runs at `entry` when the group's test fails, and comes back to `back`. */
void write_stub(Writer *w, const Emitter *hot, const Group *group, GroupCheck test,
                const RegSet *live, Label entry, Label back);
