/* Prints each finding once while the program runs. Copies of the launcher do that in turn. */
#pragma once

#include "report/document/fields.h"

typedef struct Live Live;

/* It prints `limit` findings at most; 0 stands for a limit of its own. */
Live *live_open(Job *job, size_t limit);

/* Prints the findings that are certain, and new or graver than before. */
void live_print(Job *job, Live *live, const json_t *early, bool shows_notes);
