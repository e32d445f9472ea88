/* A job is an arena plus a way to give up. Code under job_try() allocates without checking and
   calls fail() instead of returning errors; everything that it allocated goes with the job. */
#pragma once

#include "base/reasons.h"

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define QUOTED(name) #name
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef struct {
    Reason reason;
    char message[240];
} Failure;

/* Zero-initialise to start one. */
typedef struct {
    struct Chunk *chunks;
    jmp_buf *handler;
    Failure failure;
    struct Cleanup *cleanups;
} Job;

/* Runs `work`. False if it called fail(), whose cause is then in job->failure. Calls may nest. */
bool job_try(Job *job, void (*work)(Job *job, void *argument), void *argument);

/* Leaves the innermost job_try(). With none, prints the message and exits with status 2, which
   suits only the launcher. */
_Noreturn void fail(Job *job, Reason reason, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails `job` with the cause that another job recorded. */
_Noreturn void fail_with(Job *job, const Failure *failure);

/* Zeroed, 16-byte aligned memory that lives until job_release(). */
void *job_alloc(Job *job, size_t count, size_t size) __attribute__((returns_nonnull));
void *job_copy(Job *job, const void *data, size_t size) __attribute__((returns_nonnull));
char *job_format(Job *job, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
#define NEW(job, type, count) ((type *)job_alloc(job, count, sizeof(type)))

/* Has job_release() call `release`, for what the job owns outside its arena. */
void job_on_release(Job *job, void (*release)(void *object), void *object);

/* Takes over all of another job's memory. */
void job_adopt(Job *job, Job *other);

/* Frees all of the job's memory. Its failure stays readable. */
void job_release(Job *job);
