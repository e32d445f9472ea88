/* The entry points for programs built with a per-thread default stream. */
#include "cpu/driver/work/stream.h"

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TYPED1(T) T a1
#define TYPED2(T, ...) T a2, TYPED1(__VA_ARGS__)
#define TYPED3(T, ...) T a3, TYPED2(__VA_ARGS__)
#define TYPED4(T, ...) T a4, TYPED3(__VA_ARGS__)
#define TYPED5(T, ...) T a5, TYPED4(__VA_ARGS__)
#define TYPED6(T, ...) T a6, TYPED5(__VA_ARGS__)
#define TYPED7(T, ...) T a7, TYPED6(__VA_ARGS__)
#define TYPED8(T, ...) T a8, TYPED7(__VA_ARGS__)
#define TYPED9(T, ...) T a9, TYPED8(__VA_ARGS__)
#define TYPED10(T, ...) T a10, TYPED9(__VA_ARGS__)
#define TYPED11(T, ...) T a11, TYPED10(__VA_ARGS__)
#define PASSED1 a1
#define PASSED2 a2, PASSED1
#define PASSED3 a3, PASSED2
#define PASSED4 a4, PASSED3
#define PASSED5 a5, PASSED4
#define PASSED6 a6, PASSED5
#define PASSED7 a7, PASSED6
#define PASSED8 a8, PASSED7
#define PASSED9 a9, PASSED8
#define PASSED10 a10, PASSED9
#define PASSED11 a11, PASSED10
/* NOLINTEND(bugprone-macro-parentheses) */

/* In a second step, so that the header adds the version to the name first. */
#define JOINED(name, suffix) name##suffix
#define PER_THREAD(name, suffix, count, ...)                                                       \
    CUresult JOINED(name, suffix)(TYPED##count(__VA_ARGS__))                                       \
    {                                                                                              \
        null_stream_is_per_thread = true;                                                          \
        CUresult result = name(PASSED##count);                                                     \
        null_stream_is_per_thread = false;                                                         \
        return result;                                                                             \
    }

PER_THREAD(cuMemcpy, _ptds, 3, CUdeviceptr, CUdeviceptr, size_t)
PER_THREAD(cuMemcpyHtoD, _ptds, 3, CUdeviceptr, const void *, size_t)
PER_THREAD(cuMemcpyDtoH, _ptds, 3, void *, CUdeviceptr, size_t)
PER_THREAD(cuMemcpyDtoD, _ptds, 3, CUdeviceptr, CUdeviceptr, size_t)
PER_THREAD(cuMemcpy2D, _ptds, 1, const CUDA_MEMCPY2D *)
PER_THREAD(cuMemcpy2DUnaligned, _ptds, 1, const CUDA_MEMCPY2D *)
PER_THREAD(cuMemcpy3D, _ptds, 1, const CUDA_MEMCPY3D *)
PER_THREAD(cuMemcpyAsync, _ptsz, 4, CUdeviceptr, CUdeviceptr, size_t, CUstream)
PER_THREAD(cuMemcpyHtoDAsync, _ptsz, 4, CUdeviceptr, const void *, size_t, CUstream)
PER_THREAD(cuMemcpyDtoHAsync, _ptsz, 4, void *, CUdeviceptr, size_t, CUstream)
PER_THREAD(cuMemcpyDtoDAsync, _ptsz, 4, CUdeviceptr, CUdeviceptr, size_t, CUstream)
PER_THREAD(cuMemcpy2DAsync, _ptsz, 2, const CUDA_MEMCPY2D *, CUstream)
PER_THREAD(cuMemcpy3DAsync, _ptsz, 2, const CUDA_MEMCPY3D *, CUstream)
PER_THREAD(cuMemsetD8, _ptds, 3, CUdeviceptr, unsigned char, size_t)
PER_THREAD(cuMemsetD16, _ptds, 3, CUdeviceptr, unsigned short, size_t)
PER_THREAD(cuMemsetD32, _ptds, 3, CUdeviceptr, unsigned, size_t)
PER_THREAD(cuMemsetD2D8, _ptds, 5, CUdeviceptr, size_t, unsigned char, size_t, size_t)
PER_THREAD(cuMemsetD2D16, _ptds, 5, CUdeviceptr, size_t, unsigned short, size_t, size_t)
PER_THREAD(cuMemsetD2D32, _ptds, 5, CUdeviceptr, size_t, unsigned, size_t, size_t)
PER_THREAD(cuMemsetD8Async, _ptsz, 4, CUdeviceptr, unsigned char, size_t, CUstream)
PER_THREAD(cuMemsetD16Async, _ptsz, 4, CUdeviceptr, unsigned short, size_t, CUstream)
PER_THREAD(cuMemsetD32Async, _ptsz, 4, CUdeviceptr, unsigned, size_t, CUstream)
PER_THREAD(cuMemsetD2D8Async, _ptsz, 6, CUdeviceptr, size_t, unsigned char, size_t, size_t,
           CUstream)
PER_THREAD(cuMemsetD2D16Async, _ptsz, 6, CUdeviceptr, size_t, unsigned short, size_t, size_t,
           CUstream)
PER_THREAD(cuMemsetD2D32Async, _ptsz, 6, CUdeviceptr, size_t, unsigned, size_t, size_t, CUstream)
PER_THREAD(cuMemFreeAsync, _ptsz, 2, CUdeviceptr, CUstream)
PER_THREAD(cuMemAllocAsync, _ptsz, 3, CUdeviceptr *, size_t, CUstream)
PER_THREAD(cuMemAllocFromPoolAsync, _ptsz, 4, CUdeviceptr *, size_t, CUmemoryPool, CUstream)
PER_THREAD(cuMemPrefetchAsync, _ptsz, 5, CUdeviceptr, size_t, CUmemLocation, unsigned, CUstream)
PER_THREAD(cuStreamGetPriority, _ptsz, 2, CUstream, int *)
PER_THREAD(cuStreamGetDevice, _ptsz, 2, CUstream, CUdevice *)
PER_THREAD(cuStreamGetFlags, _ptsz, 2, CUstream, unsigned *)
PER_THREAD(cuStreamGetId, _ptsz, 2, CUstream, unsigned long long *)
PER_THREAD(cuStreamGetCtx, _ptsz, 2, CUstream, CUcontext *)
PER_THREAD(cuStreamGetCtx_v2, _ptsz, 3, CUstream, CUcontext *, CUgreenCtx *)
PER_THREAD(cuStreamWaitEvent, _ptsz, 3, CUstream, CUevent, unsigned)
PER_THREAD(cuStreamAddCallback, _ptsz, 4, CUstream, CUstreamCallback, void *, unsigned)
PER_THREAD(cuStreamBeginCapture, _ptsz, 2, CUstream, CUstreamCaptureMode)
PER_THREAD(cuStreamEndCapture, _ptsz, 2, CUstream, CUgraph *)
PER_THREAD(cuStreamIsCapturing, _ptsz, 2, CUstream, CUstreamCaptureStatus *)
PER_THREAD(cuStreamGetCaptureInfo, _ptsz, 7, CUstream, CUstreamCaptureStatus *, cuuint64_t *,
           CUgraph *, const CUgraphNode **, const CUgraphEdgeData **, size_t *)
PER_THREAD(cuStreamAttachMemAsync, _ptsz, 4, CUstream, CUdeviceptr, size_t, unsigned)
PER_THREAD(cuStreamQuery, _ptsz, 1, CUstream)
PER_THREAD(cuStreamSynchronize, _ptsz, 1, CUstream)
PER_THREAD(cuEventRecord, _ptsz, 2, CUevent, CUstream)
PER_THREAD(cuEventRecordWithFlags, _ptsz, 3, CUevent, CUstream, unsigned)
PER_THREAD(cuStreamWriteValue32, _ptsz, 4, CUstream, CUdeviceptr, cuuint32_t, unsigned)
PER_THREAD(cuStreamWriteValue64, _ptsz, 4, CUstream, CUdeviceptr, cuuint64_t, unsigned)
PER_THREAD(cuLaunchKernel, _ptsz, 11, CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned,
           unsigned, unsigned, CUstream, void **, void **)
PER_THREAD(cuLaunchKernelEx, _ptsz, 4, const CUlaunchConfig *, CUfunction, void **, void **)
PER_THREAD(cuLaunchCooperativeKernel, _ptsz, 10, CUfunction, unsigned, unsigned, unsigned, unsigned,
           unsigned, unsigned, unsigned, CUstream, void **)
PER_THREAD(cuLaunchHostFunc, _ptsz, 3, CUstream, CUhostFn, void *)
PER_THREAD(cuGraphInstantiateWithParams, _ptsz, 3, CUgraphExec *, CUgraph,
           CUDA_GRAPH_INSTANTIATE_PARAMS *)
PER_THREAD(cuGraphUpload, _ptsz, 2, CUgraphExec, CUstream)
PER_THREAD(cuGraphLaunch, _ptsz, 2, CUgraphExec, CUstream)
PER_THREAD(cuGetProcAddress, _ptsz, 5, const char *, void **, int, cuuint64_t,
           CUdriverProcAddressQueryResult *)
