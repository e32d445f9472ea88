#include "agent/twin/facts.h"

#include "agent/handles.h"
#include "agent/session.h"

#include <pthread.h>
#include <stdlib.h>

static KernelFacts *create(KernelEntry *entry, CUfunction function)
{
    size_t count = 0, offset = 0, size = 0;
    while (function && !driver.cuFuncGetParamInfo(function, count, &offset, &size))
        count++;
    KernelFacts *facts = calloc(1, sizeof *facts + count * sizeof(Parameter));
    if (!facts)
        return NULL;
    facts->entry = entry;
    /* A name in parentheses stands for kernels that the driver does not name. */
    facts->passes_filters =
        *entry->name == '(' || filters_pass(&session_settings()->filters, entry->name);
    facts->parameter_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        driver.cuFuncGetParamInfo(function, i, &offset, &size);
        facts->parameters[i] = (Parameter){(uint32_t)offset, (uint32_t)size};
        facts->parameter_size = MAX(facts->parameter_size, (uint32_t)(offset + size));
    }
    return facts;
}

KernelFacts *facts_of(KernelEntry *entry, CUfunction function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HandleKey key = {HANDLE_FACTS, entry, NULL};
    pthread_mutex_lock(&lock);
    KernelFacts *facts = handle_find(key);
    if (!facts && entry && (facts = create(entry, function)))
        handle_set(key, facts, NULL, NULL);
    pthread_mutex_unlock(&lock);
    return facts;
}
