/* One process's recent launches, with the buffers that each may read and write, and what the host
   has written between them. It keeps a bounded past. */
#pragma once

#include "record/record.h"

enum {
    SEARCHED_LAUNCHES = 1 << 11
};

/* The bytes from `start` to `last`. */
typedef struct {
    uint64_t start, last;
} Span;

static inline bool spans_overlap(Span a, Span b)
{
    return a.start <= b.last && b.start <= a.last;
}

typedef struct {
    uint64_t number;
    HostPlace place;
    EntryId kernel;
    LaunchState state;
    Reach reach;            /* all that is possible, unless it was checked */
    uint64_t first_pointer; /* in the history of all pointers */
    uint64_t given;         /* the mask of the parameters that hold one */
    uint32_t pointer_count;
    uint16_t stream, threads[2];
    bool was_given_inf;  /* among its parameters; known only under --screen */
    bool has_overflowed; /* and kept the result */
    bool saw_value;      /* it told of an Inf or NaN */
} Launch;

typedef struct {
    NoteKind kind; /* NOTE_LAUNCH if there is none */
    uint64_t launch;
    Span span;
    uint64_t detail; /* the note's source, pattern, poison or `found` */
    HostPlace place;
    uint64_t number, first[4]; /* the second as in the note */
} HostWrite;

typedef struct Past Past;

Past *past_open(Job *job, const LogHeader *log);
void past_take_note(Past *past, const Note *note);

/* Null if it has not been noted, or is forgotten. */
Launch *past_launch(const Past *past, uint64_t number);
uint64_t past_latest_launch(const Past *past);

/* Steps through the pointers in a mask of the launch's parameters, or through all if the mask
   holds none. *cursor starts as 0. Gives 0 at the end. `launch` may be null. */
uint64_t past_next_pointer(const Past *past, const Launch *launch, uint64_t parameters,
                           uint32_t *cursor);

bool past_points_into(const Past *past, const Launch *launch, uint64_t parameters, Span span);

/* The latest launch between these two that may have written into `span`, or null. */
const Launch *past_last_writer(const Past *past, Span span, uint64_t since, uint64_t before);

/* Steps back through the host's writes into `span`, from just before launch `before` to just after
   launch `since`. *cursor starts as 0. Gives null at the end. */
const HostWrite *past_next_write(const Past *past, Span span, uint64_t since, uint64_t before,
                                 uint64_t *cursor);

/* Allocators cut many buffers from one allocation, so the one that holds `address` is taken to
   start at the nearest pointer that the launch was given. */
Span past_buffer_up_to(Past *past, uint64_t launch, uint64_t parameters, uint64_t address);

/* How far the buffer at one of the launch's pointers is known to reach. */
Span past_buffer_from(const Past *past, uint64_t launch, uint64_t pointer);
