/* The records of .nv.info sections. */
#pragma once

#include "base/vec.h"

enum {
    ATTR_PARAM_CBANK = 0x0a,
    ATTR_FRAME_SIZE = 0x11,
    ATTR_MIN_STACK_SIZE = 0x12,
    ATTR_KPARAM_INFO = 0x17,
    ATTR_CBANK_PARAM_SIZE = 0x19,
    ATTR_MAXREG_COUNT = 0x1b,
    ATTR_MAX_STACK_SIZE = 0x23,
    ATTR_COOP_GROUP_OFFSETS = 0x28,
    ATTR_COOP_GROUP_MASKS = 0x29,
    ATTR_REGCOUNT = 0x2f,
    ATTR_INDIRECT_BRANCH_TARGETS = 0x34,
    ATTR_UNUSED_LOAD_BYTES = 0x44,
    ATTR_KPARAM_INFO_V2 = 0x45,
    ATTR_SYSCALL_OFFSETS = 0x46,
    ATTR_ANNOTATIONS = 0x55,
};

enum {
    FORMAT_HALF = 3,
    FORMAT_SIZED = 4
};

typedef struct {
    uint8_t format, id;
    uint16_t value; /* of a sized record, the length of its payload */
    const uint8_t *payload;
} Attribute;

/* Reads the record at the start of *rest and steps over it. False at the end. */
bool attribute_next(Job *job, Bytes *rest, Attribute *attribute);

/* The number of 32-bit words in the payload, and one of them. */
size_t attribute_words(const Attribute *attribute);
uint32_t attribute_word(Job *job, const Attribute *attribute, size_t index);

/* Appends a record and gives the offset of its payload. */
size_t attribute_append(Job *job, Buffer *out, const Attribute *attribute);

/* Appends a function's record with each instruction that it lists at its new offset. Fails on a
   record that may hold offsets in a layout that is not known. */
void attribute_append_moved(Job *job, Buffer *out, const Attribute *attribute,
                            const Indices *moved);
