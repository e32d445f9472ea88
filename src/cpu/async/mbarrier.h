/* What an mbarrier's 8 bytes of shared memory say. */
#pragma once

#include "cpu/exec/machine.h"

typedef struct {
    uint32_t expected, pending; /* arrivals: in each phase, and still to come in this one */
    int32_t bytes;              /* announced, less those that have come */
    bool parity;
} Mbarrier;

Mbarrier mbarrier_read(uint64_t bits);

/* The last expect_tx on an mbarrier. */
typedef struct {
    const uint8_t *mbarrier;
    const Node *node;
    uint32_t rank, thread, bytes;
} Announcement;

/* Null if there was none, or it is forgotten. */
const Announcement *mbarrier_announcement(const ThreadBlock *home, const uint8_t *mbarrier);
