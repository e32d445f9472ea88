/* The mock driver's contexts. It takes no lock, which would order the agent's threads. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

/* One life of a context. Its handle is used again after that, as a driver's are. */
typedef struct {
    CUcontext context; /* null for what outlasts every context */
    unsigned number;
} Life;

Life life_of_current(void);
bool life_is_over(Life life);
