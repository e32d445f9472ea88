/* Works out what happened in one launch: which values started there or came in, and where each
   went. */
#pragma once

#include "tools/fp/findings/episodes.h"

/* What is kept of a kernel that has had events. */
typedef struct {
    Code *code;
    Paths *paths;
    Counter (*counters)[FP_BIRTH_KINDS]; /* by site */
    const Event **examples;              /* by site: where a value stopped */
    uint32_t witnessed;                  /* the outcomes of all its stores to shared memory */
} KnownKernel;

/* One event, with what has been concluded from it. */
typedef struct {
    Event event;
    bool is_counted, is_traced;
    uint64_t born[FP_BIRTH_KINDS];  /* episodes */
    Origins origins[CLASS_NAN + 1]; /* by class, of a value that starts at a boundary */
} Sighting;

typedef struct {
    uint64_t number;
    KnownKernel *kernel;
    VEC(Sighting) sightings;
    Origins staged; /* of the NaNs that came through shared memory and stopped */
} LaunchLog;

/* What stays from launch to launch. */
typedef struct {
    const Reading *reading;
    Memory *memory;
    Episodes *episodes;
    uint64_t overflow_step; /* the latest training step with an overflow going backward */
    uint64_t tested_step;   /* and the latest in which the program looked for that */
} History;

/* Adds an event's outcomes to the kernel's paths. */
void story_learn(const Reading *reading, KnownKernel *kernel, const Event *event);

/* May be called again when more of the launch's events have come. */
void story_tell(History *history, LaunchLog *launch);

/* Gives the values that a NOTE_TO_HOST found their fate. */
void story_tell_copy(History *history, const Note *note);
