/* Which streams of the process are being captured. */
#pragma once

#include "agent/driver.h"

/* Also true if the driver will not say. */
bool stream_is_captured(CUstream stream);

/* Keeps new captures from starting until captures_allow(). True if none is under way. */
bool captures_hold_off(void);
void captures_allow(void);

static inline bool captures_are_under_way(void)
{
    bool is_none = captures_hold_off();
    captures_allow();
    return !is_none;
}
