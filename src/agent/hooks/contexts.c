/* The calls that end a context, and those that make one. A new context may get the handle of one
   that has just ended, so none is made until the agent has forgotten that one. */
#include "agent/context.h"
#include "agent/session.h"
#include "agent/twin/twins.h"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

/* A context that the call under way may end. */
typedef struct {
    CUcontext handle;
    Context *context; /* null if the agent has not met it */
    void *paused;
    bool has_copied;
} Ending;

static Ending before_end(CUcontext handle, bool is_certain)
{
    Context *context = context_find(handle);
    bool has_copied = context_copy_counts(context, is_certain);
    return (Ending){handle, context, context_pause(context), has_copied};
}

/* Other threads may have launched while the counts were copied. */
static void go_on(Ending end)
{
    context_resume(end.paused, true);
    if (end.has_copied)
        context_note_launch(end.context->entry);
}

static void forget(CUcontext handle)
{
    Context *context = context_unlist(handle);
    twins_forget_context(context);
    context_free(context);
}

/* The driver has freed all that the context held. */
static void after_end(Ending end)
{
    ContextEntry *entry = end.context && session_has_begun() ? end.context->entry : NULL;
    if (entry)
        session_unwatch(end.context->window);
    context_resume(end.paused, false);
    forget(end.handle);
    for (Image *image; (image = image_take_of_context(end.handle));)
        twins_unload_image(image);
    if (!entry)
        return;
#ifdef __SANITIZE_THREAD__
    /* It cannot see that the launcher stands between this and the next claim of the same room. */
    __tsan_release(&session_log()->claims);
#endif
    entry->has_ended = true;
}

static CUresult destroy(CUresult (*real)(CUcontext), CUcontext handle)
{
    contexts_hold_alone();
    Ending end = before_end(handle, true);
    CUresult result = real(handle);
    (result ? go_on : after_end)(end);
    contexts_release();
    return result;
}

static bool primary_is_active(CUdevice device)
{
    int active = 0;
    return !driver.cuDevicePrimaryCtxGetState(device, &(unsigned){0}, &active) && active;
}

/* Nothing says beforehand whether a release is the last. So that the others cost no wait, counts
   are copied then only if there is an event. */
static Ending before_primary_end(CUdevice device, bool is_certain)
{
    CUcontext handle;
    if (!primary_is_active(device) || driver.cuDevicePrimaryCtxRetain(&handle, device))
        return (Ending){0};
    Ending end = before_end(handle, is_certain);
    driver.cuDevicePrimaryCtxRelease(device);
    return end;
}

static void after_primary_end(Ending end, CUdevice device)
{
    if (end.handle)
        (primary_is_active(device) ? go_on : after_end)(end);
}

static CUresult end_primary(CUresult (*real)(CUdevice), CUdevice device, bool resets)
{
    contexts_hold_alone();
    Ending end = before_primary_end(device, resets);
    CUresult result = real(device);
    after_primary_end(end, device);
    contexts_release();
    return result;
}

HOOK(cuCtxDestroy, CUcontext handle)
{
    return destroy(real_cuCtxDestroy, handle);
}

HOOK(cuCtxDestroy_v2, CUcontext handle)
{
    return destroy(real_cuCtxDestroy_v2, handle);
}

HOOK(cuCtxAttach, CUcontext *handle, unsigned flags)
{
    CUresult result = real_cuCtxAttach(handle, flags);
    Context *context = result ? NULL : context_get(*handle);
    if (context)
        context->attachments++;
    return result;
}

static bool gives_up_attachment(Context *context)
{
    unsigned count = context ? context->attachments : 0;
    while (count && !atomic_compare_exchange_weak(&context->attachments, &count, count - 1)) {
    }
    return count;
}

HOOK(cuCtxDetach, CUcontext handle)
{
    return gives_up_attachment(context_find(handle)) ? real_cuCtxDetach(handle)
                                                     : destroy(real_cuCtxDetach, handle);
}

/* Its modules and memory are the primary context's. Freeing them would wait for the kernels of
   other green contexts, so they stay. */
static void after_green_end(Ending end)
{
    context_resume(end.paused, false);
    if (end.context)
        end.context->leaves_memory = true;
    forget(end.handle);
}

/* It also releases the primary context. */
HOOK(cuGreenCtxDestroy, CUgreenCtx green)
{
    CUcontext handle;
    if (driver.cuCtxFromGreenCtx(&handle, green))
        return real_cuGreenCtxDestroy(green);
    contexts_hold_alone();
    const Context *context = context_get(handle);
    CUdevice device = context ? context->device : 0;
    Ending primary = before_primary_end(device, false);
    Ending end = handle == primary.handle ? (Ending){0} : before_end(handle, true);
    CUresult result = real_cuGreenCtxDestroy(green);
    if (end.handle)
        (result ? go_on : after_green_end)(end);
    after_primary_end(primary, device);
    contexts_release();
    return result;
}

HOOK(cuDevicePrimaryCtxRelease, CUdevice device)
{
    return end_primary(real_cuDevicePrimaryCtxRelease, device, false);
}

HOOK(cuDevicePrimaryCtxRelease_v2, CUdevice device)
{
    return end_primary(real_cuDevicePrimaryCtxRelease_v2, device, false);
}

HOOK(cuDevicePrimaryCtxReset, CUdevice device)
{
    return end_primary(real_cuDevicePrimaryCtxReset, device, true);
}

HOOK(cuDevicePrimaryCtxReset_v2, CUdevice device)
{
    return end_primary(real_cuDevicePrimaryCtxReset_v2, device, true);
}

#define LIST(...) __VA_ARGS__

/* Both lists come in parentheses. */
#define MAKING_HOOK(name, parameters, arguments)                                                   \
    HOOK(name, LIST parameters)                                                                    \
    {                                                                                              \
        contexts_hold();                                                                           \
        CUresult result = real_##name(LIST arguments);                                             \
        contexts_release();                                                                        \
        return result;                                                                             \
    }

#undef cuCtxCreate /* the header would rename it to its latest version */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
MAKING_HOOK(cuDevicePrimaryCtxRetain, (CUcontext *handle, CUdevice device), (handle, device))
MAKING_HOOK(cuCtxCreate, (CUcontext *handle, unsigned flags, CUdevice device),
            (handle, flags, device))
MAKING_HOOK(cuCtxCreate_v2, (CUcontext *handle, unsigned flags, CUdevice device),
            (handle, flags, device))
MAKING_HOOK(cuCtxCreate_v3,
            (CUcontext *handle, CUexecAffinityParam *list, int count, unsigned flags,
             CUdevice device),
            (handle, list, count, flags, device))
MAKING_HOOK(cuCtxCreate_v4,
            (CUcontext *handle, CUctxCreateParams *params, unsigned flags, CUdevice device),
            (handle, params, flags, device))
MAKING_HOOK(cuGreenCtxCreate,
            (CUgreenCtx *green, CUdevResourceDesc resources, CUdevice device, unsigned flags),
            (green, resources, device, flags))
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
