/* A GPU's energy counter, through NVML. */
#pragma once

#include <stdint.h>

/* The joules that the GPU at this domain, bus and device has used so far; negative if unknown. */
double gpu_joules(const uint32_t pci[3]);
