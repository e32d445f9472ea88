#include "cpu/driver/work/stream_capture.h"

#include "cpu/driver/work/stream.h"

#include <stdlib.h>

struct Capture {
    CUgraph graph;
    CUstream origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
};

uint64_t capture_id(const Capture *capture)
{
    return capture->graph->object.id;
}

CUresult capture_invalidate(Capture *capture, CUresult cause)
{
    capture->invalidated = true;
    return cause;
}

static Capture *capture_behind_legacy(CUstream stream)
{
    if (stream == stream->context->legacy)
        for (CUstream other = stream->context->streams; other; other = other->next)
            if (other->capture && streams_are_ordered(stream, other))
                return other->capture;
    return NULL;
}

CUresult capture_check(CUstream stream)
{
    Capture *implicit = capture_behind_legacy(stream);
    if (implicit)
        return capture_invalidate(implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    REQUIRE(!stream->capture || !stream->capture->invalidated,
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    return CUDA_SUCCESS;
}

CUresult capture_forbid(CUstream stream)
{
    return stream->capture
               ? capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
               : CUDA_SUCCESS;
}

CUresult captures_forbid(CUcontext context)
{
    for (CUstream stream = context->streams; stream; stream = stream->next)
        TRY(capture_forbid(stream));
    return CUDA_SUCCESS;
}

CUresult capture_add(CUstream stream, Operation operation)
{
    CUgraphNode node = graph_add(stream->capture->graph, operation, &stream->frontier);
    nodes_clear(&stream->frontier);
    nodes_add(&stream->frontier, node);
    return CUDA_SUCCESS;
}

CUresult capture_join(CUstream stream, uint64_t id, const Nodes *frontier)
{
    CUstream member = stream->context->streams;
    while (member && !(member->capture && capture_id(member->capture) == id))
        member = member->next;
    VALID(member);
    if (stream == stream->context->legacy)
        return capture_invalidate(member->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (stream->capture && stream->capture != member->capture)
        return capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    stream->capture = member->capture;
    nodes_merge(&stream->frontier, frontier);
    return CUDA_SUCCESS;
}

static void detach(CUstream stream)
{
    stream->capture = NULL;
    nodes_clear(&stream->frontier);
}

static CUgraph finish(CUstream origin)
{
    Capture *capture = origin->capture;
    CUgraph graph = capture->graph;
    for (CUstream stream = origin->context->streams; stream; stream = stream->next)
        if (stream->capture == capture)
            detach(stream);
    free(capture);
    graph->is_borrowed = false;
    return graph;
}

void capture_leave(CUstream stream)
{
    if (stream->capture && stream->capture->origin == stream)
        graph_delete(finish(stream));
    detach(stream);
}

/* Whether every node comes before the origin's frontier. */
static bool is_joined(const Capture *capture)
{
    const Nodes *nodes = &capture->graph->nodes;
    bool *followed = record_new(nodes->count), joined = true;
    VEC_EACH (node, &capture->origin->frontier)
        followed[(*node)->index] = true;
    VEC_EACH (node, nodes) {
        VEC_EACH (earlier, &(*node)->after)
            followed[(*earlier)->index] = true;
    }
    for (size_t i = 0; i < nodes->count; i++)
        joined &= followed[i];
    free(followed);
    return joined;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    VALID(mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    REQUIRE(stream != stream->context->legacy, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    REQUIRE(!stream->capture, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = record_new(sizeof(Capture));
    *stream->capture = (Capture){graph_new(), stream, mode, pthread_self()};
    stream->capture->graph->is_borrowed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *handle)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    const Capture *capture = stream->capture;
    REQUIRE(capture, CUDA_ERROR_ILLEGAL_STATE);
    REQUIRE(capture->origin == stream, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
                pthread_equal(capture->thread, pthread_self()),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                      : is_joined(capture) ? CUDA_SUCCESS
                                           : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    CUgraph graph = finish(stream);
    if (handle)
        *handle = result ? NULL : graph;
    if (result || !handle)
        graph_delete(graph);
    return result;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **frontier,
                                const CUgraphEdgeData **edges, size_t *count)
{
    LOCKED;
    TRY(stream_resolve(&stream));
    REQUIRE(!capture_behind_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    const Capture *capture = stream->capture;
    if (capture && edges)
        return not_supported("cuStreamGetCaptureInfo with edge data");
    if (id)
        *id = capture ? capture_id(capture) : 0;
    if (graph)
        *graph = capture ? capture->graph : NULL;
    if (frontier)
        *frontier = stream->frontier.items;
    if (count)
        *count = stream->frontier.count;
    return ANSWER(status, !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
                          : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return cuStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}

/* The mode is only remembered: calls that a GPU would refuse as unsafe are allowed here. */
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    static _Thread_local CUstreamCaptureMode present = CU_STREAM_CAPTURE_MODE_GLOBAL;
    VALID(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstreamCaptureMode before = present;
    present = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}
