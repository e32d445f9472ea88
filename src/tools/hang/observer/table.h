/* Gives each key a number, in the order in which they are first seen. Zero-initialise to start. */
#pragma once

#include "cpu/sched/scheduler.h"

typedef struct {
    struct TableSlot {
        uint64_t key;
        uint32_t number; /* plus 1; 0 for a free slot */
    } * slots;
    uint32_t count, capacity;
} Table;

static inline struct TableSlot *table_slot(const Table *table, uint64_t key)
{
    for (uint64_t at = hash_add(0, key);; at++) {
        struct TableSlot *slot = &table->slots[at & (table->capacity - 1)];
        if (!slot->number || slot->key == key)
            return slot;
    }
}

/* A new key gets the number of the keys before it. */
static inline uint32_t table_number(Job *job, Table *table, uint64_t key)
{
    if (2 * table->count >= table->capacity) {
        Table old = *table;
        table->capacity = MAX(4 * old.capacity, 64);
        table->slots = NEW(job, struct TableSlot, table->capacity);
        for (uint32_t i = 0; i < old.capacity; i++)
            if (old.slots[i].number)
                *table_slot(table, old.slots[i].key) = old.slots[i];
    }
    struct TableSlot *slot = table_slot(table, key);
    if (!slot->number)
        *slot = (struct TableSlot){key, ++table->count};
    return slot->number - 1;
}
