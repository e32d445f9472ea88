/* What the user asked of hang. */
#pragma once

#include "record/settings.h"

typedef struct {
    uint64_t timeout;   /* in milliseconds; 0 where not asked for */
    bool uses_watchdog; /* on the CPU device too */
    bool explore, trace;
    uint64_t explore_bound; /* in states */
    char replay[PATH_MAX];  /* a schedule, or empty */
} HangSettings;

OWN_SETTINGS_ARE(HangSettings, hang_settings);

static inline uint64_t timeout_milliseconds(const HangSettings *settings)
{
    enum {
        DEFAULT_TIMEOUT = 60000
    };
    return settings->timeout ? settings->timeout : DEFAULT_TIMEOUT;
}
