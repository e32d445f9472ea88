/* A process whose own folders hold another driver than the launcher's, as a container's compat
   folder does, must get that one. The agent's driver is loaded before any code can run, so such a
   process starts over with the agent from a folder that leads there. This comes before all other
   constructors, so the program has done nothing yet.

   LD_AUDIT could do without the restart, but under it a program with jemalloc or other large
   thread-local variables does not start. */
#include "loader/search.h"
#include "record/folder.h"

#include <sys/syscall.h>

#define PRELOAD "LD_PRELOAD="

static const char *variable(char **environment, const char *start)
{
    const char *value = NULL;
    for (; *environment && !value; environment++)
        value = text_after(*environment, start);
    return value;
}

static uintptr_t auxiliary_value(char **environment, uintptr_t type)
{
    while (*environment)
        environment++;
    const ElfW(auxv_t) *entry = (const ElfW(auxv_t) *)(environment + 1);
    while (entry->a_type != AT_NULL && entry->a_type != type)
        entry++;
    return entry->a_type == type ? entry->a_un.a_val : 0;
}

/* Gives the agent's path there, or null. Other processes may be making the same folder. */
static const char *make_folder_for(const char *driver, const char *own)
{
    static Path agent, link, target;
    FileId id = file_id(driver);
    path_beside(&agent, own, DRIVER_FOLDER);
    path_add_number(&agent, id.device);
    path_add(&agent, "-");
    path_add_number(&agent, id.inode);
    call_system(SYS_mkdir, agent.text, (void *)0755, NULL);
    path_add(&agent, "/" DRIVER_NAME);
    call_system(SYS_symlink, "../" DRIVER_NAME, agent.text, NULL);
    long size = *driver == '/' ? 0 : call_system(SYS_getcwd, link.text, (void *)PATH_MAX, NULL);
    path_set(&target, size > 0 ? link.text : "");
    path_add(&target, size > 0 ? "/" : "");
    path_add(&target, driver);
    call_system(SYS_symlink, target.text, path_beside(&link, agent.text, DRIVER_LINK), NULL);
    return file_id(agent.text).inode && file_is(file_id(link.text), id) ? agent.text : NULL;
}

/* Under the name that it was started by, unless that is a script's. */
static const char *program_path(char **environment)
{
    static Path resolved;
    const char *given = (const char *)auxiliary_value(environment, AT_EXECFN);
    FileId id = file_id(OWN_PROGRAM);
    own_program(&resolved);
    return given && file_is(file_id(given), id)  ? given
           : file_is(file_id(resolved.text), id) ? resolved.text
                                                 : OWN_PROGRAM;
}

/* The agent's later entry in the list is the same file, and so is passed over. */
static void restart(const char *agent, char **arguments, char **environment)
{
    static Path preload;
    size_t count = 0;
    while (environment[count])
        count++;
    char *changed[count + 1];
    bool has_changed = false;
    for (size_t i = 0; i <= count; i++) {
        const char *old = i < count ? text_after(environment[i], PRELOAD) : NULL;
        changed[i] = old ? preload.text : environment[i];
        if (!old)
            continue;
        path_set(&preload, PRELOAD);
        path_add(&preload, agent);
        path_add(&preload, ":");
        path_add(&preload, old);
        has_changed = !preload.is_spoiled;
    }
    if (has_changed)
        call_system(SYS_execve, program_path(environment), arguments, changed);
}

__attribute__((constructor)) static void choose_driver(int count, char **arguments,
                                                       char **environment)
{
    static Path found, path;
    (void)count;
    const struct link_map *answering = first_naming_driver(DT_SONAME), *own = own_object();
    /* Where the loader was run as a command, it has taken its own arguments away. */
    if (!answering || !own || !auxiliary_value(environment, AT_BASE))
        return;
    bool is_agent = is_agent_s(answering->l_name);
    const char *wanted = preloaded_driver();
    if (!wanted && search_driver(&found, variable(environment, "LD_LIBRARY_PATH=")))
        wanted = found.text;
    if (!wanted || is_cpu_device())
        wanted = path_beside(&found, own->l_name, DRIVER_LINK);
    if (is_agent &&
        file_is(file_id(wanted), file_id(path_beside(&path, answering->l_name, DRIVER_LINK))))
        return;
    const char *agent = make_folder_for(wanted, own->l_name);
    if (agent && !text_equals(agent, answering->l_name))
        restart(agent, arguments, environment);
    if (!is_agent)
        mark_bypass();
}
