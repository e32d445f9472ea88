/* Tells whether the headroom of one launch of a training step shrinks toward an overflow. */
#pragma once

#include "tools/fp/fp.h"

enum {
    TREND_POINTS = 4,
    TREND_SCALES = 5 /* each has points four times as far apart as the one before */
};

/* The highest level within a stretch of periods, and the step or launch that had it. */
typedef struct {
    uint64_t stretch, time;
    uint32_t level; /* without its site; 0 for no point */
} TrendPoint;

typedef struct {
    TrendPoint scales[TREND_SCALES][TREND_POINTS]; /* the latest first */
} Trend;

typedef struct {
    TrendPoint from, to;
    uint64_t time_left;  /* at this rate; 0 if there is no danger */
    bool is_for_squares; /* the time until the squares overflow, as they do in any norm */
} Outlook;

/* Adds a level that was measured in the period of this number. */
Outlook trend_add(Trend *trend, uint64_t period, uint64_t time, uint32_t level, FpFormat format);

/* The least magnitude that has this level. */
double level_magnitude(uint32_t level, FpFormat format);

/* How often that can double before it overflows. */
double level_headroom(uint32_t level, FpFormat format);
