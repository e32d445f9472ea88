/* One process's headroom: the table by module, and the warnings. */
#pragma once

#include "tools/fp/findings/history.h"

typedef struct Gauges Gauges;

Gauges *gauges_open(const History *history, uint32_t pid);

/* False if the event makes no sense. */
bool gauges_take_event(Gauges *gauges, Code *code, const Event *event);

/* Takes up the events that have come before the notes of their launches. */
void gauges_settle(Gauges *gauges);

/* The launch of the latest warning, or 0. */
uint64_t gauges_warned_at(const Gauges *gauges);

bool gauges_have_news(Gauges *gauges);
void gauges_close(Gauges *gauges);
