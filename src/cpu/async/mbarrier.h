/* What the CPU device keeps about an mbarrier beside its 8 bytes. */
#pragma once

#include "base/mbarrier.h"
#include "cpu/exec/machine.h"

/* The last expect_tx on an mbarrier. */
typedef struct {
    const uint8_t *mbarrier;
    const Node *node;
    uint32_t rank, thread, bytes;
} Announcement;

/* Null if there was none, or it is forgotten. */
const Announcement *mbarrier_announcement(const ThreadBlock *home, const uint8_t *mbarrier);
