#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime's, which has no C header */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

char *demangle_symbol(const char *symbol)
{
    return strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, &(int){0});
}

const char *demangle(Job *job, const char *name)
{
    char *plain = demangle_symbol(name);
    const char *kept = job_format(job, "%s", plain ? plain : name);
    free(plain);
    return kept;
}
