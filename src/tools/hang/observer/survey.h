/* Where the threads of a sandbox are while it goes round, and for whom they wait. */
#pragma once

#include "tools/hang/observer/sandbox.h"

typedef struct {
    Draft draft;      /* with its places */
    const char *held; /* the first threads that only the scheduler keeps from running, or null */
    bool only_polls;  /* all that move do little but read words that do not change */
} Survey;

/* `play` takes the sandbox once round, and is called twice. Without `repeats`, that is not a cycle,
   and threads that poll nothing are said to run rather than to loop. */
Survey survey_threads(Sandbox *box, bool repeats, void (*play)(Sandbox *box, void *argument),
                      void *argument);
