#include "loader/search.h"

#include "record/folder.h"

#include <sys/syscall.h>

static const ElfW(Dyn) * find_tag(const ElfW(Dyn) * from, int tag)
{
    while (from && from->d_tag != DT_NULL && from->d_tag != tag)
        from++;
    return from && from->d_tag == tag ? from : NULL;
}

/* The loader has added the object's address to the table's, unless it cannot write there. */
static const char *text_of(const struct link_map *object, const ElfW(Dyn) * entry)
{
    const ElfW(Dyn) *table = entry ? find_tag(object->l_ld, DT_STRTAB) : NULL;
    if (!table)
        return NULL;
    uintptr_t start = table->d_un.d_ptr;
    return (const char *)(start < object->l_addr ? start + object->l_addr : start) +
           entry->d_un.d_val;
}

static bool names_driver(const struct link_map *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; (entry = find_tag(entry, tag)); entry++) {
        const char *text = text_of(object, entry);
        if (text && text_equals(text, DRIVER_NAME))
            return true;
    }
    return false;
}

const struct link_map *first_naming_driver(int tag)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !names_driver(object, tag))
        object = object->l_next;
    return object;
}

const char *preloaded_driver(void)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (names_driver(object, DT_SONAME) &&
            !text_equals(base_name(object->l_name), DRIVER_LINK) && !is_agent_s(object->l_name))
            return object->l_name;
    return NULL;
}

const struct link_map *own_object(void)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

static const char *in_folder(Path *path, const char *name)
{
    const struct link_map *own = own_object();
    return path_beside(path, own ? own->l_name : "/", name);
}

bool is_agent_s(const char *path)
{
    Path agent;
    return file_is(file_id(path), file_id(in_folder(&agent, DRIVER_NAME)));
}

bool is_cpu_device(void)
{
    Path runtime;
    return file_id(in_folder(&runtime, RUNTIME_LINK)).inode;
}

void mark_bypass(void)
{
    Path mark;
    in_folder(&mark, BYPASSED_MARK);
    path_add_number(&mark, (uint64_t)call_system(SYS_getpid, NULL, NULL, NULL));
    call_system(SYS_mkdir, mark.text, (void *)0700, NULL);
}

static void add_origin(Path *path, const struct link_map *object)
{
    static Path program;
    if (!*object->l_name)
        own_program(&program);
    const char *file = *object->l_name ? object->l_name : program.text;
    path_add_part(path, file, base_name(file));
}

static void set_folder(Path *path, const char *item, const struct link_map *owner)
{
    const char *end = item_end(item);
    path_set(path, item == end ? "." : "");
    while (item < end) {
        const char *rest = text_after(item, "$ORIGIN");
        rest = rest ? rest : text_after(item, "${ORIGIN}");
        if (rest)
            add_origin(path, owner);
        else
            path_add_part(path, item, item + 1);
        item = rest ? rest : item + 1;
    }
}

/* In a folder of warpsan's own, the driver's name is the agent's. */
static bool search_list(Path *found, const char *list, const struct link_map *owner)
{
    for (const char *item = list && *list ? list : NULL; item;
         item = *item_end(item) ? item_end(item) + 1 : NULL) {
        set_folder(found, item, owner);
        path_add(found, "/" DRIVER_NAME);
        if (!file_is_loadable(found->text))
            continue;
        set_folder(found, item, owner);
        path_add(found, "/" LOADER_NAME);
        if (file_id(found->text).inode)
            continue;
        set_folder(found, item, owner);
        path_add(found, "/" DRIVER_NAME);
        return true;
    }
    return false;
}

static const char *list_of(const struct link_map *object, int tag)
{
    return text_of(object, find_tag(object->l_ld, tag));
}

static bool search_rpath(Path *found, const struct link_map *object)
{
    return !list_of(object, DT_RUNPATH) && search_list(found, list_of(object, DT_RPATH), object);
}

/* Unless a library needs the driver, it is taken that the program will open it. */
bool search_driver(Path *found, const char *library_path)
{
    const struct link_map *program = _r_debug.r_map, *asker = first_naming_driver(DT_NEEDED);
    asker = asker ? asker : program;
    const char *last = list_of(asker, DT_RUNPATH);
    return (!last && (search_rpath(found, asker) || search_rpath(found, program))) ||
           search_list(found, library_path, program) || search_list(found, last, asker);
}
