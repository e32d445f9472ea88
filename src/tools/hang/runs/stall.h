/* Tells a host that has stalled from one that prepares work for an idle GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Zero-initialise to start one. In milliseconds. */
typedef struct {
    uint64_t looked_at, processor_time, computed_at;
} HostWatch;

/* `idle` is for how long no GPU of the program has had work. */
bool host_has_stalled(HostWatch *watch, pid_t program, uint64_t idle, uint64_t timeout);
