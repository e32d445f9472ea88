/* The stand-in for NVIDIA's runtime library, which refuses any driver but NVIDIA's. It is built on
   the public driver API alone. The two APIs share their handles, and the numbers of their errors,
   flags and attributes. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

/* Keeps a failure as the thread's last error, and gives `error` back. */
cudaError_t remember(cudaError_t error);

/* Says on stderr that the CPU device lacks `call`, and gives cudaErrorNotSupported. */
cudaError_t unsupported(const char *call);

/* Starts the driver, and gives the thread the primary context unless it has another. */
cudaError_t enter_context(void);

/* Calls the driver. The reference is weak, so a function that it lacks is an error, not a crash. */
#define DRIVER(name, ...)                                                                          \
    ({                                                                                             \
        extern __typeof__(name)(name) __attribute__((weak));                                       \
        (name) ? remember((cudaError_t)(name)(__VA_ARGS__)) : unsupported(__func__);               \
    })

#define TRY(call)                                                                                  \
    do {                                                                                           \
        cudaError_t failure = (call);                                                              \
        if (failure)                                                                               \
            return failure;                                                                        \
    } while (0)

#define REQUIRE(condition, error) TRY((condition) ? cudaSuccess : (remember(error), (error)))

#define IN_CONTEXT(name, ...) (enter_context() ?: DRIVER(name, __VA_ARGS__))

static inline CUdeviceptr device_address(const void *pointer)
{
    return (uintptr_t)pointer;
}
