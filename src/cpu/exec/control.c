/* Jumps, and the other instructions that have no handler. */
#include "cpu/exec/control.h"

#include "cpu/async/async.h"

enum {
    RETURN_ADDRESS = 20
};

static const DecodedSection *section_at(const Module *module, uint64_t address)
{
    uint64_t section = (address - module->code_address) >> 32;
    return section < module->cubin->sections.count ? &module->routines[section] : NULL;
}

/* A twin may also run its original's functions. */
static const DecodedSection *code_at(const Function *function, uint64_t address)
{
    const DecodedSection *code = section_at(function->module, address);
    if (!code && function->original)
        code = section_at(function->original->module, address);
    return code ? code : loose_code_at(function->module, address);
}

static const Node *node_at(const RunningWarp *warp, const Node *from, unsigned lane,
                           uint64_t address)
{
    const DecodedSection *code = code_holds(from->code, address)
                                     ? from->code
                                     : code_at(warp->block->launch->grid->function, address);
    if (!code || !code_holds(code, address))
        raise_fault(warp, &from->step, lane, FAULT_ADDRESS,
                    "a jump to 0x%llx, where there is no code", (unsigned long long)address);
    return &code->nodes[(address - code->address) / INSN_SIZE];
}

static uint64_t pair_of(const RunningWarp *warp, unsigned id, unsigned lane)
{
    return warp->warp.regs[id].lane[lane] | (uint64_t)warp->warp.regs[id + 1].lane[lane] << 32;
}

static uint64_t destination(const RunningWarp *warp, const Node *node, unsigned lane)
{
    const Insn *insn = &node->step.insn;
    const Operand *named = last_operand(insn), *pair = insn_operand(insn, OPERAND_REG);
    uint64_t held = pair && pair->reg != RZ ? pair_of(warp, pair->reg, lane) : 0;
    const Operand *uniform = insn->op == OP_BRX ? insn_operand(insn, OPERAND_UREG) : NULL;
    if (uniform && uniform->reg != URZ)
        held = warp->warp.uregs[uniform->reg] | (uint64_t)warp->warp.uregs[uniform->reg + 1] << 32;
    if (named->kind == OPERAND_TARGET || named->kind == OPERAND_BASE)
        return node->code->address + (uint64_t)named->value + held;
    return pair ? held + (named == pair ? 0 : (uint64_t)named->value) : node->callee;
}

static void jump(RunningWarp *warp, uint32_t lanes)
{
    const Node *node = warp->paths->node;
    bool is_direct = last_operand(&node->step.insn)->kind == OPERAND_TARGET;
    if (is_direct && lanes == warp->paths->lanes) {
        warp->paths->node = node_at(warp, node, 0, destination(warp, node, 0));
        return;
    }
    Path taken[LANES];
    unsigned count = 0;
    for (uint32_t left = lanes; left;) {
        unsigned first = (unsigned)__builtin_ctz(left);
        uint64_t address = destination(warp, node, first);
        uint32_t same = 0;
        EACH_ACTIVE (lane, left)
            same |= (uint32_t)(is_direct || destination(warp, node, lane) == address) << lane;
        left &= ~same;
        if (address >> 32 == SYSTEM_CALLS) {
            system_call(warp, &node->step, same, address);
            address = pair_of(warp, RETURN_ADDRESS, first);
            /* Unless other code has borrowed this call, it comes back to the next instruction. */
            if (code_holds(node->code, address)) {
                lanes &= ~same;
                continue;
            }
        }
        taken[count++] = (Path){node_at(warp, node, first, address), same, PATH_READY};
    }
    leave(warp, lanes);
    /* In front of other ready paths, so that an inner divergence ends before an outer one goes on.
     */
    unsigned at = warp->path_count && warp->paths->lanes & warp->active;
    memmove(warp->paths + at + count, warp->paths + at, (warp->path_count - at) * sizeof *taken);
    memcpy(warp->paths + at, taken, count * sizeof *taken);
    warp->path_count += count;
}

uint32_t branching_lanes(const RunningWarp *warp, const Insn *insn, uint32_t lanes)
{
    const Operand *second = &insn->operands[1];
    if (second->kind == OPERAND_UPRED)
        lanes &= read_predicate(&warp->warp, second);
    if (insn_has(insn, "U"))
        return (insn_has(insn, "ANY") ? lanes : lanes == warp->active) ? warp->active : 0;
    uint32_t members = second->kind == OPERAND_UREG ? scalar(warp, second, 0) : ALL_LANES;
    /* A lane whose guard is false counts as absent, and jumps with the rest. The compiler relies on
       this to send groups with different masks to their slow path. */
    bool diverged = members & warp->alive & ~lanes;
    return diverged == insn_has(insn, "DIV") ? warp->active : 0;
}

/* Lanes that pass a NOP together have met only those that their masks name. */
static void observe_groups(RunningWarp *warp, uint32_t lanes)
{
    unsigned members = warp->paths->node->members;
    while (lanes) {
        unsigned first = (unsigned)__builtin_ctz(lanes);
        uint32_t named = members == RZ ? ALL_LANES : warp->warp.regs[members].lane[first];
        uint32_t group = (named | 1U << first) & lanes;
        OBSERVE(warp->block->launch, lanes_meet, warp, group);
        lanes &= ~group;
    }
}

bool run_control(RunningWarp *warp, const Step *step, uint32_t lanes)
{
    const Insn *insn = &step->insn;
    switch (lanes ? insn->op : OP_NOP) {
    case OP_BRA:
    case OP_BRX:
    case OP_CALL:
    case OP_RET:
        jump(warp, lanes);
        return true;
    case OP_EXIT:
        end_lanes(warp, lanes);
        note_exit(warp);
        return true;
    case OP_UCGABAR_ARV:
        cluster_arrive(warp, lanes);
        return true;
    case OP_UCGABAR_WAIT:
        cluster_wait(warp, lanes);
        return true;
    case OP_WARPGROUP:
        if (!insn_has(insn, "DEPBAR"))
            break;
        products_wait(warp, lanes);
        return true;
    case OP_DEPBAR: /* every other access is complete at once */
        if (warp->block->backlog)
            copies_wait(warp, insn, lanes);
        break;
    case OP_FENCE:
        OBSERVE(warp->block->launch, proxy_fence, warp);
        break;
    case OP_ACQBULK: /* the launches of a stream do not overlap here */
        OBSERVE(warp->block->launch, primary_awaited, warp);
        break;
    case OP_PREEXIT:
        OBSERVE(warp->block->launch, dependents_allowed, warp);
        break;
    case OP_WARPSYNC:
        wait_here(warp, lanes, PATH_AT_WARPSYNC);
        return true;
    case OP_BAR:
        if (!insn_has(insn, "ARV")) {
            wait_here(warp, lanes, PATH_AT_BARRIER);
            return true;
        }
        pass_barrier(warp, *warp->paths);
        break;
    case OP_YIELD:
    case OP_NANOSLEEP:
        warp->block->polled = true;
        warp->paths->node++;
        return insn->op == OP_YIELD;
    case OP_BPT:
        raise_fault(warp, step, (unsigned)__builtin_ctz(lanes), FAULT_TRAP, "the kernel trapped");
    case OP_NOP:
        if (lanes && warp->paths->node->is_collective)
            observe_groups(warp, lanes);
        break;
    case OP_BSSY:
    case OP_BSYNC:
    case OP_BREAK:
    case OP_ENDCOLLECTIVE:
    case OP_LDGDEPBAR:
    case OP_CCTL:
    case OP_ERRBAR:
    case OP_CGAERRBAR:
    case OP_ACQSHMINIT:
    case OP_USETSHMSZ:
        break;
    default:
        raise_fault(warp, step, (unsigned)__builtin_ctz(lanes), FAULT_UNSUPPORTED,
                    "the CPU device cannot run this instruction; use --device gpu");
    }
    warp->paths->node++;
    return true;
}
