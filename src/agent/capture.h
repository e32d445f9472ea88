/* Whether any stream of the process is being captured. */
#pragma once

#include <stdbool.h>

/* Keeps new captures from starting until captures_allow(). True if none is under way. */
bool captures_hold_off(void);
void captures_allow(void);
