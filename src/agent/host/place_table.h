/* Remembers what is already in the log, by hash. It takes no lock, and its fixed size is what
   bounds the log in a long run. */
#pragma once

#include "base/hash.h"
#include "record/stack.h"

/* A key starts from one of these, so that different things never meet. */
typedef enum {
    KEY_TEXT = 1,
    KEY_NATIVE_FRAMES,
    KEY_PYTHON_FRAMES,
    KEY_STACK,
    KEY_MODULE,
    KEY_GRAPH_NODE,
    KEY_AUTOGRAD_NODE,
    KEY_OWN, /* the tool's */
} KeyKind;

/* The value of `key`, 0 until it is set. Null if there is no room for a new key. Two threads may
   both find 0 and both write the entry, which costs only its room. */
_Atomic uint64_t *place_slot(uint64_t key);

/* The value of `key` or 0, without taking room for it. */
uint64_t place_value(uint64_t key);

/* A zeroed entry, or null if the log is full. */
void *place_append(size_t size);

EntryId place_publish(Entry *entry, EntryKind kind);

/* The entry that holds `text`; none for null or an empty one. */
EntryId place_text(const char *text);
