/* Re-reads rewritten code from its bytes and proves that it computes what the original does. It
   trusts nothing from the rewriter: `moved` only says where to look. */
#pragma once

#include "cubin/kernel.h"

typedef struct {
    unsigned registers;   /* the rewritten kernel's count */
    uint32_t spill_bytes; /* reserved below the stack pointer */
    bool renumbers;       /* a thread's or block's id may be changed right after it is read */
    /* It may have the uniform registers that the compiler leaves alone, and may replace a
       __constant__ variable right after a read with a uniform index. */
    bool uses_handle;
    bool has_mood; /* it may have those registers too, and may load before the first instruction */
} Allowance;

/* Fails with REASON_VERIFIER and the first fault unless all of these hold:
   - the original instructions are all there, in order, and lead where they led;
   - inserted code writes no register that is live, in flight or beyond the count, unless it puts
     the value back or is allowed to replace it, and no memory of the program's. In a kernel without
   a stack, it may begin by loading the spare stack pointer;
   - stalls and scoreboards cover every dependency with an inserted instruction at one end;
   - inserted branches are taken by all active lanes or none and come back where they left, on
     either way through a stub that may skip a part of itself, and no
     barrier, exit or convergence point is inserted. A routine may start again, and that this ends
     is not proved. */
void verify_part(Job *job, const Arch *arch, const Listing *original, const NewCode *code,
                 const Allowance *allowance);
