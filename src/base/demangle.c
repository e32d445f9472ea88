#include "base/demangle.h"

#include <stdlib.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ runtime's, which has no C header */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* The prefix is __nv_static_N_, then N characters, then an underscore. */
const char *static_symbol(const char *symbol)
{
    static const char start[] = "__nv_static_";
    if (strncmp(symbol, start, strlen(start)) != 0)
        return NULL;
    char *rest;
    size_t length = strtoul(symbol + strlen(start), &rest, 10);
    if (!length || *rest++ != '_' || length >= strlen(rest) || rest[length] != '_')
        return NULL;
    return rest[length + 1] ? rest + length + 1 : NULL;
}

char *demangle_symbol(const char *symbol)
{
    const char *inner = static_symbol(symbol), *name = inner ? inner : symbol;
    char *plain = strncmp(name, "_Z", 2) ? NULL : __cxa_demangle(name, NULL, NULL, &(int){0});
    return !plain && inner ? strdup(inner) : plain;
}

const char *demangle(Job *job, const char *name)
{
    char *plain = demangle_symbol(name);
    const char *kept = job_format(job, "%s", plain ? plain : name);
    free(plain);
    return kept;
}
