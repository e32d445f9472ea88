/* The drivers of a process that has loaded the agent itself, and so has no loader/ before it. */
#pragma once

#include <stdbool.h>

/* Whether the process has a driver beside the agent's. It then tells the launcher. */
bool drivers_are_two(void);
