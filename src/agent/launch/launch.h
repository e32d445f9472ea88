/* Launches in a stream. Those that are captured pass unchanged, and are met again in graph/. */
#pragma once

#include "agent/driver.h"

typedef enum {
    CALL_PLAIN,
    CALL_EXTENDED,
    CALL_COOPERATIVE
} Call;

typedef struct {
    Call call;
    CUlaunchConfig config;
    CUfunction function;
    void **pointers, **extra;
} Launch;

/* Does what the program's call asks for, with a twin where there can be one. */
CUresult launch_run(Launch launch);

/* After a deprecated call, which has run the original and given `result`. */
CUresult launch_ran_unchecked(CUresult result, CUfunction function, CUstream stream);
