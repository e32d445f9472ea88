/* Calls that the CPU device lacks. They exist so that a program starts, and learns which it was. */
#include "cpu/driver/state.h"

/* Through an argument, so that the header renames the symbol to its current version. */
#define QUOTED(name) #name
#define MISSING(name)                                                                              \
    CUresult missing_##name(void) __asm__(QUOTED(name));                                           \
    CUresult missing_##name(void)                                                                  \
    {                                                                                              \
        return not_supported(#name);                                                               \
    }

/* clang-format off */
MISSING(cuArray3DCreate) MISSING(cuArrayCreate) MISSING(cuArrayDestroy)
MISSING(cuMipmappedArrayCreate) MISSING(cuMemcpyAtoD) MISSING(cuMemcpyAtoH) MISSING(cuMemcpyDtoA)
MISSING(cuMemcpyHtoA) MISSING(cuTexObjectCreate) MISSING(cuTexObjectDestroy)
MISSING(cuSurfObjectCreate) MISSING(cuSurfObjectDestroy)
MISSING(cuTensorMapEncodeIm2col) MISSING(cuCtxEnablePeerAccess) MISSING(cuCtxDisablePeerAccess)
MISSING(cuDeviceGetP2PAttribute) MISSING(cuGreenCtxCreate) MISSING(cuIpcGetMemHandle)
MISSING(cuIpcOpenMemHandle) MISSING(cuIpcCloseMemHandle) MISSING(cuIpcGetEventHandle)
MISSING(cuIpcOpenEventHandle) MISSING(cuImportExternalMemory) MISSING(cuImportExternalSemaphore)
MISSING(cuLibraryGetManaged) MISSING(cuLibraryGetUnifiedFunction) MISSING(cuLinkAddFile)
MISSING(cuMemExportToShareableHandle) MISSING(cuMemImportFromShareableHandle)
MISSING(cuMemPoolExportToShareableHandle) MISSING(cuMemPoolImportFromShareableHandle)
MISSING(cuMemPoolSetAccess) MISSING(cuMemPoolGetAccess) MISSING(cuMemRangeGetAttribute)
MISSING(cuMemcpyBatchAsync) MISSING(cuMemcpy3DPeer) MISSING(cuPointerSetAttribute)
MISSING(cuStreamWaitValue32) MISSING(cuStreamWaitValue64) MISSING(cuStreamBatchMemOp)
MISSING(cuStreamBeginCaptureToGraph) MISSING(cuStreamUpdateCaptureDependencies)
MISSING(cuStreamSetAttribute) MISSING(cuStreamGetAttribute) MISSING(cuGraphAddNode)
MISSING(cuGraphNodeSetParams) MISSING(cuGraphExecNodeSetParams) MISSING(cuGraphAddEventRecordNode)
MISSING(cuGraphAddEventWaitNode)
MISSING(cuGraphConditionalHandleCreate) MISSING(cuGraphRemoveDependencies)
MISSING(cuGraphDestroyNode) MISSING(cuGraphDebugDotPrint)
MISSING(cuCtxFromGreenCtx) MISSING(cuGreenCtxDestroy)
MISSING(cuUserObjectCreate)
MISSING(cuOccupancyAvailableDynamicSMemPerBlock)
    /* clang-format on */
