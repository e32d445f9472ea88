/* Turns the work of streams into a graph. */
#pragma once

#include "cpu/driver/work/graph.h"

typedef struct Capture Capture;

uint64_t capture_id(const Capture *capture);

/* Gives `cause`. */
CUresult capture_invalidate(Capture *capture, CUresult cause);

/* Why a capture keeps the stream from taking work, if one does. */
CUresult capture_check(CUstream stream);

/* For calls that cannot be captured: an error, which also breaks the capture, if there is one. */
CUresult capture_forbid(CUstream stream);
CUresult captures_forbid(CUcontext context);

/* Takes over the operation. */
CUresult capture_add(CUstream stream, Operation operation);

/* Makes the stream's next work follow `frontier`, within the capture `id`. */
CUresult capture_join(CUstream stream, uint64_t id, const Nodes *frontier);

/* For a stream that is being destroyed. */
void capture_leave(CUstream stream);
