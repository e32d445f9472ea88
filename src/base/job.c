#include "base/job.h"

#include "base/inert.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Chunk {
    struct Chunk *next;
    size_t used, size;
    _Alignas(16) uint8_t data[];
} Chunk;

typedef struct Cleanup {
    struct Cleanup *next;
    void (*release)(void *object);
    void *object;
} Cleanup;

/* Under ASan every allocation is a chunk of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
#define CHUNK_SIZE 0
#else
#define CHUNK_SIZE 16384
#endif

const char *reason_name(Reason reason)
{
    static const char *const names[] = {
#define X(id, name) name,
        REASONS(X)
#undef X
    };
    return names[(unsigned)reason < REASON_COUNT ? reason : REASON_INTERNAL];
}

bool job_try(Job *job, void (*work)(Job *job, void *argument), void *argument)
{
    jmp_buf handler;
    jmp_buf *outer = job->handler;
    if (setjmp(handler)) {
        job->handler = outer;
        return false;
    }
    job->handler = &handler;
    work(job, argument);
    job->handler = outer;
    return true;
}

void fail_with(Job *job, const Failure *failure)
{
    job->failure = *failure;
    if (job->handler)
        longjmp(*job->handler, 1);
    complain("%s", failure->message);
    exit(2);
}

void fail(Job *job, Reason reason, const char *format, ...)
{
    Failure failure = {.reason = reason};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    fail_with(job, &failure);
}

void *job_alloc(Job *job, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory");
    Chunk *head = job->chunks;
    if (head && head->used + bytes <= head->size) {
        void *memory = head->data + head->used;
        head->used += align_up(bytes, 16);
        return memory;
    }
    size_t capacity = bytes > CHUNK_SIZE ? bytes : CHUNK_SIZE;
    Chunk *chunk = calloc(1, sizeof *chunk + capacity);
    if (!chunk)
        fail(job, REASON_OUT_OF_MEMORY, "out of memory for %zu bytes", bytes);
    chunk->size = capacity;
    chunk->used = align_up(bytes, 16);
    /* A full chunk goes behind the head, which may still have room. */
    Chunk **link = head && chunk->used >= capacity ? &head->next : &job->chunks;
    chunk->next = *link;
    *link = chunk;
    return chunk->data;
}

void *job_copy(Job *job, const void *data, size_t size)
{
    void *copy = job_alloc(job, size, 1);
    return size ? memcpy(copy, data, size) : copy;
}

char *job_format(Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = job_alloc(job, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void job_on_release(Job *job, void (*release)(void *object), void *object)
{
    job->cleanups = job_copy(job, &(Cleanup){job->cleanups, release, object}, sizeof(Cleanup));
}

void job_adopt(Job *job, Job *other)
{
    for (; other->cleanups; other->cleanups = other->cleanups->next)
        job_on_release(job, other->cleanups->release, other->cleanups->object);
    /* Behind the head, which may still have room. */
    Chunk **link = job->chunks ? &job->chunks->next : &job->chunks, **end = &other->chunks;
    while (*end)
        end = &(*end)->next;
    *end = *link;
    *link = other->chunks;
    other->chunks = NULL;
}

void job_release(Job *job)
{
    for (; job->cleanups; job->cleanups = job->cleanups->next)
        job->cleanups->release(job->cleanups->object);
    while (job->chunks) {
        Chunk *next = job->chunks->next;
        free(job->chunks);
        job->chunks = next;
    }
}
