/* What an mbarrier's 8 bytes of shared memory say. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t expected, pending; /* arrivals: in each phase, and still to come in this one */
    int32_t bytes;              /* announced, less those that have come */
    bool parity;
} Mbarrier;

/* All three counts are negated. */
enum {
    MBARRIER_SIZE = 8,
    MBARRIER_BIT_EXPECTED = 1,
    MBARRIER_BIT_BYTES = 21,
    MBARRIER_BIT_PENDING = 43,
    MBARRIER_BIT_PARITY = 63,
    MBARRIER_COUNT_MASK = (1 << 20) - 1,
    MBARRIER_BYTES_SIGN = 1 << 20,
    MBARRIER_BYTES_MASK = 2 * MBARRIER_BYTES_SIGN - 1,
};

static inline Mbarrier mbarrier_read(uint64_t bits)
{
    uint64_t bytes = -(bits >> MBARRIER_BIT_BYTES) & MBARRIER_BYTES_MASK;
    return (Mbarrier){-(bits >> MBARRIER_BIT_EXPECTED) & MBARRIER_COUNT_MASK,
                      -(bits >> MBARRIER_BIT_PENDING) & MBARRIER_COUNT_MASK,
                      (int32_t)(bytes ^ MBARRIER_BYTES_SIGN) - MBARRIER_BYTES_SIGN,
                      bits >> MBARRIER_BIT_PARITY};
}

static inline uint64_t mbarrier_bits(Mbarrier state)
{
    return (uint64_t)(-state.expected & MBARRIER_COUNT_MASK) << MBARRIER_BIT_EXPECTED |
           (uint64_t)(-(uint32_t)state.bytes & MBARRIER_BYTES_MASK) << MBARRIER_BIT_BYTES |
           (uint64_t)(-state.pending & MBARRIER_COUNT_MASK) << MBARRIER_BIT_PENDING |
           (uint64_t)state.parity << MBARRIER_BIT_PARITY;
}
