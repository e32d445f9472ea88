/* The text of a PTX module, as it is written. */
#pragma once

#include "base/vec.h"

typedef struct {
    Job *job;
    Buffer text; /* always has a zero after its last byte */
} Ptx;

/* Starts a module with its header. */
Ptx ptx_open(Job *job);

/* Appends one line. */
void ptx_line(Ptx *ptx, const char *format, ...) __attribute__((format(printf, 2, 3)));
