/* Runs within the loader, through LD_AUDIT. Every way to the driver leads to the agent, and the
   agent gets the driver that the process would have got. */
#include "auditor/search.h"
#include "record/folder.h"

#define EXPORTED __attribute__((visibility("default")))

static Path folder, agent, driver;
static FileId agent_id, driver_id; /* the second is 0 until the driver is chosen */
static const char *library_path;
static const struct link_map *program, *asker;
static bool is_cpu_device;

static const char *in_folder(Path *path, const char *name)
{
    path_set(path, folder.text);
    path_add(path, name);
    return path->text;
}

static void find_folder(const char *list)
{
    static Path item;
    for (; *list; list = item_end(list) + (*item_end(list) != 0)) {
        path_set(&item, "");
        path_add_part(&item, list, item_end(list));
        if (!text_equals(base_name(item.text), AUDITOR_NAME))
            continue;
        path_set(&folder, "");
        path_add_part(&folder, item.text, base_name(item.text));
    }
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment)
{
    (void)count;
    (void)arguments;
    for (const char *value; environment && *environment; environment++) {
        if ((value = text_after(*environment, "LD_AUDIT=")))
            find_folder(value);
        else if ((value = text_after(*environment, "LD_LIBRARY_PATH=")))
            library_path = value;
    }
    is_cpu_device = file_id(in_folder(&agent, RUNTIME_LINK)).inode;
    agent_id = file_id(in_folder(&agent, DRIVER_NAME));
}

/* The loader answers a path that it has loaded without asking, so the driver's is spelt as no
   program would spell it. */
static void choose(const char *path)
{
    driver_id = file_id(in_folder(&driver, DRIVER_LINK));
    if (!path || is_cpu_device || file_is(file_id(path), driver_id))
        return;
    path_set(&driver, "");
    path_add_part(&driver, path, base_name(path));
    path_add(&driver, "././");
    path_add(&driver, base_name(path));
    driver_id = file_id(driver.text);
}

static const char *chosen_driver(void)
{
    static Path found;
    if (!driver_id.inode)
        choose(program && search_driver(&found, program, asker ? asker : program, library_path)
                   ? found.text
                   : NULL);
    return driver.text;
}

static bool has_driver_s_name(const char *path)
{
    const char *rest = text_after(base_name(path), "libcuda.so");
    return rest && (!*rest || *rest == '.');
}

/* A process without the agent so far can still get the driver that it names. */
static bool leads_to_driver(const char *path)
{
    FileId id = file_id(path);
    if (!id.inode || file_is(id, agent_id))
        return false;
    if (!driver_id.inode && has_driver_s_name(path) && file_is_loadable(path))
        choose(path);
    return file_is(id, driver_id) || (is_cpu_device && has_driver_s_name(path));
}

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are the loader's */
EXPORTED unsigned la_version(unsigned newest)
{
    (void)newest;
    return agent_id.inode != 0;
}

EXPORTED char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
    (void)cookie;
    if (stage == LA_SER_ORIG && text_equals(base_name(name), DRIVER_LINK))
        return (char *)chosen_driver();
    bool is_path = base_name(name) != name;
    if (!is_path && (text_equals(name, DRIVER_NAME) || text_equals(name, "libcuda.so")))
        return agent.text;
    bool may_be_driver = is_path && (stage == LA_SER_ORIG || has_driver_s_name(name));
    return may_be_driver && leads_to_driver(name) ? agent.text : (char *)name;
}

/* One process has one agent, so a second driver is beyond it. */
EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t space, uintptr_t *cookie)
{
    static Path mark;
    (void)cookie;
    if (!program && space == LM_ID_BASE)
        program = object;
    if (!asker && !driver_id.inode && names_driver(object, DT_NEEDED))
        asker = object;
    if (!names_driver(object, DT_SONAME))
        return 0;
    FileId id = file_id(object->l_name);
    if (!file_is(id, agent_id) && !file_is(id, driver_id)) {
        in_folder(&mark, BYPASSED_MARK);
        leave_mark(&mark);
    }
    return 0;
}
/* NOLINTEND(readability-non-const-parameter) */
