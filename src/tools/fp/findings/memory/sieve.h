/* Lets a search for an address pass over most of a long list. The list's items are numbered, and
   for each batch of them a bitmap tells roughly which addresses they cover. */
#pragma once

#include "tools/fp/findings/memory/past.h"

enum {
    SIEVE_BATCH = 32,
    SIEVE_BATCHES = 512, /* the latest; the others may hold anything */
    SIEVE_WORDS = 256
};

typedef struct {
    uint64_t batches[SIEVE_BATCHES]; /* 1 + the number of the one in each place */
    uint64_t bits[SIEVE_BATCHES][SIEVE_WORDS];
} Sieve;

void sieve_add(Sieve *sieve, uint64_t item, Span span);

/* False only if no item of this one's batch overlaps the span. */
bool sieve_may_hold(const Sieve *sieve, uint64_t item, Span span);
