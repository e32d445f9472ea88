/* Spreads work over the processors that this process may use. */
#pragma once

#include <stddef.h>

/* Calls `work` once with each number below `count`, and waits for all. */
void batch_run(size_t count, void (*work)(void *argument, size_t number), void *argument);
