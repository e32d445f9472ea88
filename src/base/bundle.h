/* Kernels that travel inside a program: a cubin for sm_90, and PTX for a GPU or a driver that
   refuses it. The build's bundled_kernels() makes both, and BUNDLE is their path without suffix. */
#pragma once

#include <stdint.h>

#define BUNDLED_PTX(name, suffix)                                                                  \
    __asm__(".pushsection .rodata\n" #name "_ptx: .incbin \"" BUNDLE suffix                        \
            "\"\n.byte 0\n.popsection");                                                           \
    extern const uint8_t name##_ptx[] __attribute__((visibility("hidden")))

#define BUNDLED_KERNELS(name)                                                                      \
    __asm__(".pushsection .rodata\n.balign 16\n" #name "_cubin: .incbin \"" BUNDLE                 \
            ".cubin\"\n.popsection");                                                              \
    extern const uint8_t name##_cubin[] __attribute__((visibility("hidden")));                     \
    BUNDLED_PTX(name, ".ptx")
