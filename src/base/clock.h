/* The time since some start that all processes of a machine share. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t clock_nanoseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_milliseconds(void)
{
    return clock_nanoseconds() / 1000000;
}

static inline double clock_seconds(void)
{
    return (double)clock_nanoseconds() * 1e-9;
}
