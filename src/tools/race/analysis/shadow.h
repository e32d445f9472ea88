/* What is remembered of memory: a few accesses for each cell, however many there were. */
#pragma once

#include "tools/race/analysis/knowledge.h"
#include "tools/race/analysis/race.h"

#include <pthread.h>

enum {
    LINE_BITS = 9,
    LINE_BYTES = 1 << LINE_BITS,
    STRIPES = 64
};

/* Of the reads and the updates since a store, the last is kept and one that it does not follow. */
typedef enum {
    LAST_STORE,
    LAST_READ,
    OTHER_READ,
    LAST_UPDATE,
    OTHER_UPDATE,
    SLOTS
} Slot;

/* A bit for each byte of a line. */
typedef struct {
    uint64_t words[LINE_BYTES / 64];
} ByteSet;

/* A word that turns out to be synchronisation excuses some races on it, also earlier ones. */
typedef enum {
    WORD_POLLED,
    WORD_ATOMIC, /* polled, or read by an atomic operation whose result is used */
    WORD_TESTED, /* that, or read by a volatile load whose value is compared */
    WORD_ROLES,
    NO_EXCUSE = WORD_ROLES
} WordRole;

/* The races of one pair of instructions on one line. */
typedef struct Suspect {
    struct Suspect *next;
    Race race; /* the first */
    WordRole excuse;
    ByteSet bytes;
    uint64_t count;
} Suspect;

/* Its cells are as wide as the narrowest access to it. Each array comes with its first use. */
typedef struct {
    uint64_t number;
    unsigned shift; /* from a byte to its cell */
    bool is_used;
    Stamp *stamps[SLOTS];
    Knowledge **messages;
    uint32_t *values; /* hashes of what was stored last, where the feed cannot see memory */
    ByteSet roles[WORD_ROLES];
    Suspect *suspects;
} Line;

/* Makes cells of `size` bytes or less. False after a shortage. */
bool line_refine(Line *line, unsigned size);

/* Null after a shortage. */
Stamp *line_stamps(Line *line, Slot slot);
Knowledge **line_messages(Line *line);
uint32_t *line_values(Line *line);

/* Frees what the line holds. */
void line_clear(Line *line);

static inline bool bytes_have(const ByteSet *set, unsigned byte)
{
    return set->words[byte / 64] >> byte % 64 & 1;
}

/* The bytes are aligned to their count, which is 16 at most. */
static inline void bytes_add(ByteSet *set, unsigned byte, unsigned count)
{
    set->words[byte / 64] |= ((1ULL << count) - 1) << byte % 64;
}

/* The lines of global memory, spread over hash tables with a lock each. */
typedef struct {
    struct Stripe {
        _Alignas(64) pthread_mutex_t lock;
        Line **lines;
        size_t count, capacity;
    } stripes[STRIPES];
} Shadow;

static inline uint64_t line_hash(uint64_t number)
{
    return number * 0x9e3779b97f4a7c15;
}

static inline unsigned stripe_of(uint64_t address)
{
    return line_hash(address >> LINE_BITS) >> 58;
}

void shadow_open(Shadow *shadow);

/* Hands each line to `last_look` before it goes. */
void shadow_close(Shadow *shadow, void (*last_look)(Line *line, void *context), void *context);

/* `stripes` has a bit for each. Locking says whether it had to wait. */
bool shadow_lock(Shadow *shadow, uint64_t stripes);
void shadow_unlock(Shadow *shadow, uint64_t stripes);

/* Needs the lock of the address's stripe. Null after a shortage. */
Line *shadow_line(Shadow *shadow, uint64_t address);
