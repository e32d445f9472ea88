/* A litmus test as its file states it. Every value is a 32-bit signed integer. */
#pragma once

#include "base/vec.h"

enum {
    MAX_FILE_SIZE = 1 << 18,
    MAX_THREADS = 16,
    MAX_ROWS = 128,
    MAX_VARIABLES = 128,
    MAX_CONDITION_NODES = 256,
    IN_MEMORY = -1
};

typedef struct {
    const char *name;
    int thread; /* whose register it is, or IN_MEMORY */
    int32_t initial;
} Variable;

typedef struct {
    bool is_variable;
    int32_t number; /* a constant, or an index into the test's variables */
} Value;

typedef enum {
    DO_LABEL,
    DO_BRANCH,  /* to `label`, if `operation` is null or holds of the two values */
    DO_COMPUTE, /* `operation` is null for a move */
    DO_LOAD,
    DO_STORE,
    DO_ATOMIC,
    DO_REDUCE,
    DO_FENCE,
    DO_BARRIER, /* the values are instance, barrier and quorum */
    DO_PROXY    /* any access or fence through a proxy */
} Action;

typedef struct {
    unsigned line, column;
} Position;

typedef struct {
    Action action;
    Position position;
    const char *order, *scope, *operation; /* as PTX spells them; null where there is none */
    int32_t result, location;              /* indices into the test's variables */
    Value values[3];
    unsigned value_count;
    const char *label;
    size_t target; /* the index of a branch's label in its thread */
} Statement;

typedef struct {
    int32_t cta, gpu;
    VEC(Statement) code;
} Thread;

typedef struct Condition {
    enum {
        IF_EQUAL,
        IF_NOT,
        IF_BOTH,
        IF_EITHER
    } kind;
    Value values[2];
    const struct Condition *parts[2];
} Condition;

typedef enum {
    EXISTS,
    NOT_EXISTS,
    FOR_ALL
} Quantifier;

typedef struct {
    const char *file, *name;
    VEC(Variable) variables;
    VEC(Thread) threads;
    bool has_aliases;
    Quantifier quantifier;
    const Condition *condition;
    Indices shown; /* the variables in the condition; their final values are an outcome */
} Test;

static inline bool writes_register(const Statement *statement)
{
    return statement->action == DO_COMPUTE || statement->action == DO_LOAD ||
           statement->action == DO_ATOMIC;
}
