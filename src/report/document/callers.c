#include "report/document/callers.h"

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

HostFrames finding_stack(Job *job, const json_t *finding)
{
    HostFrames stack = {0};
    FIELD_EACH (frame, finding, "host_stack")
        *VEC_ADD(job, &stack) = (HostFrame){field_text(frame, "function"),
                                            field_text(frame, "object"), source_of(frame)};
    return stack;
}

bool finding_is_at_host_line(const json_t *finding)
{
    FIELD_EACH (frame, finding, "host_stack") {
        if (same_line(source_of(frame), source_of(finding)))
            return true;
    }
    return false;
}

const json_t *finding_caller(Job *job, const json_t *finding)
{
    if (!field_text(finding, "format") || !field_length(finding, "host_stack") ||
        finding_is_at_host_line(finding) || source_is_users(source_of(finding)))
        return NULL;
    HostFrames stack = finding_stack(job, finding);
    return field_item(finding, "host_stack", nearest_own_caller(&stack, 0));
}
