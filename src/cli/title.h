/* A running program's progress, in the title of its terminal. */
#pragma once

#include "record/record.h"

/* Call it often. It changes the title once a second, from the first second on. */
void title_update(const char *tool, const LogHeader *log, double seconds);
void title_close(void);
