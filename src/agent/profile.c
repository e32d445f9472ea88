#include "agent/profile.h"

#include "agent/handles.h"
#include "agent/session.h"

#include <pthread.h>
#include <stdlib.h>

static Profile *create(KernelEntry *entry, CUfunction function)
{
    size_t count = 0, offset = 0, size = 0;
    while (function && !driver.cuFuncGetParamInfo(function, count, &offset, &size))
        count++;
    Profile *profile = calloc(1, sizeof *profile + count * sizeof(Parameter));
    if (!profile)
        return NULL;
    profile->entry = entry;
    /* A name in parentheses stands for kernels that the driver does not name. */
    profile->passes_filters =
        *entry->name == '(' || filters_pass(&session_settings()->filters, entry->name);
    profile->parameter_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        driver.cuFuncGetParamInfo(function, i, &offset, &size);
        profile->parameters[i] = (Parameter){(uint32_t)offset, (uint32_t)size};
        profile->parameter_size = MAX(profile->parameter_size, (uint32_t)(offset + size));
    }
    return profile;
}

Profile *profile_of(KernelEntry *entry, CUfunction function)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    HandleKey key = {HANDLE_PROFILE, entry, NULL};
    pthread_mutex_lock(&lock);
    Profile *profile = handle_find(key);
    if (!profile && entry && (profile = create(entry, function)))
        handle_set(key, profile, NULL, NULL);
    pthread_mutex_unlock(&lock);
    return profile;
}
