#include "cpu/decoded.h"

#include "cpu/exec/machine.h"

#include <search.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    IDLE_BYTES = 96 << 20
};

typedef struct Use {
    DecodedSection *code;
    unsigned launches; /* that run it now */
    TAILQ_ENTRY(Use) idle;
} Use;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *uses; /* a search tree */
static TAILQ_HEAD(, Use) idle = TAILQ_HEAD_INITIALIZER(idle);
static size_t idle_bytes;

static int by_code(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const Use *)left)->code, b = (uintptr_t)((const Use *)right)->code;
    return (a > b) - (a < b);
}

static Use *use_of(DecodedSection *code)
{
    Use **found = tfind(&(Use){code}, &uses, by_code);
    return found ? *found : NULL;
}

static void leave_idle(Use *use)
{
    TAILQ_REMOVE(&idle, use, idle);
    idle_bytes -= use->code->count * sizeof(Node);
}

static void forget(Use *use)
{
    if (!use->launches)
        leave_idle(use);
    tdelete(use, &uses, by_code);
    free(use);
}

static uint32_t own_section(const Function *function)
{
    return function->kernel->parts.items[0].section;
}

static Use *add_use(DecodedSection *code)
{
    Use *use = malloc(sizeof *use);
    if (use)
        *use = (Use){code};
    if (use && tsearch(use, &uses, by_code))
        return use;
    free(use);
    return NULL;
}

bool decoded_hold(const Function *function)
{
    if (!function->original)
        return true;
    DecodedSection *code = &function->module->routines[own_section(function)];
    pthread_mutex_lock(&lock);
    Use *use = use_of(code);
    if (use && !use->launches)
        leave_idle(use);
    if (!use && (code->nodes || module_decode(function->module, own_section(function))))
        use = add_use(code);
    if (use)
        use->launches++;
    pthread_mutex_unlock(&lock);
    return use;
}

void decoded_release(const Function *function)
{
    if (!function->original)
        return;
    pthread_mutex_lock(&lock);
    Use *use = use_of(&function->module->routines[own_section(function)]);
    if (use && !--use->launches) {
        while (idle_bytes > IDLE_BYTES) {
            DecodedSection *oldest = TAILQ_FIRST(&idle)->code;
            forget(TAILQ_FIRST(&idle));
            free(oldest->nodes);
            *oldest = (DecodedSection){0};
        }
        TAILQ_INSERT_TAIL(&idle, use, idle);
        idle_bytes += use->code->count * sizeof(Node);
    }
    pthread_mutex_unlock(&lock);
}

void decoded_free(Module *module)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; module->routines && i < module->cubin->sections.count; i++) {
        Use *use = use_of(&module->routines[i]);
        if (use)
            forget(use);
        free(module->routines[i].nodes);
    }
    pthread_mutex_unlock(&lock);
}
