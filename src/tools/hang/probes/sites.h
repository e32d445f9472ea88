/* The places where the watchdog's warps note what they do. */
#pragma once

#include "rewrite/probe.h"
#include "tools/hang/watch.h"

typedef union {
    uint64_t bits;
    struct {
        unsigned state : 2;   /* a LaneState */
        unsigned sampled : 1; /* only a few of those that come by leave a note */
        unsigned endless : 1;
        signed spin : 16; /* for a wait within a spin loop: from its site to that of the loop */
        unsigned calls_barrier : 1;  /* the site is the call of a helper that holds a barrier */
        unsigned reads_mbarrier : 1; /* its inputs add up to the address of the one that it polls */
        unsigned
            announces : 1; /* no place of a lane's: an expect_tx, with those inputs and the bytes */
        unsigned starts : 1; /* no loop: the kernel's start */
        unsigned counts_blocks : 1;
        unsigned covers_more : 1; /* the barriers that follow it in a straight line leave no note */
        unsigned if_parted : 1;   /* a wait that a whole warp passes at once */
    };
} HangTag;

enum {
    ADDRESS_INPUTS = 3
};

Selection hang_select(Job *job, const Program *program, const Liveness *liveness,
                      const void *settings);

/* Whether it waits for all threads of the block. */
bool is_whole_barrier(const Insn *insn);

extern const Probe hang_probe;
