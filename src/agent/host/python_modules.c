/* Names need the GIL. A launching thread may hold a lock that the GIL's owner is waiting for, so it
   never takes the GIL itself: it starts a thread that does, and gives up waiting in time. */
#include "agent/host/python_modules.h"

#include "agent/host/place_table.h"
#include "agent/session.h"
#include "base/threads.h"

#include <pthread.h>
#include <time.h>

enum {
    PATIENCE_SECONDS = 1,
    MOST_TIMEOUTS = 3
};

static void (*_Atomic name_modules)(void); /* takes the GIL, then claims the request */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static struct {
    bool busy;
    PyObject *model;
    bool holds_reference; /* else the waiting thread's frame keeps the model alive */
    unsigned timeouts;    /* in a row */
} request;

static uint64_t key_of(const PyObject *module)
{
    return hash_add(KEY_MODULE, (uintptr_t)module);
}

static void *answer(void *unused)
{
    if (Py_IsInitialized())
        name_modules();
    pthread_mutex_lock(&lock);
    request.busy = false;
    pthread_cond_broadcast(&answered);
    pthread_mutex_unlock(&lock);
    return unused;
}

static bool await_answer(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    while (request.busy && !pthread_cond_timedwait(&answered, &lock, &deadline)) {
    }
    request.timeouts = request.busy ? request.timeouts + 1 : 0;
    return !request.busy;
}

static void ask_for_names(PyObject *model)
{
    bool has_gil = PyGILState_Check();
    pthread_mutex_lock(&lock);
    if (request.timeouts < MOST_TIMEOUTS && (!request.busy || (!has_gil && await_answer())) &&
        !start_unseen_thread(NULL, answer, NULL)) {
        request.busy = true;
        request.model = model;
        request.holds_reference = has_gil;
        if (has_gil)
            Py_IncRef(model); /* the names come after this launch */
        else if (!await_answer() && request.model == model)
            request.model = NULL;
    }
    pthread_mutex_unlock(&lock);
}

EntryId module_path(const PythonStack *stack)
{
    if (!stack->module_count)
        return 0;
    PyObject *outermost = stack->modules[stack->module_count - 1];
    _Atomic uint64_t *named = place_slot(key_of(outermost));
    if (named && !*named && name_modules)
        ask_for_names(outermost);
    uint64_t path = 0;
    for (unsigned i = 0; i < stack->module_count && !path; i++)
        path = place_value(key_of(stack->modules[i]));
    return (EntryId)path;
}

FOR_PYTHON void cuWarpsanWatchModules(const PyObject *call_code, void (*callback)(void))
{
    name_modules = callback;
    python_set_module_call(call_code);
}

/* A new reference to the model that awaits names, or to `otherwise`. */
FOR_PYTHON PyObject *cuWarpsanClaimModel(PyObject *otherwise)
{
    pthread_mutex_lock(&lock);
    PyObject *model = request.model ? request.model : otherwise;
    if (!request.model || !request.holds_reference)
        Py_IncRef(model);
    request.model = NULL;
    pthread_mutex_unlock(&lock);
    return model;
}

/* A null path forgets the module. */
FOR_PYTHON void cuWarpsanNameModule(const PyObject *module, const char *path)
{
    const uint64_t is_named = 1ULL << 32; /* even if the text finds no room */
    _Atomic uint64_t *slot = session_active() ? place_slot(key_of(module)) : NULL;
    if (slot)
        *slot = path ? is_named | place_text(path) : 0;
}
