/* What a process does with device memory, in the order of its calls: a ring that the agent writes
   and the launcher reads while the program runs. It lets a value be followed between kernels. */
#pragma once

#include "record/place.h"

#include <stdatomic.h>

enum {
    JOURNAL_CAPACITY = 1 << 13,
    NOTE_POINTERS = 10,
};

typedef enum {
    NOTE_LAUNCH,
    NOTE_MORE_POINTERS, /* continues the launch just before it */
    NOTE_ALLOCATE,
    NOTE_FREE,
    NOTE_FROM_HOST,
    NOTE_FILL,
    NOTE_COPY, /* within device memory */
    NOTE_TO_HOST,
    NOTE_QUESTION, /* in lockstep: the launches so far have ended, and the agent awaits a verdict */
    NOTE_SHARE,    /* under the watchdog: another process can write this memory */
    NOTE_SHAPE,    /* under port, in the place of NOTE_LAUNCH */
    NOTE_SENT,     /* under port, these two are the only copies */
    NOTE_FETCHED,
    NOTE_DIRECTIVES, /* as the process ends: its `pattern` has the bits below */
} NoteKind;

enum {
    DIRECTIVES_OPENACC = 1,
    DIRECTIVES_OPENMP = 2
};

typedef enum {
    LAUNCH_CHECKED,
    LAUNCH_UNCHECKED,
    LAUNCH_SKIPPED
} LaunchState;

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

typedef struct {
    _Atomic uint64_t sequence; /* its place in the journal, from 1; set last */
    uint32_t kind;
    uint32_t pointer_count;
    uint64_t launch; /* a launch's number; for the rest, that of the last launch before the call */
    HostPlace place;
    union {
        struct {
            uint32_t kernel; /* its entry in the log */
            uint16_t stream; /* a digest; launches in two may overlap */
            uint8_t state;
            uint8_t has_inf;     /* under --screen: one of its parameters reads so */
            uint16_t threads[2]; /* its threads along x and y */
            /* The aligned words of its parameters that may be device addresses. */
            uint64_t pointers[NOTE_POINTERS];
            uint8_t bits[NOTE_POINTERS]; /* the place of each in a mask of parameters */
        };
        struct {
            uint64_t address, size; /* on the device; of a copy within it, the destination */
            union {
                uint64_t source;   /* NOTE_COPY */
                uint64_t pattern;  /* NOTE_FILL, repeated to 8 bytes */
                uint64_t found;    /* NOTE_FROM_HOST; NOTE_TO_HOST is noted only if it has some */
                uint64_t poisoned; /* NOTE_ALLOCATE */
                uint64_t host;     /* NOTE_SENT and NOTE_FETCHED, as is the rest */
            };
            union {
                uint64_t digest;
                uint64_t
                    cells; /* NOTE_TO_HOST: a mask of those with a word that reads so as an f32 */
            };
            uint64_t is_pinned;
            uint64_t whole; /* if this is a part of a copy, the sequence of that one's note */
        };
        struct {
            uint32_t shaped; /* NOTE_SHAPE: its kernel's entry in the log */
            uint32_t traits, multiprocessors, grid[3], block[3];
        };
    };
} Note;

typedef enum {
    VERDICT_GO_ON,
    /* The launches since the last question gave the process's first error. Where the program is to
       be both dumped and ended, the agent asks once more after the dump, and is ended then. */
    VERDICT_ERROR
} Verdict;

typedef struct {
    _Atomic uint64_t claimed; /* notes that the agent has begun */
    /* Notes that the launcher is done with. The agent waits rather than overwrite others, and a
       question is answered when this has passed it. */
    _Atomic uint64_t read;
    _Atomic uint32_t verdict;
    _Atomic uint64_t
        failed_launch; /* with VERDICT_ERROR: where that error's value first appeared */
    Note notes[JOURNAL_CAPACITY];
} Journal;

/* Where in the ring a note lies. */
static inline uint64_t journal_slot(uint64_t sequence)
{
    return (sequence - 1) % JOURNAL_CAPACITY;
}
