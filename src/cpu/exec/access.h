/* What loads, stores and atomics share. */
#pragma once

#include "cpu/observer.h"

typedef enum {
    SPACE_GENERIC,
    SPACE_SHARED,
    SPACE_LOCAL
} Space;
enum {
    OPTION_SPACE,
    OPTION_SIZE,
    OPTION_MODE,
    OPTION_FORMAT
};

/* Where each active lane's access lies. All are checked before any is made. */
void find_pointers(Warp *warp, const Step *step, const Operand *place, Space space, uint32_t mask,
                   uint8_t **pointers);

/* Null for an operation that the device lacks. */
Handler prepare_atomic(const Insn *insn, uint32_t *options);

static inline Access begin_access(Warp *warp, const Step *step, AccessKind kind, uint32_t lanes,
                                  uint8_t **pointers)
{
    Access access = {(const Node *)step, kind, step->options[OPTION_SIZE], lanes, 0, pointers};
    OBSERVE(running(warp)->block->launch, access_begins, running(warp), &access);
    return access;
}

static inline void end_access(Warp *warp, Access access, uint32_t changed)
{
    access.changed = changed;
    OBSERVE(running(warp)->block->launch, access_ends, running(warp), &access);
}

static inline uint64_t pair_of(const Warp *warp, const Operand *data, unsigned word, unsigned lane,
                               unsigned size)
{
    if (data->reg == RZ)
        return 0;
    const Lanes *low = &warp->regs[data->reg + word];
    return low[0].lane[lane] | (size >= 8 ? (uint64_t)low[1].lane[lane] << 32 : 0);
}
