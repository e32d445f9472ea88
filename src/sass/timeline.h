/* Cycle counting along straight-line code. Fixed latencies have no interlock, so stalls must cover
   them. The compiler's own dependencies are taken as covered: only those with an inserted
   instruction at one end count. */
#pragma once

#include "sass/program.h"

typedef struct {
    int32_t written, read;  /* cycles of issue */
    uint8_t writer, reader; /* pipes */
    bool inserted_writer;
} RegisterTime;

typedef struct {
    const Program *program;
    int32_t now;
    int32_t entered;       /* registers not written since may have been just before */
    int32_t inserted_done; /* when every inserted result is readable by anything */
    int32_t all_done;
    int32_t scoreboard_ready[SCOREBOARDS];
    uint8_t inserted_scoreboards;
    RegisterTime registers[REG_ID_COUNT];
} Timeline;

/* Starts at a point where nothing is pending. */
void timeline_start(Timeline *timeline, const Program *program);

/* Arrives from an unknown predecessor, whose last instruction may have written anything. */
void timeline_enter(Timeline *timeline);

/* How many more cycles must pass before `insn` may issue. */
unsigned timeline_delay(const Timeline *timeline, const Insn *insn, bool inserted);

/* Issues `insn` now, and lets its stall pass. */
void timeline_issue(Timeline *timeline, const Insn *insn, bool inserted);

/* Cycles until the inserted results, or all results, are complete. */
unsigned timeline_pending(const Timeline *timeline, bool only_inserted);
