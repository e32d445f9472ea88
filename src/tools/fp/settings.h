/* What the user asked of fp. */
#pragma once

#include "record/settings.h"

enum {
    KIND_NAN = 1,
    KIND_INF = 2,
    KIND_DIV0 = 4,
    KIND_SUBNORMAL = 8,
    KIND_UNDERFLOW = 16,
    KIND_SATURATION = 32,
    DEFAULT_KINDS = KIND_NAN | KIND_INF | KIND_DIV0
};

/* A prime, so that in a program without steps it seldom falls on the same few launches of a loop.
 */
enum {
    HEADROOM_PERIOD = 17
};

/* Each byte of memory under --poison. It is a NaN in every format, and no operation makes it. */
#define POISON_BYTE 0xff

typedef struct {
    uint32_t kinds;
    uint32_t headroom_period; /* in steps; 0 for no gauges */
    bool screen, flow, histogram;
    bool poison; /* from here on they do not shape the probes */
} FpSettings;

OWN_SETTINGS_ARE(FpSettings, fp_settings);

/* The bits of Outcome.own. */
enum {
    POISON_MET_PYTORCH = 1,
    POISON_FILLED_POOL = 2, /* some of the poisoned memory was stream-ordered */
    POISON_FAILED = 4,
};
