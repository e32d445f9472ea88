/* Follows PyTorch's training loop from the launches that it makes: steps, their phases, and the
   forward operation behind each backward one. */
#pragma once

#include "agent/host/python_frames.h"

typedef struct {
    Phase phase;
    uint64_t step;
    EntryId backward_call, forward; /* as in StackParts */
} Training;

/* Where a launch with these roles stands. It may begin a step; asking again changes nothing. */
Training training_observe(unsigned roles);

uint64_t training_step(void);

/* Notes that a graph has replayed a kernel of this phase. */
void training_replay(Phase phase);

/* Keeps `stack` for the backward pass, if this is the first launch of a differentiable operation.
 */
void training_keep_forward(EntryId stack);
