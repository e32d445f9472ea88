#include "tools/fp/findings/memory/sieve.h"

#include "base/vec.h"

enum {
    GRAIN_SHIFT = 17,
    SIEVE_BITS = 64 * SIEVE_WORDS
};

/* A span's grains, or as many as there are bits, a word at a time. */
typedef struct {
    uint64_t next, last;
} Grains;

static Grains grains_of(Span span)
{
    uint64_t first = span.start >> GRAIN_SHIFT;
    return (Grains){first, first + MIN((span.last >> GRAIN_SHIFT) - first, SIEVE_BITS - 1)};
}

static uint64_t take_word(Grains *grains, size_t *word)
{
    uint64_t first = grains->next, last = MIN(first | 63, grains->last);
    *word = first / 64 % SIEVE_WORDS;
    grains->next = last + 1;
    return UINT64_MAX << first % 64 & UINT64_MAX >> (63 - last % 64);
}

void sieve_add(Sieve *sieve, uint64_t item, Span span)
{
    uint64_t batch = item / SIEVE_BATCH + 1, place = batch % SIEVE_BATCHES;
    if (batch < sieve->batches[place])
        return;
    if (batch > sieve->batches[place])
        memset(sieve->bits[place], 0, sizeof *sieve->bits);
    sieve->batches[place] = batch;
    for (Grains grains = grains_of(span); grains.next <= grains.last;) {
        size_t word;
        uint64_t bits = take_word(&grains, &word);
        sieve->bits[place][word] |= bits;
    }
}

bool sieve_may_hold(const Sieve *sieve, uint64_t item, Span span)
{
    uint64_t batch = item / SIEVE_BATCH + 1, place = batch % SIEVE_BATCHES;
    if (batch != sieve->batches[place])
        return batch < sieve->batches[place];
    for (Grains grains = grains_of(span); grains.next <= grains.last;) {
        size_t word;
        uint64_t bits = take_word(&grains, &word);
        if (sieve->bits[place][word] & bits)
            return true;
    }
    return false;
}
