/* Earlier versions of entry points, without which GCC's runtime refuses a driver. */
#include "cpu/driver/state.h"

/* The header renames each of these to its latest version. */
#define OLDER(symbol, call, ...)                                                                   \
    CUresult older_##symbol(__VA_ARGS__) __asm__(#symbol);                                         \
    CUresult older_##symbol(__VA_ARGS__)                                                           \
    {                                                                                              \
        return call;                                                                               \
    }

OLDER(cuCtxCreate_v2, cuCtxCreate(context, NULL, flags, device), CUcontext *context, unsigned flags,
      CUdevice device)
OLDER(cuEventElapsedTime, cuEventElapsedTime(milliseconds, start, end), float *milliseconds,
      CUevent start, CUevent end)
OLDER(cuLinkCreate, cuLinkCreate(count, names, values, link), unsigned count, CUjit_option *names,
      void **values, CUlinkState *link)
OLDER(cuLinkAddData, cuLinkAddData(link, type, data, size, name, count, names, values),
      CUlinkState link, CUjitInputType type, void *data, size_t size, const char *name,
      unsigned count, CUjit_option *names, void **values)
