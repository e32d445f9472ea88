/* The places in device memory where an Inf or NaN is known to lie, and whether anything has read
   it there. */
#pragma once

#include "tools/fp/findings/history.h"

enum {
    KEPT_SPOILS = 1 << 10
};

typedef enum {
    SPOIL_WORDS,  /* each address was told */
    SPOIL_BUFFER, /* some were */
    SPOIL_VAGUE,  /* none was, and this is one of the buffers that the launch may write */
    SPOIL_LOADED, /* a launch found it there, and nothing is known to have stored it */
} SpoilKind;

/* The values of one class and the same origins that one launch put into one buffer. */
typedef struct {
    SpoilKind kind;
    Span span; /* from the buffer's start to the highest address that was told */
    uint64_t launch;
    FpClass class;
    FpFormat format;
    Origins origins;
    uint32_t site;       /* words that two sites have stored are kept apart */
    uint64_t seen_until; /* the launches up to this one have been asked whether they read it */
    bool is_unread;
    uint64_t reader; /* the first, or 0 */
    uint64_t *words;
    size_t word_count;
} Spoil;

typedef struct Spoils {
    Spoil items[KEPT_SPOILS];
    size_t count, latest;
    uint64_t changes; /* of which there are, and not of their words */
} Spoils;

/* `spoil` has its members up to `site`. Its span ends at the address that was told. */
void spoils_add(History *history, Spoil spoil);

/* The same for a store whose address is known unless it is 0, and is made from these parameters. */
void spoils_add_store(History *history, Spoil spoil, uint64_t address, uint64_t parameters);

bool spoils_touch(const Spoils *spoils, Span span);

void spoils_mark_read(History *history, Spoil *spoil, uint64_t reader);

/* A library's kernel that was given a buffer may have dropped its values unseen. */
void spoils_find_readers(History *history);

void spoils_close(Spoils *spoils);
