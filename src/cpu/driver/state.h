/* What all entry points share: one lock, the set of live handles, and messages. */
#pragma once

#include "base/job.h"

#include <cuda.h>
#include <pthread.h>

/* Holds the driver's lock until the scope ends. Every function in these headers needs it, unless
   it says otherwise. Kernels, copies and the program's callbacks run without it. */
#define LOCKED __attribute__((cleanup(state_leave), unused)) const bool held = state_lock()
bool state_lock(void);
void state_unlock(void);
void state_leave(const bool *held);

/* Gives up the lock until some work has ended. */
void state_wait(void);
void state_wake(void);

/* Gives up the lock until `condition` is signalled, or for a second. */
void state_doze(pthread_cond_t *condition);

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

#define REQUIRE(condition, error)                                                                  \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return error;                                                                          \
    } while (0)

#define VALID(condition) REQUIRE(condition, CUDA_ERROR_INVALID_VALUE)

/* Stores a call's answer, and gives the call's result. */
#define ANSWER(pointer, value)                                                                     \
    ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)

typedef enum {
    OBJECT_CONTEXT,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_LIBRARY,
    OBJECT_KERNEL,
    OBJECT_LINK,
    OBJECT_BACKING,
    OBJECT_POOL,
    OBJECT_GRAPH,
    OBJECT_NODE,
    OBJECT_EXEC,
} ObjectKind;

/* The first member of whatever a handle points to. */
typedef struct {
    ObjectKind kind;
    uint64_t id; /* unlike the address, never used again */
} Object;

/* Zeroed, but for its Object. */
void *object_new(ObjectKind kind, size_t size) __attribute__((returns_nonnull));
void object_register(Object *object, ObjectKind kind);

/* Makes the handle invalid, and frees nothing. */
void object_retire(Object *object);
void object_delete(Object *object);

/* Safe for any pointer. */
bool object_is(const void *handle, ObjectKind kind);

/* The rest needs no lock. */

/* As realloc, for the driver's own small records. Ends the process if even those do not fit. */
void *record_resize(void *record, size_t size) __attribute__((returns_nonnull));
void *record_new(size_t size) __attribute__((returns_nonnull));

/* One line on stderr. */
void tell_user(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says so, and gives CUDA_ERROR_NOT_SUPPORTED. */
CUresult not_supported(const char *feature);
