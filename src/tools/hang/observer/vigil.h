/* What is kept while one launch is watched, and the findings about it. */
#pragma once

#include "base/clock.h"
#include "tools/hang/observer/foresight.h"
#include "tools/hang/observer/survey.h"

#define SLOW_SECONDS                                                                               \
    3.0 /* after which a launch has a finding, should the program end before it                    \
         */

typedef struct {
    Launch *launch;
    const HangSettings *settings;
    Foresight foresight;
    FindingEntry *standing; /* provisional */
    bool has_standing_hang;
    double started, next_slow;
    double polls_since; /* 0 unless each sample since has found its threads only polling */
    /* The instructions of the resident blocks when one last began or ended, and at the next look.
     */
    uint64_t baseline, next_look;
    bool has_progress;
    bool expects_exit; /* the last look ahead saw a thread end */
    const Round *round;
    bool is_late; /* past --timeout */
    Advice advice;
} Watch;

bool has_lasted_timeout(const Watch *watch, double since);

/* The CPU device is slow, so only a --timeout that was given ends a launch that does not look hung.
 */
bool is_late(const Watch *watch);

static inline Situation look_around(const Watch *watch, uint64_t paused_at)
{
    return watch->launch->grid->surroundings->look(paused_at);
}

static inline Scene real_scene(const Watch *watch)
{
    return (Scene){watch->launch, watch->round->blocks, watch->round->count};
}

/* In the place of the finding that stood, and of one that --explore foresaw. Unless it ends the
   program, it stands until it is withdrawn. */
void watch_publish(Job *job, Watch *watch, Draft draft, Detail evidence, bool ends_program);
void watch_withdraw(Watch *watch);

/* For survey_threads(), with a Stretch. */
typedef struct {
    uint64_t rounds, steps; /* it stops at either */
} Stretch;

void play_stretch(Sandbox *box, void *stretch);

/* stuck.c. Runs a sandbox ahead for about `budget` instructions, and acts if its state repeats. */
void look_ahead(Job *job, Watch *watch, uint64_t budget);
