/* Remedies, in the words of the programming model that a call came from. */
#pragma once

#include "report/collect/collect.h"
#include "report/collect/reader.h"
#include "tools/port/port.h"

typedef enum {
    REMEDY_KEEP_INPUT,
    REMEDY_KEEP_BETWEEN,
    REMEDY_ONE_WAY,
    REMEDY_FETCH_ONCE,
    REMEDY_INTERCHANGE,
    REMEDY_ORDER_INDICES,
    REMEDY_MORE_THREADS,
    REMEDY_BLOCK_SIZE,
    REMEDY_SIMD,
    REMEDY_OFFLOAD,
    REMEDY_COUNT
} Remedy;

/* One process, as its findings need it. */
typedef struct {
    const Reading *reading;
    uint32_t pid;
    unsigned directives; /* which it was built with, once it has ended */
} Ported;

/* Adds a warning with its remedy to the report. It has `call`'s line. */
Finding *finding_with_remedy(const Ported *from, const char *kind, const char *title, HostCall call,
                             Remedy remedy);

/* What a kernel's checked launches took, probes included; 0 unless all of them were timed. */
double kernel_seconds(const Reading *reading, EntryId kernel);

/* Puts the line on the cost before the remedy. */
void explain_cost(Finding *finding, const char *text);
