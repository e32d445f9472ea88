#include "cubin/gcc.h"

#include "cubin/cubin.h"

bool gcc_is_region(const char *name)
{
    return name && strstr(name, "$_omp_");
}

bool gcc_is_runtime(const char *name)
{
    if (!name || gcc_is_region(name))
        return false;
    /* C++ and Fortran's modules also put an underscore before the user's names. */
    bool is_reserved = *name == '_' && name[1] != 'Z' && !strstr(name, "_MOD_");
    return is_reserved || starts_with(name, "gomp_") || starts_with(name, "GOMP_");
}

bool gcc_starts_teams(const char *name)
{
    return name && !strcmp(name, "gomp_nvptx_main");
}
