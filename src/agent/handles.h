/* What the agent knows about the driver's handles. Safe from any thread. */
#pragma once

#include <stdbool.h>

typedef enum {
    HANDLE_IMAGE,            /* a module or library, to its Image */
    HANDLE_CONTEXT,          /* to its Context */
    HANDLE_KERNEL,           /* a function or kernel within a context, to its Twin */
    HANDLE_TWIN,             /* a kernel's entry in the log within a context, to its Twin */
    HANDLE_GRAPH,            /* an executable graph, to its CheckedGraph */
    HANDLE_BODIES,           /* a conditional node, to its graphs */
    HANDLE_FACTS,            /* a kernel's entry in the log, to its KernelFacts */
    HANDLE_CACHE_PREFERENCE, /* the same, to its CUfunc_cache plus 1 */
    HANDLE_OWN,              /* the tool's */
} HandleKind;

typedef struct {
    HandleKind kind;
    const void *handle;
    const void *scope; /* the context within which the handle is meant, or null */
} HandleKey;

void *handle_find(HandleKey key);

/* Replaces what `key` had. The entry also goes when either owner is forgotten. False if there is no
   memory for it. */
bool handle_set(HandleKey key, void *value, const void *owner, const void *second_owner);

/* Removes the entry and gives its value. */
void *handle_take(HandleKey key);

void handles_forget_owner(const void *owner);
