/* Prints each finding once while the program runs. Copies of the launcher do that in turn. */
#pragma once

#include "report/collect/report.h"

typedef struct Live Live;

/* It prints `limit` findings at most; 0 stands for a limit of its own. */
Live *live_open(Job *job, size_t limit);

/* Prints the findings that are certain, and new or graver than before. */
void live_print(Live *live, const Report *early);
