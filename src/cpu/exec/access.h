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

/* Like the modifiers of the same names. */
typedef enum {
    ATOMIC_COUNT,
    ATOMIC_ADD,
    ATOMIC_MIN,
    ATOMIC_MAX,
    ATOMIC_INC,
    ATOMIC_DEC,
    ATOMIC_AND,
    ATOMIC_OR,
    ATOMIC_XOR,
    ATOMIC_EXCHANGE,
    ATOMIC_SWAP,
    ATOMIC_TRY_SWAP,
    ATOMIC_UNKNOWN,
} Atomic;

typedef enum {
    AS_SIGNED,
    AS_F32,
    AS_F32_FLUSHED,
    AS_F64,
    AS_F16,
    AS_BF16,
    AS_UNSIGNED
} AtomicFormat;

typedef struct {
    Atomic operation;
    AtomicFormat format;
    unsigned size;
} Update;

Atomic atomic_operation(const Insn *insn);

/* Applies an update of 2, 4 or 8 bytes atomically. */
void atomic_reduce(Update update, uint8_t *at, uint64_t value);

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
