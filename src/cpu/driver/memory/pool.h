/* Pools of stream-ordered memory. They keep nothing that was freed, so that a stale pointer faults,
   and only count what is in use. */
#pragma once

#include "cpu/driver/state.h"

/* Replaces a null *pool with the device's current one, and checks that it has room. */
CUresult pool_resolve(CUmemoryPool *pool, size_t size);

/* A pool that was destroyed lasts until it has all its memory back. */
void pool_take(CUmemoryPool pool, size_t size);
void pool_give(CUmemoryPool pool, size_t size);

/* Accepts the properties of plain memory on the device. Needs no lock. */
CUresult pool_check_properties(const CUmemPoolProps *properties);
