/* A launch's arguments, as its twin takes them. */
#pragma once

#include "agent/twin/twin.h"

enum {
    INLINE_ARGUMENTS = 64,
    LARGEST_PARAMETER = 128
};

typedef struct {
    void **pointers;
    void *inline_pointers[INLINE_ARGUMENTS];
    void *allocated;
    Linkage linkage; /* the added parameter starts here or just after */
    union {
        ProbeParameter parameter;
        uint8_t own[LARGEST_PARAMETER]; /* of a tool that has another */
    };
} Arguments;

/* Takes the program's arguments in either of the driver's two forms, and adds the variant's own.
   False if they are malformed, in which case the driver should see the original call. */
bool arguments_make(Arguments *arguments, const Twin *twin, const Variant *variant, void **pointers,
                    void **extra);

/* Lays out the program's arguments as the kernel sees them, in the facts's parameter_size bytes.
   Those that a malformed call lacks are 0. */
Bytes arguments_pack(uint8_t *packed, const KernelFacts *facts, void **pointers, void **extra);

/* The reverse: gives `pointers`, filled with one for each parameter. */
void **arguments_unpack(void **pointers, const KernelFacts *facts, uint8_t *packed);

void arguments_release(Arguments *arguments);
