/* Words for what Hopper's threads wait for. */
#pragma once

#include "cpu/observer.h"

static inline bool asks_for_registers(const Node *node)
{
    return node->step.insn.op == OP_USETMAXREG && insn_operand(&node->step.insn, OPERAND_UPRED);
}

/* For lanes that are PATH_AT_GROUP at `node`. */
const char *awaited_by_group(Job *job, const RunningWarp *warp, const Node *node);

/* A clause about the mbarrier whose 8 bytes are `value`. */
const char *awaited_by_mbarrier(Job *job, const uint8_t *value);

/* Adds the place that announced its bytes, if their count is off and that place is known. */
bool add_announcement(Job *job, Draft *draft, const ThreadBlock *home, const uint8_t *mbarrier,
                      const uint8_t *value);
