#include "report/render/inlined.h"

#include "report/document/source.h"
#include "report/render/labels.h"

enum {
    MOST_PHRASES = 64
};

static const char *function_of(Job *job, const json_t *frame)
{
    return short_name(job, field_text_or(frame, "function", "a function"));
}

static const char *call_phrase(Job *job, const json_t *callee, const json_t *caller, size_t passed)
{
    SourceLine source = source_of(caller);
    return job_format(
        job, "%s %s%s%s", field_is_true(callee, "inlined") ? "inlined into" : "called from",
        function_of(job, caller),
        source.file ? job_format(job, " at %.1000s:%u", source.file, source.line) : "",
        passed ? job_format(job, ", through %zu function%s of a library", passed,
                            passed > 1 ? "s" : "")
               : "");
}

/* GCC puts the body of a kernel into a function whose name goes on with a dollar sign. */
static bool is_helper(Job *job, const json_t *finding, const json_t *frame)
{
    const char *kernel = kernel_label(job, finding), *name = function_of(job, frame);
    size_t length = strlen(kernel);
    return field_text(frame, "function") &&
           (strncmp(name, kernel, length) != 0 || !strchr("$", name[length]));
}

const char *inlined_helper(Job *job, const json_t *finding)
{
    FIELD_EACH (frame, finding, "device_stack") {
        if (same_line(source_of(frame), source_of(finding)))
            return is_helper(job, finding, frame) ? function_of(job, frame) : NULL;
    }
    return NULL;
}

Phrases inlined_phrases(Job *job, const json_t *finding, const json_t *place, bool whole)
{
    Phrases phrases = {0};
    const json_t *stack = json_object_get(place, "device_stack");
    size_t count = json_array_size(stack), first = 0;
    while (!whole && first < count &&
           !same_line(source_of(json_array_get(stack, first)), source_of(place)))
        first++;
    if (first == count)
        return phrases;
    const json_t *callee = json_array_get(stack, first);
    const char *own = function_of(job, callee);
    bool folds = !whole && source_is_users(source_of(callee));
    for (size_t i = first + 1, last = first; i < count && phrases.count < MOST_PHRASES; i++) {
        const json_t *caller = json_array_get(stack, i);
        bool is_kernel = i + 1 == count && field_text(caller, "function");
        if (folds && !is_kernel && !source_is_users(source_of(caller)))
            continue;
        const char *phrase = call_phrase(job, callee, caller, i - last - 1);
        *VEC_ADD(job, &phrases) =
            last == first ? job_format(job, "in %s, %s", own, phrase) : phrase;
        callee = caller;
        last = i;
    }
    /* A function that was not inlined may have several callers, and then none is known. */
    if (!phrases.count && is_helper(job, finding, callee))
        *VEC_ADD(job, &phrases) = job_format(job, "in %s", own);
    return phrases;
}
