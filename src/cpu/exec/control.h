/* What control instructions do under every scheduler. They act on the running path, which is the
   warp's first. */
#pragma once

#include "cpu/observer.h"

static inline const Insn *insn_of(const Path *path)
{
    return &path->node->step.insn;
}

static inline const Operand *last_operand(const Insn *insn)
{
    return &insn->operands[insn->operand_count - 1];
}

static inline uint32_t scalar(const RunningWarp *warp, const Operand *operand, unsigned lane)
{
    Lanes spare;
    uint32_t value = read_source(&warp->warp, operand, 0, &spare)->lane[lane];
    return operand->negated ? ~value : value;
}

#define EACH_PATH(path, warp) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                     \
    for (__typeof__(&*(warp)->paths) path = (warp)->paths;                                         \
         (path) < (warp)->paths + (warp)->path_count; (path)++)

static inline void remove_path(RunningWarp *warp, Path *path)
{
    memmove(path, path + 1, (size_t)(&warp->paths[--warp->path_count] - path) * sizeof *path);
}

/* The lanes join a path at the same instruction and in the same state only if `joins`. */
static inline void add_path(RunningWarp *warp, Path added, bool joins)
{
    for (Path *path = warp->paths; joins && path < warp->paths + warp->path_count; path++) {
        if (path->node == added.node && path->state == added.state) {
            path->lanes |= added.lanes;
            return;
        }
    }
    warp->paths[warp->path_count++] = added;
}

static inline void bring_to_front(RunningWarp *warp, Path *path)
{
    if (path == warp->paths)
        return;
    Path chosen = *path;
    memmove(warp->paths + 1, warp->paths, (size_t)(path - warp->paths) * sizeof *path);
    warp->paths[0] = chosen;
}

/* Takes `lanes` out of the running path, whose other lanes go on to the next instruction. */
static inline void leave(RunningWarp *warp, uint32_t lanes)
{
    Path *path = warp->paths;
    path->lanes &= ~lanes;
    path->node++;
    if (!path->lanes)
        remove_path(warp, path);
}

static inline uint32_t lanes_in(const RunningWarp *warp, PathState state)
{
    uint32_t lanes = 0;
    EACH_PATH (path, warp)
        lanes |= path->state == state ? path->lanes : 0;
    return lanes;
}

/* waiting.c */

/* Lets waiting lanes go on. Those at one instruction become one path, in front of the others. */
void release(RunningWarp *warp, uint32_t lanes);

/* Releases the lanes whose wait is over, and takes a warp that is all there to its barrier. */
void wake(RunningWarp *warp);

void wait_here(RunningWarp *warp, uint32_t lanes, PathState state);
void end_lanes(RunningWarp *warp, uint32_t lanes);

/* BAR.ARV: counts the warp at its barrier, and does not wait. */
void pass_barrier(RunningWarp *warp, Path path);

/* The living lanes that a lane's WARPSYNC names. */
uint32_t named_lanes(const RunningWarp *warp, const Path *path, unsigned lane);

/* control.c */

/* Those that take a BRA.U, BRA.DIV or BRA.CONV. */
uint32_t branching_lanes(const RunningWarp *warp, const Insn *insn, uint32_t lanes);

/* Those of the guarded lanes in which a control instruction takes effect. */
static inline uint32_t acting_lanes(const RunningWarp *warp, const Insn *insn, uint32_t lanes)
{
    if (insn->pipe == PIPE_BRANCH && insn->operand_count && insn->operands[0].kind == OPERAND_PRED)
        lanes &= read_predicate(&warp->warp, &insn->operands[0]);
    bool is_plain = insn->op != OP_BRA || (insn->operand_count == 2 && !insn->modifiers[1]);
    return is_plain ? lanes : branching_lanes(warp, insn, lanes);
}

/* Does a step that has no handler in its acting lanes; hints for reconvergence do nothing. After a
   jump the lanes that stayed come first, then those that jumped. False if the warp should let
   others run. */
bool run_control(RunningWarp *warp, const Step *step, uint32_t lanes);
