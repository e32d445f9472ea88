/* From what the watchdog saw to the entries of a report. */
#pragma once

#include "report/collect/reader.h"
#include "tools/hang/findings/activity.h"

typedef struct {
    uint64_t address, size;
} SharedRange;

/* What is known of a process beside its warps. */
typedef struct {
    const Reading *reading;
    uint32_t pid;
    VEC(SharedRange) shared; /* device memory that other processes can write */
} Scene;

void describe_launch(const Scene *scene, const Activity *activity, const Running *launch);

/* The GPU has work that does not end, and no checked kernel runs. `suspect` is the latest launch
   that was not checked, or empty. */
void describe_unseen(const Scene *scene, const Note *suspect, uint64_t milliseconds);

/* `latest` is the last thing that the host gave the GPU. */
void describe_idle(const Scene *scene, const Note *latest, uint64_t milliseconds);
