#include "cpu/driver/state.h"

#include "base/inert.h"
#include "record/refusal.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static void *objects;
static uint64_t last_id;

bool state_lock(void)
{
    return !pthread_mutex_lock(&lock);
}

void state_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void state_leave(const bool *held)
{
    if (*held)
        state_unlock();
}

void state_wait(void)
{
    pthread_cond_wait(&progress, &lock);
}

void state_wake(void)
{
    pthread_cond_broadcast(&progress);
}

void state_doze(pthread_cond_t *condition)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    pthread_cond_timedwait(condition, &lock, &deadline);
}

static _Noreturn void out_of_memory(void)
{
    tell_user("the host has run out of memory");
    _exit(2);
}

void *record_resize(void *record, size_t size)
{
    void *moved = realloc(record, MAX(size, 1));
    if (!moved)
        out_of_memory();
    return moved;
}

void *record_new(size_t size)
{
    return memset(record_resize(NULL, size), 0, size);
}

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void object_register(Object *object, ObjectKind kind)
{
    *object = (Object){kind, ++last_id};
    if (!tsearch(object, &objects, compare_addresses))
        out_of_memory();
}

void *object_new(ObjectKind kind, size_t size)
{
    Object *object = record_new(size);
    object_register(object, kind);
    return object;
}

void object_retire(Object *object)
{
    tdelete(object, &objects, compare_addresses);
}

void object_delete(Object *object)
{
    object_retire(object);
    free(object);
}

bool object_is(const void *handle, ObjectKind kind)
{
    return handle && tfind(handle, &objects, compare_addresses) &&
           ((const Object *)handle)->kind == kind;
}

void tell_user(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    complain("%s", text);
}

CUresult not_supported(const char *feature)
{
    tell_user("the CPU device does not support %s; run this program on a GPU", feature);
    if (cuWarpsanNoteRefusal)
        cuWarpsanNoteRefusal(feature);
    return CUDA_ERROR_NOT_SUPPORTED;
}
