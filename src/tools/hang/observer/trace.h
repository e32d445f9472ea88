/* --trace: one line on stderr for each instruction. */
#pragma once

#include "cpu/observer.h"

void trace_launch(const Launch *launch);

/* The lanes that were at the instruction, and the warp's masks and stack after it. */
void trace_step(RunningWarp *warp, const Node *node, uint32_t lanes);
