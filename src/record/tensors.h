/* A *census* lists the tensors that a Python program holds at one moment. NOTE_CENSUS has its entry
   as `source`. */
#pragma once

#include "record/record.h"

enum {
    MOST_DIMENSIONS = 8
};

typedef struct {
    uint64_t address;
    EntryId name, dtype; /* texts; the first may be none */
    uint32_t element_size, dimensions;
    uint64_t is_lasting; /* it stays where it is from step to step, as a parameter does */
    uint64_t sizes[MOST_DIMENSIONS], strides[MOST_DIMENSIONS]; /* in elements */
} TensorRecord;

/* ENTRY_CENSUS */
typedef struct {
    Entry entry;
    uint64_t count;
    TensorRecord tensors[];
} CensusEntry;
