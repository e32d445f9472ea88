/* Copies between host and device whose contents had crossed before. */
#pragma once

#include "tools/port/findings/advice.h"

typedef struct Transfers Transfers;

Transfers *transfers_open(Job *job);

/* Takes copies and frees, in the program's order. */
void transfers_take(Job *job, Transfers *transfers, const PortNote *note);

void transfers_report(const Ported *from, const Transfers *transfers);
