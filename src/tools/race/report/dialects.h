/* The detector words its advice for CUDA C++. */
#pragma once

#include "report/collect/finding.h"

/* Rewords it for Triton, Numba or PyTorch, where the finding's line or its host's stack shows one.
 */
void dialect_reword(Job *job, Finding *finding);
