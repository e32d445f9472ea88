/* The instructions that a sandbox has run, and the registers that mattered to them. */
#pragma once

#include "tools/hang/observer/sandbox.h"

typedef struct Trail Trail;

/* Listens to the sandbox from now on. */
Trail *trail_follow(Sandbox *box);

/* Finds before each instruction the registers on which later branches depend and, with
   `and_memory`, later accesses. Others, such as a count of the tries, cannot end a loop. By
   Node.number, and null where the trail has not been. */
const RegSet *const *trail_inputs(Trail *trail, bool and_memory);

/* After trail_inputs(): whether they depend on what this instruction gives, or on any clock. */
bool trail_needs(const Trail *trail, const Node *node);
bool trail_needs_clock(const Trail *trail);
