/* Remedies, in the words of the programming model that a call came from. */
#pragma once

#include "report/collect/collect.h"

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

/* A count that adds up when findings are merged. */
void add_total(Job *job, Finding *finding, const char *name, uint64_t count);

/* The figure of that name, or 0. */
uint64_t figure_of(const Finding *finding, const char *name);

/* Puts the line on the cost before the remedy. */
void explain_cost(Finding *finding, const char *text);

/* The same for a time, which is the finding's cost. `basis` says what it rests on. */
void explain_seconds(Job *job, Finding *finding, const char *basis);
