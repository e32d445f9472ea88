#include "agent/host/place_table.h"

#include "agent/session.h"

#include <string.h>

enum {
    SLOTS = 1 << 19,
    LONGEST_SEARCH = 32
};

static struct {
    _Atomic uint64_t key, value;
} slots[SLOTS];

static _Atomic uint64_t *search(uint64_t key, bool claims)
{
    key |= 1ULL << 63; /* 0 marks a free slot */
    for (uint64_t i = key; i != key + LONGEST_SEARCH; i++) {
        uint64_t found = atomic_load(&slots[i % SLOTS].key);
        if (!found && !claims)
            return NULL;
        if (!found && atomic_compare_exchange_strong(&slots[i % SLOTS].key, &found, key))
            found = key;
        if (found == key)
            return &slots[i % SLOTS].value;
    }
    return NULL;
}

_Atomic uint64_t *place_slot(uint64_t key)
{
    _Atomic uint64_t *slot = search(key, true);
    if (!slot && session_has_begun())
        session_process()->outcome.flags |= OUTCOME_PLACES_DROPPED;
    return slot;
}

uint64_t place_value(uint64_t key)
{
    const _Atomic uint64_t *value = search(key, false);
    return value ? *value : 0;
}

void *place_append(size_t size)
{
    return log_append(session_log(), size);
}

EntryId place_publish(Entry *entry, EntryKind kind)
{
    log_publish(entry, kind);
    return session_id(entry);
}

EntryId place_text(const char *text)
{
    if (!text || !*text)
        return 0;
    size_t length = strlen(text);
    _Atomic uint64_t *slot = place_slot(hash_bytes(text, length, KEY_TEXT));
    TextEntry *entry = slot && !*slot ? place_append(sizeof *entry + length + 1) : NULL;
    if (entry) {
        memcpy(entry->text, text, length + 1);
        *slot = place_publish(&entry->entry, ENTRY_TEXT);
    }
    return slot ? (EntryId)*slot : 0;
}
