/* Looks for NaN and Inf in data whose format is not known. */
#pragma once

#include "base/job.h"

/* The bits of all widths for a NaN, and one for data that was too large to search. */
#define FOUND_NANS 0xaa
#define FOUND_UNSEARCHED ((uint64_t)1 << 8)

/* The bit of a copy's `found` for a width of 1, 2, 4 or 8 bytes. A width of 2 or less has two
   formats, and the bit is set if either reads so. */
static inline uint64_t found_bit(unsigned bytes, int is_nan)
{
    return (uint64_t)1 << (2 * __builtin_ctz(bytes) + !!is_nan);
}

/* The size of each of the 64 cells of a copy. */
static inline uint64_t found_cell(uint64_t size)
{
    return 4 * ((size + 255) / 256);
}

/* The found_bit() of each width at which a value, counted from the start, reads as one. */
uint64_t scan_for_exceptions(Bytes data);

/* f16, bf16, f32 and f64. */
enum {
    SCANNED_FORMATS = 4
};

typedef union {
    uint64_t bits;
    struct {
        uint64_t offset : 61;
        bool exists : 1, is_nan : 1;
        bool is_usual : 1; /* it has the bits that software gives one, and so is likely no chance */
    };
} FirstFound;

/* Locates the first in each of those formats. `found` is what the scan gave for the data. */
void scan_for_first(Bytes data, uint64_t found, uint64_t first[SCANNED_FORMATS]);
