/* A weak definition of every call in the toolkit's header, so that one that no other file defines
   fails with a message. The arguments are never read. */
#include "cudart/runtime.h"

#define REFUSE(name, suffix)                                                                       \
    __attribute__((weak)) cudaError_t refuse_##name##suffix(void) __asm__(#name #suffix);          \
    cudaError_t refuse_##name##suffix(void)                                                        \
    {                                                                                              \
        return unsupported(#name);                                                                 \
    }

#define X(name) REFUSE(name, )
#include <calls.inc>
#undef X

#define X(name) REFUSE(name, _ptsz)
#include <ptsz_calls.inc>
#undef X

#define X(name) REFUSE(name, _ptds)
#include <ptds_calls.inc>
#undef X
