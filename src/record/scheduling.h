/* How the CPU device picks which threads of a warp run. All zeros is what Volta and later do. */
#pragma once

typedef enum {
    SCHEDULER_INDEPENDENT,
    SCHEDULER_STACK,
    SCHEDULER_FAIR,
    SCHEDULER_COUNT
} SchedulerKind;

/* Which side of a divergent branch runs first. */
typedef enum {
    ORDER_LOWEST, /* the one with the lowest lane */
    ORDER_HIGHEST,
    ORDER_TAKEN,
    ORDER_FALLTHROUGH,
} BranchOrder;

/* Where the sides join again. */
typedef enum {
    REJOIN_COMPILER, /* at the BSYNC of each BSSY */
    REJOIN_EARLIEST, /* at the branch's immediate post-dominator */
    REJOIN_LOOP,     /* at its first post-dominator outside the innermost loop */
    REJOIN_NEVER,
} Rejoin;

typedef struct {
    SchedulerKind kind;
    BranchOrder order; /* these two are the stack's */
    Rejoin rejoin;
} Scheduling;

/* In the order of the enumerations. */
#define SCHEDULER_NAMES "independent", "stack", "fair"
#define ORDER_NAMES "lowest", "highest", "taken", "fallthrough"
#define REJOIN_NAMES "compiler", "earliest", "loop", "never"
