/* The reconvergence stack of Habermaier and Knapp (ESOP 2012). */
#pragma once

#include "cpu/sched/apart.h"

enum {
    STACK_TOKENS = 128,
    TOKENS_ON_CHIP = 16
};

typedef enum {
    TOKEN_SYNC,    /* where the sides of a branch join */
    TOKEN_DIVERGE, /* a side that has yet to run */
    TOKEN_BREAK,   /* where the lanes that leave a loop join */
    TOKEN_CALL,    /* where those that return do */
} TokenType;

typedef struct {
    TokenType type;
    int barrier;      /* of the BSSY that pushed it, or -1 */
    uint32_t lanes;   /* active when it was pushed */
    uint32_t waiting; /* disabled until it is popped */
    const Node *continuation;
} Token;

/* What a warp has done with its stack so far. */
typedef struct {
    unsigned pushes, deepest;
    unsigned splits; /* pushes of a side that has yet to run */
    unsigned spills; /* pushes that would move a token to memory, with TOKENS_ON_CHIP there */
} StackUse;

/* The active mask is the warp's first path. Its other paths wait at a barrier or a WARPSYNC. */
typedef struct {
    Apart apart;
    const Node *resumes[LANES]; /* of the lanes that wait for a token */
    unsigned depth;
    unsigned spilled; /* the oldest tokens; each comes back when it is popped */
    StackUse use;
    Token tokens[STACK_TOKENS];
} Stack;

/* Null under another scheduler. */
static inline Stack *warp_stack(const RunningWarp *warp)
{
    return warp->block->launch->scheduler == &stack_scheduler ? warp->scheduled : NULL;
}

/* The lanes whose disable state is to wait for a token of this type. */
uint32_t stack_disabled(const Stack *stack, TokenType type);
