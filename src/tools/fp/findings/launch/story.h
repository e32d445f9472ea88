/* Works out what happened in one launch: which values started there or came in, and where each
   went. */
#pragma once

#include "tools/fp/findings/history.h"

/* What is kept of a kernel that has had events. */
typedef struct KnownKernel {
    Code *code;
    Paths *paths;
    Counter (*counters)[FP_BIRTH_KINDS]; /* by site */
    const Event *(*examples)[2];         /* by site: where an Inf stopped, and a NaN */
    uint32_t witnessed;                  /* the outcomes of all its stores to shared memory */
    bool has_flooded;                    /* it has used up a credit */
    bool may_be_hushed; /* NaNs have used up its credit at checks that a mood can turn off */
    Streak *overflows;  /* its latest */
    uint64_t overflowing_launches;
} KnownKernel;

/* One event, with what has been concluded from it. */
typedef struct {
    Event event;
    FpFormat format; /* of the value at a boundary */
    bool is_resolved;
    Origins stored[CLASS_NAN + 1]; /* by class: what a trace says of the value that it stores */
} Sighting;

/* A place where a value is born in the launch, or arrives. */
typedef struct {
    Origins origins;
    uint32_t node;
    FpClass class;
    bool was_born_here;
} Start;

typedef struct {
    Identity identity;
    uint64_t episode; /* 0 for a birth that has turned out to be none */
    bool is_counted;
} Begun;

typedef struct {
    Job job;
    uint64_t number;
    KnownKernel *kernel;
    VEC(Sighting) sightings;
    size_t followed; /* of those */
    VEC(Start) starts;
    VEC(Begun) begun; /* its episodes */
    void *held;       /* a search tree of what its threads hold, by their traces */
    unsigned gaps;    /* the classes of which not all that its threads met was traced */
    uint32_t stored;  /* the outcomes of all its stores */
    bool is_resumed;  /* its earlier events were told and forgotten */
} LaunchLog;

/* What the highest half of a word is, if hardware or a library makes such an Inf or NaN. */
FpClass story_class_of_bits(uint32_t word, FpPick pick, FpFormat *format);

void story_add(LaunchLog *launch, const Event *event);

/* Adds an event's outcomes to the kernel's paths. */
void story_learn(const Reading *reading, KnownKernel *kernel, const Event *event);

/* May be called again when more of the launch's events have come. */
void story_follow(History *history, LaunchLog *launch);

void story_release(LaunchLog *launch);

/* Gives the values that a NOTE_TO_HOST found their fate. */
void story_follow_copy(History *history, const Note *note);
