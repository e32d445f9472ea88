#include "tools/race/report/dialects.h"

typedef struct {
    const char *from, *to;
} Phrase;

static const Phrase triton[] = {
    {"__syncthreads()", "tl.debug_barrier()"},
    {"__syncwarp()", "tl.debug_barrier()"},
    {"a flag or a lock and its fences",
     "a flag that tl.atomic_xchg(sem=\"release\") sets and tl.atomic_cas(sem=\"acquire\") reads"},
    {"__threadfence()", "an atomic operation with sem=\"acq_rel\""},
    {"griddepcontrol.wait", "tl.extra.cuda.gdc_wait()"},
    {0}};
static const Phrase numba[] = {{"__syncthreads()", "cuda.syncthreads()"},
                               {"__syncwarp()", "cuda.syncwarp()"},
                               {"__threadfence", "cuda.threadfence"},
                               {0}};
static const Phrase pytorch[] = {
    {"let the later wait for an event", "call wait_stream() on the later one's stream first"}, {0}};

static const char *reworded(Job *job, const char *text, const Phrase *phrases)
{
    for (const Phrase *phrase = phrases; text && phrase->from; phrase++)
        for (const char *at; (at = strstr(text, phrase->from));)
            text = job_format(job, "%.*s%s%s", (int)(at - text), text, phrase->to,
                              at + strlen(phrase->from));
    return text;
}

/* Whether a frame of the host's stack lies in a file whose path holds `part`. */
static bool was_called_through(const Finding *finding, const char *part)
{
    VEC_EACH (frame, &finding->call.stack) {
        if ((frame->object && strstr(frame->object, part)) ||
            (frame->source.file && strstr(frame->source.file, part)))
            return true;
    }
    return false;
}

void dialect_reword(Job *job, Finding *finding)
{
    const Phrase *in_kernel =
        was_called_through(finding, "/triton/") || was_called_through(finding, "__triton_launcher")
            ? triton
        : was_called_through(finding, "/numba") ? numba
                                                : NULL;
    bool is_pytorch = finding->call.op || was_called_through(finding, "/torch/") ||
                      was_called_through(finding, "libtorch");
    VEC_EACH (detail, &finding->details) {
        if (!detail->name || strcmp(detail->name, "advice") != 0)
            continue;
        if (in_kernel)
            detail->value = reworded(job, detail->value, in_kernel);
        if (is_pytorch)
            detail->value = reworded(job, detail->value, pytorch);
        detail->text = detail->value;
    }
}
