/* What ties a twin to the program's own module. Where a twin needs it, its added parameter starts
   with a Linkage, and the tool's part follows. All addresses are the device's. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t constants_handle, constants; /* the original's __constant__ bank */
    uint64_t callees;                     /* CalleeSlots */
    uint64_t mailbox;
    uint32_t first_slots, padding; /* those at which a search may start */
} Linkage;

/* Pointers keep the values that they have natively, and a call looks its pointer up in a table.
   The search goes on from slot to slot until it finds the pointer or 0. */
typedef struct {
    uint64_t pointer;
    uint64_t entrance; /* of the twin's copy; 0 if the host must be asked */
} CalleeSlot;

#define CALLEE_HASH 0x9e3779b1U

static inline uint32_t callee_first_slot(uint64_t pointer, uint32_t first_slots)
{
    return (uint32_t)((uint64_t)((uint32_t)pointer * CALLEE_HASH) * first_slots >> 32);
}

/* In the place of an entrance: call the pointer as it is. */
enum {
    CALL_ORIGINAL = 1
};

/* In the host's memory. A warp asks by writing anything but 0, until it is answered. */
typedef struct {
    _Atomic uint64_t asked, answer;
} MailSlot;

typedef struct {
    _Atomic uint64_t has_mail;
    uint64_t padding;
    MailSlot slots[]; /* as in the table */
} Mailbox;
