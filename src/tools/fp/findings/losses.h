/* Findings of underflow and saturation, from the counters of their sites (see fp.h). */
#pragma once

#include "tools/fp/findings/history.h"

typedef struct Losses Losses;

Losses *losses_open(const History *history, uint32_t pid);

void losses_take_event(Losses *losses, Code *code, const Event *event);

/* Takes the last reading of a site's counter. */
void losses_take_count(Losses *losses, Code *code, uint32_t site, uint64_t counter, bool is_final);

/* Whether there are findings that there were not at the last call. */
bool losses_have_news(Losses *losses);

/* Adds them to the report. */
void losses_close(Losses *losses);
