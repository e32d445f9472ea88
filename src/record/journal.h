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
    NOTE_QUESTION, /* the launches so far have ended, and the agent awaits a verdict */
    NOTE_CENSUS,   /* see tensors.h */
    NOTE_OWN,      /* a tool's kinds start here */
} NoteKind;

typedef enum {
    LAUNCH_CHECKED,
    LAUNCH_UNCHECKED,
    LAUNCH_SKIPPED
} LaunchState;

/* The members that notes of all kinds start with. `sequence` is the place in the journal, from 1,
   and is set last. `launch` is a launch's number, or else that of the last one before the call. */
#define NOTE_HEAD                                                                                  \
    _Atomic uint64_t sequence;                                                                     \
    uint32_t kind, pointer_count;                                                                  \
    uint64_t launch;                                                                               \
    HostPlace place

typedef struct {
    NOTE_HEAD;
    union {
        struct {
            uint32_t kernel; /* its entry in the log */
            uint16_t stream; /* a hash; launches in two may overlap */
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
                uint64_t source;     /* NOTE_COPY */
                uint64_t pattern;    /* NOTE_FILL, repeated to 8 bytes */
                uint64_t found;      /* NOTE_FROM_HOST; NOTE_TO_HOST is noted only if it has some */
                uint64_t was_filled; /* NOTE_ALLOCATE: by the tool */
            };
            uint64_t cells; /* NOTE_TO_HOST: a mask of those with a word that reads so as an f32 */
            uint64_t first[4]; /* NOTE_FROM_HOST: where the first lies in each of some formats */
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
