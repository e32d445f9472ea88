/* With the launcher of a parallel job below it, a run has a report for each rank. */
#pragma once

#include "report/collect/reader.h"

typedef struct {
    JobRank rank; /* none for the processes of no rank, or of the launcher's own */
    Reading reading;
    Report report;
    unsigned count_states; /* a bit for each CountState of its contexts */
    bool has_killed_process;
} Part;

typedef struct {
    VEC(Part *) all; /* the one without a rank, and then by rank */
} Parts;

/* The first part writes into the reading's report, and the others start as copies of that. */
Parts parts_open(const Reading *reading);
Part *parts_find(Parts *parts, JobRank rank);

/* Adds the ranks that started and used no device, and tells each part how the run stands. */
void parts_complete(Parts *parts);

/* Merges them into the first one's report, which keeps the ranks' own. */
void parts_join(Parts *parts);
