/* Launches that leave much of the device idle. */
#pragma once

#include "tools/port/findings/advice.h"

/* The launches of a kernel from one place that have the same faults. */
typedef struct {
    unsigned faults;
    uint64_t count;
    PortNote first, worst;
} Launches;

/* What is wrong with a NOTE_SHAPE, as a mask. */
unsigned shape_faults(const PortNote *launch);

void launches_add(Launches *launches, const PortNote *launch);

/* `in_kernel` stands in where the launch has no line. */
void launches_report(const Ported *from, const Launches *launches, SourceLine in_kernel);
