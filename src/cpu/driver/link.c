/* The driver's linker, which takes pieces of PTX. */
#include "cpu/driver/ptx.h"

#include <stdlib.h>
#include <string.h>

struct CUlinkState_st {
    Object object;
    PtxOptions options;
    Bytes *pieces;
    size_t count;
    Bytes cubin;
};

CUresult cuLinkCreate(unsigned count, CUjit_option *names, void **values, CUlinkState *link)
{
    LOCKED;
    VALID(link);
    *link = object_new(OBJECT_LINK, sizeof **link);
    (*link)->options = ptx_options(count, names, values);
    return CUDA_SUCCESS;
}

static CUresult check_link(CUlinkState link)
{
    LOCKED;
    return object_is(link, OBJECT_LINK) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType type, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *names, void **values)
{
    (void)name;
    TRY(check_link(link));
    VALID(data && size && !link->cubin.data);
    if (type != CU_JIT_INPUT_PTX)
        return not_supported("cuLinkAddData with anything but PTX");
    PtxOptions own = ptx_options(count, names, values);
    if (own.max_registers)
        link->options.max_registers = own.max_registers;
    link->options.optimization = MIN(link->options.optimization, own.optimization);
    Bytes *pieces = realloc(link->pieces, (link->count + 1) * sizeof *pieces);
    REQUIRE(pieces, CUDA_ERROR_OUT_OF_MEMORY);
    link->pieces = pieces;
    char *text = strndup(data, size);
    REQUIRE(text, CUDA_ERROR_OUT_OF_MEMORY);
    pieces[link->count++] = (Bytes){(uint8_t *)text, strlen(text)};
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size)
{
    TRY(check_link(link));
    VALID(link->count);
    if (!link->cubin.data)
        TRY(ptx_link(link->pieces, link->count, &link->options, &link->cubin));
    if (size)
        *size = link->cubin.size;
    return ANSWER(cubin, (void *)link->cubin.data);
}

CUresult cuLinkDestroy(CUlinkState link)
{
    LOCKED;
    REQUIRE(object_is(link, OBJECT_LINK), CUDA_ERROR_INVALID_HANDLE);
    for (size_t i = 0; i < link->count; i++)
        free((void *)link->pieces[i].data);
    free(link->pieces);
    free((void *)link->cubin.data);
    object_delete(&link->object);
    return CUDA_SUCCESS;
}
