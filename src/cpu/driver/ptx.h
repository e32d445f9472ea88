/* PTX, compiled by ptxas and linked by nvlink. Needs no lock. */
#pragma once

#include "cpu/driver/state.h"

typedef struct {
    unsigned max_registers; /* 0 for no limit */
    unsigned optimization;
    char *error_log;
    size_t error_log_size;
} PtxOptions;

PtxOptions ptx_options(unsigned count, const CUjit_option *names, void *const *values);

/* The caller frees cubin->data. A failure has been described on stderr. */
CUresult ptx_compile(Bytes ptx, const PtxOptions *options, Bytes *cubin);

/* The same for pieces that refer to one another. Their sizes leave out the final 0. */
CUresult ptx_link(const Bytes *pieces, size_t count, const PtxOptions *options, Bytes *cubin);

/* The whole file with a 0 after it, which the caller frees. Its data is null on failure. */
Bytes read_whole_file(const char *path);
