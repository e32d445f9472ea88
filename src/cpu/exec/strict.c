/* Strict mode: stops where code reads a register before its value can have arrived, or overwrites
   one that an earlier instruction may still read or write. It assumes the hardware at its fastest
   for stalls, so that it blames only what is wrong, and at its slowest for anything unawaited. */
#include "cpu/exec/machine.h"

/* Results come back in order within a queue, and sources are read in order across all. */
typedef enum {
    QUEUE_MEMORY,
    QUEUE_SHARED,
    QUEUE_FUNCTION,
    QUEUE_HALF, /* these three only where the pipe is queued */
    QUEUE_DOUBLE,
    QUEUE_MATRIX,
    QUEUE_GROUP, /* the products of a warp group */
    QUEUE_COUNT
} Queue;

enum {
    MARKS = 64,
    GROUP_SCOREBOARD = SCOREBOARDS, /* counts their groups */
    HMMA_LATENCY = 23,
    HMMA_READS = 4
};

typedef struct {
    uint64_t written_by, read_by; /* the serial numbers of queued instructions */
    uint64_t changed_by;          /* that of the last writer, unless that was a product */
    uint32_t write_lanes, read_lanes;
    uint64_t ready, ready_as_guard; /* cycles */
    uint64_t write_ends, read_ends; /* the cycles by which they are over without a wait, or 0 */
    uint8_t queue;
    bool comes_early; /* when its instruction's sources have been read */
} Pending;

typedef struct {
    uint64_t serial;
    uint8_t queue; /* QUEUE_COUNT if only its reads are marked */
} Mark;

typedef struct Hazards {
    uint64_t now, serial, group_arrival;
    uint64_t reads_done, writes_done[QUEUE_COUNT];
    Mark marks[GROUP_SCOREBOARD + 1][MARKS];
    unsigned mark_counts[GROUP_SCOREBOARD + 1];
    Pending registers[REG_ID_COUNT];
} Hazards;

size_t hazards_size(void)
{
    return sizeof(Hazards);
}

void hazards_switch_path(RunningWarp *warp)
{
    warp->hazards->now += MAX_STALL;
}

/* Turing's compiler leaves the scoreboard out where its stalls cover an operation on halves. */
static bool is_queued(const Insn *insn)
{
    return insn->is_queued &&
           (insn->pipe != PIPE_HALF || insn->control.write_scoreboard != NO_SCOREBOARD);
}

static Queue queue_of(const Insn *insn)
{
    if (is_group_product(insn))
        return QUEUE_GROUP;
    if (insn->op == OP_LDS || insn->op == OP_LDSM || insn->op == OP_ATOMS || insn->op == OP_SHFL)
        return QUEUE_SHARED;
    if (insn->pipe == PIPE_HALF || insn->pipe == PIPE_DOUBLE || insn->pipe == PIPE_MATRIX)
        return QUEUE_HALF + (insn->pipe - PIPE_HALF);
    return insn_operand(insn, OPERAND_ADDRESS) ? QUEUE_MEMORY : QUEUE_FUNCTION;
}

static void wait_until(Hazards *hazards, unsigned scoreboard, unsigned left)
{
    Mark *marks = hazards->marks[scoreboard];
    unsigned *count = &hazards->mark_counts[scoreboard], done = *count - MIN(left, *count);
    for (const Mark *mark = marks; mark < marks + done; mark++) {
        hazards->reads_done = MAX(hazards->reads_done, mark->serial);
        if (mark->queue != QUEUE_COUNT)
            hazards->writes_done[mark->queue] =
                MAX(hazards->writes_done[mark->queue], mark->serial);
    }
    *count -= done;
    memmove(marks, marks + done, *count * sizeof *marks);
}

static void mark(Hazards *hazards, unsigned scoreboard, Queue queue)
{
    if (scoreboard > GROUP_SCOREBOARD)
        return;
    if (hazards->mark_counts[scoreboard] == MARKS) /* a full counter holds up the warp */
        wait_until(hazards, scoreboard, MARKS - 1);
    hazards->marks[scoreboard][hazards->mark_counts[scoreboard]++] = (Mark){hazards->serial, queue};
}

static void run_waits(Hazards *hazards, const Insn *insn)
{
    unsigned waits = insn->control.wait;
    if (insn->op == OP_DEPBAR) {
        waits |= (unsigned)insn->operands[insn->operand_count - 1].value;
        if (insn->operand_count > 1 && insn->operands[0].value < SCOREBOARDS)
            wait_until(hazards, (unsigned)insn->operands[0].value,
                       (unsigned)insn->operands[1].value);
    }
    if (insn->op == OP_WARPGROUP && insn->operand_count)
        wait_until(hazards, GROUP_SCOREBOARD, (unsigned)insn->operands[1].value);
    for (unsigned scoreboard = 0; waits >> scoreboard; scoreboard++)
        if (waits >> scoreboard & 1)
            wait_until(hazards, scoreboard, 0);
}

/* Ampere's compiler may cover an HMMA by stalls alone; Turing has only smaller ones. */
static uint64_t unawaited_end(const Hazards *hazards, const Insn *insn, unsigned cycles)
{
    return insn->op == OP_HMMA && insn_has(insn, "16816") ? hazards->now + cycles : 0;
}

static bool is_past(const Hazards *hazards, uint64_t end)
{
    return end && hazards->now >= end;
}

static uint32_t lanes_being_written(const Hazards *hazards, const Pending *pending)
{
    uint64_t done =
        pending->comes_early ? hazards->reads_done : hazards->writes_done[pending->queue];
    return pending->written_by > done && !is_past(hazards, pending->write_ends)
               ? pending->write_lanes
               : 0;
}

static uint32_t lanes_being_read(const Hazards *hazards, const Pending *pending)
{
    return pending->read_by > hazards->reads_done && !is_past(hazards, pending->read_ends)
               ? pending->read_lanes
               : 0;
}

static void require(const RunningWarp *warp, const Step *step, unsigned id, uint32_t wrong_lanes,
                    const char *fault)
{
    char name[16];
    if (wrong_lanes)
        raise_fault(warp, step, (unsigned)__builtin_ctz(wrong_lanes), FAULT_HAZARD,
                    "strict mode: %s %s", register_name(id, name), fault);
}

/* A wide multiply-add takes the high word of its addend in its second pass. */
static unsigned read_delay(const Insn *insn, unsigned id)
{
    enum {
        SECOND_PASS = 2
    };
    if (insn->op != OP_IMAD || insn->operands[0].width != 2)
        return 0;
    for (unsigned i = 1; i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        if (operand->kind == OPERAND_REG && operand->width == 2 && id == operand->reg + 1U)
            return SECOND_PASS;
    }
    return 0;
}

/* The table names whole runs of uniform registers for a copy or a product, which may use fewer. */
static bool may_be_unread(const Insn *insn, unsigned id)
{
    if (id < FIRST_UREG)
        return false;
    if (is_group_product(insn))
        return insn->operands[1].kind == OPERAND_REG && id - FIRST_UREG - insn->operands[2].reg < 2;
    for (unsigned i = 0; insn->inexact && i < insn->operand_count; i++) {
        const Operand *operand = &insn->operands[i];
        if (id - FIRST_UREG == (operand->kind == OPERAND_ADDRESS ? operand->ureg : operand->reg))
            return false;
    }
    return insn->inexact;
}

/* After a setmaxnreg, a warp may own fewer registers than its kernel names. */
static void check_ownership(const RunningWarp *warp, const Step *step, uint32_t mask)
{
    if (!warp->block->has_resized_registers)
        return;
    unsigned id = MIN(regset_next(&step->insn.uses, warp->owned_registers),
                      regset_next(&step->insn.defs, warp->owned_registers));
    require(warp, step, id, id < RZ ? mask : 0, "is beyond the registers that the warp owns");
}

static void check_reads(RunningWarp *warp, const Step *step, uint32_t mask)
{
    Hazards *hazards = warp->hazards;
    const Insn *insn = &step->insn;
    REGSET_EACH (id, &insn->uses) {
        if (may_be_unread(insn, id))
            continue;
        Pending *pending = &hazards->registers[id];
        bool guards = insn->guard.kind == OPERAND_PRED && id - FIRST_PRED == insn->guard.reg;
        uint32_t lanes = guards ? warp->active : mask;
        bool follows_in_queue =
            is_queued(insn) && pending->queue == queue_of(insn) &&
            (insn->op == OP_DMMA || is_group_product(insn) || insn->pipe != PIPE_QUEUED);
        require(warp, step, id,
                follows_in_queue ? 0 : lanes & lanes_being_written(hazards, pending),
                "is read while its value is in flight");
        require(warp, step, id,
                hazards->now + read_delay(insn, id) <
                        (guards ? pending->ready_as_guard : pending->ready)
                    ? lanes & pending->write_lanes
                    : 0,
                "is read before the stalls have covered its latency");
        if (is_queued(insn) && id < FIRST_PRED && mask && !regset_has(&insn->defs, id)) {
            pending->read_lanes = lanes_being_read(hazards, pending) | mask;
            pending->read_by = hazards->serial;
            pending->read_ends = unawaited_end(hazards, insn, HMMA_READS);
        }
    }
}

static unsigned least_latency(const Insn *insn, unsigned id)
{
    enum {
        FORWARDED = 2,
        ALU = 4,
        DOUBLE = 6
    };
    if (is_queued(insn) || id >= FIRST_UPRED)
        return 0;
    if (insn->pipe == PIPE_IMAD && insn->operands[1].written) /* the wide forms */
        return FORWARDED;
    return insn->pipe == PIPE_DOUBLE && insn->op != OP_HFMA2 && id < FIRST_PRED ? DOUBLE : ALU;
}

static void check_writes(RunningWarp *warp, const Step *step, uint32_t mask)
{
    enum {
        GUARD_LATENCY = 12
    };
    Hazards *hazards = warp->hazards;
    const Insn *insn = &step->insn;
    bool queued = is_queued(insn);
    Queue queue = queued ? queue_of(insn) : QUEUE_MEMORY;
    REGSET_EACH (id, &insn->defs) {
        if (!mask)
            break;
        Pending *pending = &hazards->registers[id];
        uint32_t arriving = lanes_being_written(hazards, pending);
        require(warp, step, id, queued && queue == pending->queue ? 0 : mask & arriving,
                "is overwritten while its value is in flight");
        require(warp, step, id, queued ? 0 : mask & lanes_being_read(hazards, pending),
                "is overwritten while an earlier instruction may still read it");
        pending->changed_by = is_group_product(insn) ? 0 : hazards->serial;
        if (!queued && arriving)
            continue;
        /* An atomic's predicate, which says whether it was done, comes with its read scoreboard. */
        pending->comes_early = insn->op == OP_ATOM && id >= FIRST_PRED;
        pending->written_by = queued ? hazards->serial : 0;
        pending->queue = queue;
        pending->write_ends = unawaited_end(hazards, insn, HMMA_LATENCY);
        pending->write_lanes = mask | arriving;
        pending->ready = hazards->now + least_latency(insn, id);
        pending->ready_as_guard = hazards->now + (queued || id >= FIRST_UPRED ? 0 : GUARD_LATENCY);
    }
}

/* Once all four warps have arrived, the first of them may start a product for the others. */
static void check_product(const RunningWarp *warp, const Step *step, uint32_t mask)
{
    RegSet named = step->insn.uses;
    regset_merge(&named, &step->insn.defs);
    REGSET_EACH (id, &named) {
        bool is_late =
            id < RZ && warp->hazards->registers[id].changed_by > warp->hazards->group_arrival;
        require(warp, step, id, is_late ? mask : 0, "was written after the warp group's arrival");
    }
}

void hazards_check(RunningWarp *warp, const Step *step, uint32_t mask)
{
    Hazards *hazards = warp->hazards;
    const Insn *insn = &step->insn;
    if (!insn->form)
        return;
    hazards->serial++;
    run_waits(hazards, insn);
    if (insn->op == OP_BAR && mask) /* it passes through the same queue as the accesses before it */
        hazards->reads_done = hazards->serial - 1;
    if (is_group_arrival(insn))
        hazards->group_arrival = hazards->serial;
    if (is_group_product(insn))
        check_product(warp, step, mask);
    check_ownership(warp, step, mask);
    check_reads(warp, step, mask);
    check_writes(warp, step, mask);
    mark(hazards, insn->control.write_scoreboard, queue_of(insn));
    mark(hazards, insn->control.read_scoreboard, QUEUE_COUNT);
    if (mask && closes_group(insn))
        mark(hazards, GROUP_SCOREBOARD, QUEUE_GROUP);
    hazards->now += insn->control.stall ? insn->control.stall : MAX_STALL;
}
