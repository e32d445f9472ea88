/* Where on the host a launch or a copy was asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The part of a training step, where a framework tells it. */
typedef enum {
    PHASE_UNKNOWN,
    PHASE_FORWARD, /* inside a module's call */
    PHASE_BACKWARD,
    PHASE_OPTIMIZER,
} Phase;

typedef struct {
    uint32_t stack; /* the log's entry of kind ENTRY_STACK; 0 if there is none */
    uint32_t phase;
    uint64_t step;      /* from 1; 0 where no framework counts steps */
    uint8_t is_ignored; /* the program has asked that nothing which begins here be a finding */
} HostPlace;
