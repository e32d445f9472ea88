/* A running program's progress, in the title of its terminal. */
#pragma once

#include "report/collect/collect.h"

/* Call it often. It changes the title once a second, from the first second on. */
void title_update(const char *tool, const Collector *collector, double seconds);
void title_close(void);
