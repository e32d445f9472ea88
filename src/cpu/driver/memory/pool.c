#include "cpu/driver/memory/pool.h"

#include "cpu/driver/device.h"

#include <stdlib.h>
#include <string.h>

struct CUmemPoolHandle_st {
    Object object;
    size_t limit; /* 0 for none */
    uint64_t used;
    uint64_t attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH + 1]; /* but for the present amounts */
    bool is_destroyed;
};

static CUmemoryPool default_pool, chosen_pool;

static CUmemoryPool pool_new(size_t limit)
{
    CUmemoryPool pool = object_new(OBJECT_POOL, sizeof *pool);
    pool->limit = limit;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] = 1;
    pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] = 1;
    return pool;
}

static CUmemoryPool the_default(void)
{
    return default_pool = default_pool ? default_pool : pool_new(0);
}

CUresult pool_resolve(CUmemoryPool *pool, size_t size)
{
    if (!*pool)
        *pool = chosen_pool ? chosen_pool : the_default();
    VALID(object_is(*pool, OBJECT_POOL));
    REQUIRE(!(*pool)->limit || size <= (*pool)->limit - (*pool)->used, CUDA_ERROR_OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

void pool_take(CUmemoryPool pool, size_t size)
{
    uint64_t *reserved = &pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH];
    uint64_t *used = &pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_HIGH];
    pool->used += size;
    *reserved = MAX(*reserved, pool->used);
    *used = MAX(*used, pool->used);
}

void pool_give(CUmemoryPool pool, size_t size)
{
    pool->used -= size;
    if (pool->is_destroyed && !pool->used)
        free(pool);
}

CUresult pool_check_properties(const CUmemPoolProps *properties)
{
    VALID(properties && properties->allocType != CU_MEM_ALLOCATION_TYPE_INVALID);
    if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED || properties->handleTypes)
        return not_supported("pools of memory that is managed or shared");
    return location_check(properties->location);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties)
{
    LOCKED;
    TRY(pool_check_properties(properties));
    return ANSWER(pool, pool_new(properties->maxSize));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    LOCKED;
    VALID(object_is(pool, OBJECT_POOL) && pool != default_pool);
    if (chosen_pool == pool)
        chosen_pool = NULL;
    object_retire(&pool->object);
    pool->is_destroyed = true;
    pool_give(pool, 0);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    return ANSWER(pool, the_default());
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device)
{
    LOCKED;
    TRY(device_check(device));
    return ANSWER(pool, chosen_pool ? chosen_pool : the_default());
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool)
{
    LOCKED;
    TRY(device_check(device));
    VALID(object_is(pool, OBJECT_POOL));
    chosen_pool = pool;
    return CUDA_SUCCESS;
}

static CUresult check_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value)
{
    VALID(object_is(pool, OBJECT_POOL) && value && attribute > 0 &&
          attribute < COUNT(pool->attributes));
    return CUDA_SUCCESS;
}

static size_t width_of(CUmemPool_attribute attribute)
{
    return attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(cuuint64_t);
}

static bool is_present_amount(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT ||
           attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    LOCKED;
    TRY(check_attribute(pool, attribute, value));
    memcpy(value, is_present_amount(attribute) ? &pool->used : &pool->attributes[attribute],
           width_of(attribute));
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value)
{
    LOCKED;
    TRY(check_attribute(pool, attribute, value));
    uint64_t wanted = 0;
    memcpy(&wanted, value, width_of(attribute));
    /* A high-water mark can only be reset. */
    VALID(!is_present_amount(attribute) &&
          (attribute <= CU_MEMPOOL_ATTR_RELEASE_THRESHOLD || !wanted));
    pool->attributes[attribute] = wanted;
    return CUDA_SUCCESS;
}

/* There is never anything to trim. */
CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    LOCKED;
    (void)kept;
    VALID(object_is(pool, OBJECT_POOL));
    return CUDA_SUCCESS;
}
