#include "agent/twin/arguments.h"

#include <stdlib.h>

static bool read_extra(void **extra, Bytes *packed)
{
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            packed->data = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            packed->size = *(const size_t *)extra[1];
        else
            return false;
    }
    return packed->data || !packed->size;
}

bool arguments_make(Arguments *arguments, const Twin *twin, const Variant *variant, void **pointers,
                    void **extra)
{
    size_t count = twin->parameters.count;
    Bytes packed = {0};
    if (pointers ? extra != NULL : extra ? !read_extra(extra, &packed) : count)
        return false;
    /* The driver accepts a packed buffer that is shorter than the parameters. */
    bool is_short = !pointers && packed.size < twin->parameter_size;
    arguments->pointers = arguments->inline_pointers;
    arguments->allocated = NULL;
    if (is_short || count >= INLINE_ARGUMENTS) {
        arguments->allocated = calloc(1, (count + 1) * sizeof(void *) + twin->parameter_size);
        arguments->pointers = arguments->allocated;
        if (!arguments->allocated)
            return false;
    }
    if (is_short) {
        void *padded = arguments->pointers + count + 1;
        packed.data = packed.size ? memcpy(padded, packed.data, packed.size) : padded;
    }
    for (size_t i = 0; i < count; i++)
        arguments->pointers[i] =
            pointers ? pointers[i] : (void *)(packed.data + twin->parameters.items[i].offset);
    arguments->parameter = variant->parameter;
    arguments->linkage = variant->linkage;
    arguments->pointers[count] =
        variant->has_linkage ? (void *)&arguments->linkage : (void *)&arguments->parameter;
    return true;
}

Bytes arguments_pack(uint8_t *packed, const KernelFacts *facts, void **pointers, void **extra)
{
    Bytes given = {0};
    memset(packed, 0, facts->parameter_size);
    if (!pointers && extra && read_extra(extra, &given) && given.size)
        memcpy(packed, given.data, MIN(given.size, facts->parameter_size));
    for (size_t i = 0; pointers && i < facts->parameter_count; i++)
        if (pointers[i])
            memcpy(packed + facts->parameters[i].offset, pointers[i], facts->parameters[i].size);
    return (Bytes){packed, facts->parameter_size};
}

void **arguments_unpack(void **pointers, const KernelFacts *facts, uint8_t *packed)
{
    for (size_t i = 0; i < facts->parameter_count; i++)
        pointers[i] = packed + facts->parameters[i].offset;
    return pointers;
}

void arguments_release(Arguments *arguments)
{
    free(arguments->allocated);
}
