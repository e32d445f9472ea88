/* A program that opens the driver by its path, or by another of its names, gets the agent. */
#include "loader/search.h"
#include "record/folder.h"

#include <dlfcn.h>

typedef void *Open(const char *name, int flags);

static bool has_driver_s_name(const char *path)
{
    const char *rest = text_after(base_name(path), "libcuda.so");
    return rest && (!*rest || *rest == '.');
}

static const char *path_of(void *library)
{
    const struct link_map *object = NULL;
    return library && !dlinfo(library, RTLD_DI_LINKMAP, &object) ? object->l_name : "";
}

/* One process has one agent, so a second driver is beyond it. */
__attribute__((noinline)) static void *open_driver(Open *next, const char *name, int flags)
{
    const struct link_map *agent = first_naming_driver(DT_SONAME);
    void *library = next(name, flags);
    if (!library || !agent || is_agent_s(path_of(library)))
        return library;
    Path link;
    if (is_cpu_device() || file_is(file_id(path_of(library)),
                                   file_id(path_beside(&link, agent->l_name, DRIVER_LINK)))) {
        dlclose(library);
        return next(DRIVER_NAME, flags);
    }
    mark_bypass();
    return library;
}

/* The loader searches the RPATH of whoever it will return to, so other calls are left by a jump. So
   are those that depend on that caller's folder. */
__attribute__((visibility("default"))) void *dlopen(const char *name, int flags)
{
    static Open *_Atomic known;
    if (!known)
        known = (Open *)dlsym(RTLD_NEXT, "dlopen");
    Open *next = known;
    if (name && has_driver_s_name(name) && *name != '$')
        return open_driver(next, name, flags);
    return next(name, flags);
}
