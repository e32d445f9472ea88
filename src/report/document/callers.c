#include "report/document/callers.h"

#include "report/collect/source/lines.h"

#include <fnmatch.h>

static bool matches(const char *text, const char *const *patterns)
{
    while (text && *patterns && fnmatch(*patterns, text, 0))
        patterns++;
    return text && *patterns;
}

static bool is_plumbing(const HostFrame *frame)
{
    static const char *const objects[] = {"*/libcuda.so*",
                                          "*/libcudart*.so*",
                                          "*/libffi*.so*",
                                          "*/libwarpsan-*",
                                          "*/libgomp*.so*",
                                          "*/libomptarget*.so*",
                                          NULL};
    static const char *const functions[] = {"libcudart_static_*",     "*__cudaLaunch*",
                                            "*__device_stub_*",       "cuda[A-Z]*<*",
                                            "cudaError cuda[A-Z]*<*", NULL};
    /* The static runtime's entry points. One of the user's that is named so has parameters in its
       name, or a line. */
    bool is_entry_point = frame->function && !fnmatch("cuda[A-Z]*", frame->function, 0) &&
                          !strchr(frame->function, '(') && !source_is_users(frame->source);
    return is_entry_point || matches(frame->object, objects) || matches(frame->function, functions);
}

/* Debug information may give a function no more than its bare name. */
static bool is_named_like(const char *function, const char *kernel)
{
    size_t length = function ? strcspn(function, "<") : 0;
    if (!length || strchr(function, '('))
        return length && !strncmp(function, kernel, strlen(kernel)) &&
               strchr(" (", function[strlen(kernel)]);
    for (const char *at = kernel; *at; at++)
        if ((at == kernel || strchr(": ", at[-1])) && !strncmp(at, function, length) &&
            strchr("<(", at[length]))
            return true;
    return false;
}

size_t first_caller(const HostFrames *native, const char *kernel)
{
    size_t first = 0;
    for (size_t i = 0; i < native->count; i++) {
        const HostFrame *frame = &native->items[i];
        /* The host has a function of the kernel's name, which calls the stub. A nameless frame is
           the runtime's if more of that follows. */
        if (is_plumbing(frame) || (kernel && is_named_like(frame->function, kernel)))
            first = i + 1;
        else if (frame->function)
            break;
    }
    return first;
}

static bool is_in_library(const HostFrame *frame)
{
    static const char *const objects[] = {"*/libcublas*.so*",   "*/libcudnn*.so*",
                                          "*/libcufft*.so*",    "*/libcurand*.so*",
                                          "*/libcusolver*.so*", "*/libcusparse*.so*",
                                          "*/libcutensor*.so*", "*/libnccl*.so*",
                                          "*/libnpp*.so*",      NULL};
    return matches(frame->object, objects);
}

size_t nearest_own_caller(const HostFrames *native, size_t first)
{
    size_t outside = first;
    while (outside < native->count && is_in_library(&native->items[outside]))
        outside++;
    first = outside < native->count ? outside : first;
    for (size_t i = first; i < native->count; i++)
        if (!native->items[i].source.file || source_is_users(native->items[i].source))
            return native->items[i].source.file ? i : first;
    return first;
}

bool finding_is_at_host_line(const Finding *finding)
{
    VEC_EACH (frame, &finding->call.stack) {
        if (frame->source.file && finding->source.file &&
            frame->source.line == finding->source.line &&
            !strcmp(frame->source.file, finding->source.file))
            return true;
    }
    return false;
}

const HostFrame *finding_caller(const Finding *finding)
{
    const HostFrames *stack = &finding->call.stack;
    if (!finding->format || !stack->count || finding_is_at_host_line(finding) ||
        source_is_users(finding->source))
        return NULL;
    return &stack->items[nearest_own_caller(stack, 0)];
}

static int compare_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) : !b - !a;
}

/* Objects are left out, since two machines may keep one program in different places. */
static int compare_frames(const HostFrame *a, const HostFrame *b)
{
    int difference = compare_texts(a->source.file, b->source.file);
    if (difference || !a->source.file)
        return difference ? difference : compare_texts(a->function, b->function);
    return (a->source.line > b->source.line) - (a->source.line < b->source.line);
}

static bool have_equal_stacks(const HostFrames *a, const HostFrames *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (compare_frames(&a->items[i], &b->items[i]))
            return false;
    return a->count == b->count;
}

int findings_compare_callers(const Finding *a, const Finding *b)
{
    if (have_equal_stacks(&a->call.stack, &b->call.stack)) /* judging paths is slow */
        return 0;
    const HostFrame *left = finding_caller(a), *right = finding_caller(b), none = {0};
    return compare_frames(left ? left : &none, right ? right : &none);
}
