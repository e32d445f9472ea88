/* The transformations of the directive versions. Each is a macro: DATA_REGION, INTERCHANGE,
   COLLAPSE, INLINE, UNROLL and SHAPE. The naive port has none, and TUNED sets them all. */
#pragma once

#ifdef TUNED
#define DATA_REGION
#define INTERCHANGE
#define COLLAPSE
#define INLINE
#define UNROLL
#define SHAPE
#endif

#ifdef INLINE
#define CALLED static inline __attribute__((always_inline))
#else
#define CALLED static __attribute__((noinline))
#endif

#ifdef UNROLL
#define SHORT_LOOP _Pragma("GCC unroll 8")
#else
#define SHORT_LOOP _Pragma("GCC unroll 1")
#endif

#ifdef SHAPE
#define LANES 128
#else
#define LANES 32 /* GCC's default */
#endif
