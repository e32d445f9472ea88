/* Instructions that look across lanes, or at the thread's place in the launch. */
#include "base/clock.h"
#include "cpu/observer.h"
#include "sass/table/operands.h"

#define HANDLER(name) static void name(Warp *warp, const Step *step, uint32_t mask)
#define OPERAND(number) (&step->insn.operands[number])

static void write_everywhere(Warp *warp, const Operand *result, unsigned word, uint32_t mask,
                             uint32_t value)
{
    Lanes values;
    EACH_LANE (i)
        values.lane[i] = value;
    write_result(warp, result, word, mask, &values);
}

static void observe_exchange(Warp *warp, uint32_t mask)
{
    OBSERVE(running(warp)->block->launch, lanes_exchange, running(warp), mask);
}

enum {
    SHUFFLE_INDEX,
    SHUFFLE_UP,
    SHUFFLE_DOWN,
    SHUFFLE_BUTTERFLY
};

HANDLER(shuffle)
{
    observe_exchange(warp, mask);
    Lanes spares[3], result;
    const uint32_t *values = read_source(warp, OPERAND(2), 0, &spares[0])->lane;
    const uint32_t *b = read_source(warp, OPERAND(3), 0, &spares[1])->lane;
    const uint32_t *c = read_source(warp, OPERAND(4), 0, &spares[2])->lane;
    uint32_t mode = step->options[0], in_range = 0;
    EACH_LANE (i) {
        int lane = (int)i, by = (int)(b[i] & 31), segment = (int)(c[i] >> 8 & 31);
        int bound = (lane & segment) | ((int)(c[i] & 31) & ~segment);
        int from = mode == SHUFFLE_INDEX  ? (lane & segment) | (by & ~segment)
                   : mode == SHUFFLE_UP   ? lane - by
                   : mode == SHUFFLE_DOWN ? lane + by
                                          : lane ^ by;
        bool valid = mode == SHUFFLE_UP ? from >= bound : from <= bound;
        result.lane[i] = values[valid ? from : lane];
        in_range |= (uint32_t)valid << i;
    }
    write_predicate(warp, OPERAND(0), mask, in_range);
    write_result(warp, OPERAND(1), 0, mask, &result);
}

HANDLER(vote)
{
    observe_exchange(warp, mask);
    uint32_t ballot = read_predicate(warp, OPERAND(2)) & mask;
    const bool outcomes[] = {ballot == mask, ballot, ballot == mask || !ballot};
    write_everywhere(warp, OPERAND(0), 0, mask, ballot);
    write_predicate(warp, OPERAND(1), mask, outcomes[step->options[0]] ? ALL_LANES : 0);
}

HANDLER(match)
{
    observe_exchange(warp, mask);
    unsigned last = step->insn.operand_count - 1U;
    Lanes spare, result = {0};
    const uint32_t *low = read_source(warp, OPERAND(last), 0, &spare)->lane;
    const uint32_t *high =
        read_source(warp, OPERAND(last), OPERAND(last)->width - 1U, &spare)->lane;
    EACH_ACTIVE (i, mask) {
        EACH_LANE (other)
            result.lane[i] |=
                (uint32_t)(low[other] == low[i] && high[other] == high[i]) << other & mask;
    }
    if (last == 1) {
        write_result(warp, OPERAND(0), 0, mask, &result);
        return;
    }
    bool all_same = result.lane[__builtin_ctz(mask)] == mask;
    write_predicate(warp, OPERAND(0), mask, all_same ? ALL_LANES : 0);
    write_everywhere(warp, OPERAND(1), 0, mask, all_same ? mask : 0);
}

HANDLER(reduce)
{
    observe_exchange(warp, mask);
    Lanes spare;
    const uint32_t *values = read_source(warp, OPERAND(1), 0, &spare)->lane;
    uint32_t total = values[__builtin_ctz(mask)], bias = step->options[1] << 31;
    EACH_ACTIVE (i, mask & (mask - 1)) {
        uint32_t next = values[i];
        bool less = (next ^ bias) < (total ^ bias);
        const uint32_t outcomes[] = {total | next,        total ^ next,        total + next,
                                     less ? next : total, less ? total : next, total & next};
        total = outcomes[step->options[0]];
    }
    write_everywhere(warp, OPERAND(0), 0, mask, total);
}

/* The predicate tells the lanes whose value was not the one taken. */
HANDLER(to_uniform)
{
    Lanes spare;
    const Lanes *values = read_source(warp, OPERAND(2), 0, &spare);
    uint32_t others = step->options[0] ? read_predicate(warp, OPERAND(0)) : 0;
    EACH_LANE (i)
        others |= (uint32_t)(values->lane[i] != values->lane[__builtin_ctz(mask)]) << i;
    write_predicate(warp, OPERAND(0), mask, others);
    write_result(warp, OPERAND(1), 0, mask, values);
}

HANDLER(elect)
{
    write_predicate(warp, OPERAND(0), mask, mask & -mask);
    write_everywhere(warp, OPERAND(1), 0, mask, (uint32_t)__builtin_ctz(mask));
}

static uint64_t special_value(const RunningWarp *warp, const Step *step, unsigned lane)
{
    /* A step counts as several cycles, so that waits on the clock end in about their real time. */
    enum {
        CYCLES_A_STEP = 32
    };
    unsigned number = (unsigned)OPERAND(1)->value;
    uint32_t own = 1U << lane;
    if (number - SR_TID_X < 3)
        return thread_coordinate(warp, lane, number - SR_TID_X);
    if (number - SR_CTAID_X < 3)
        return warp->block->index[number - SR_CTAID_X];
    switch (number) {
    case SR_LANEID:
        return lane;
    case SR_VIRTID:
        return warp->first_thread / LANES << 8 | lane;
    case SR_SWINHI:
        return SHARED_WINDOW;
    case SR_SMEMSZ:
        return warp->block->launch->shared_size;
    case SR_EQMASK:
        return own;
    case SR_LTMASK:
        return own - 1;
    case SR_LEMASK:
        return own | (own - 1);
    case SR_GTMASK:
        return ~(own | (own - 1));
    case SR_GEMASK:
        return ~(own - 1);
    case SR_VIRTUALSMID:
        return warp->block->index[0] % warp->block->launch->multiprocessors;
    case SR_CLOCKLO:
        return warp->clock * CYCLES_A_STEP;
    case SR_GLOBALTIMERLO:
        return clock_nanoseconds();
    case SR_CGACTAID:
        return warp->block->rank;
    case SR_LMEMHIOFF:
    case SR_ZERO:
        return 0;
    default:
        if (number == SR_CGASIZE && warp->block->launch->cluster_size == 1)
            return 0;
        raise_fault(warp, step, lane, FAULT_UNSUPPORTED,
                    "the CPU device has no such special register; use --device gpu");
    }
}

bool node_reads_clock(const Node *node)
{
    const Insn *insn = &node->step.insn;
    return (insn->op == OP_S2R || insn->op == OP_S2UR || insn->op == OP_CS2R) &&
           (insn->operands[1].value == SR_CLOCKLO || insn->operands[1].value == SR_GLOBALTIMERLO);
}

HANDLER(read_special)
{
    Lanes words[2];
    EACH_LANE (i) {
        uint64_t value = special_value(running(warp), step, i);
        words[0].lane[i] = (uint32_t)value;
        words[1].lane[i] = (uint32_t)(value >> 32);
    }
    for (unsigned word = 0; word < OPERAND(0)->width; word++)
        write_result(warp, OPERAND(0), word, mask, &words[word]);
}

HANDLER(read_code_address)
{
    const Node *node = (const Node *)step;
    uint64_t address =
        node->code->address +
        (insn_reads_own_address(&step->insn) ? node->offset : (uint32_t)OPERAND(1)->value);
    write_everywhere(warp, OPERAND(0), 0, mask, (uint32_t)address);
    write_everywhere(warp, OPERAND(0), 1, mask, (uint32_t)(address >> 32));
}

HANDLER(read_barrier_result)
{
    write_everywhere(warp, OPERAND(0), 0, mask, running(warp)->barrier_result);
    write_predicate(warp, OPERAND(1), mask, running(warp)->barrier_predicate ? ALL_LANES : 0);
}

/* Functions save and restore the convergence barriers that they use. */
HANDLER(move_convergence)
{
    uint32_t *barriers = running(warp)->convergence;
    Lanes spare;
    bool names_barrier = OPERAND(0)->written || step->options[0];
    uint32_t value = names_barrier
                         ? barriers[OPERAND(1)->value]
                         : read_source(warp, OPERAND(1), 0, &spare)->lane[__builtin_ctz(mask)];
    if (OPERAND(0)->written)
        write_everywhere(warp, OPERAND(0), 0, mask, value);
    else
        barriers[OPERAND(0)->value] = value;
    if (step->options[0])
        barriers[OPERAND(1)->value] = 0;
}

bool prepare_exchange(Step *step)
{
    static const Handler handlers[OP_COUNT] = {
        [OP_SHFL] = shuffle,
        [OP_VOTE] = vote,
        [OP_VOTEU] = vote,
        [OP_MATCH] = match,
        [OP_REDUX] = reduce,
        [OP_R2UR] = to_uniform,
        [OP_ELECT] = elect,
        [OP_S2R] = read_special,
        [OP_S2UR] = read_special,
        [OP_CS2R] = read_special,
        [OP_LEPC] = read_code_address,
        [OP_B2R] = read_barrier_result,
        [OP_BMOV] = move_convergence,
    };
    const Insn *insn = &step->insn;
    if (insn->op == OP_SHFL)
        step->options[0] = WHICH(insn, "IDX", "UP", "DOWN");
    else if (insn->op == OP_REDUX)
        step->options[0] = WHICH(insn, "OR", "XOR", "SUM", "MIN", "MAX");
    else if (insn->op == OP_VOTE || insn->op == OP_VOTEU)
        step->options[0] = WHICH(insn, "ALL", "ANY");
    else
        step->options[0] = WHICH(insn, "OR", "CLEAR") < 2;
    step->options[1] = insn_has(insn, "S32");
    step->run = handlers[insn->op];
    return step->run;
}
