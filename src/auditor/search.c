#include "auditor/search.h"

#include "record/folder.h"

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

bool names_driver(const struct link_map *object, int tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; (entry = find_tag(entry, tag)); entry++) {
        const char *text = text_of(object, entry);
        if (text && text_equals(text, DRIVER_NAME))
            return true;
    }
    return false;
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
        path_add(found, "/" AUDITOR_NAME);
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

bool search_driver(Path *found, const struct link_map *program, const struct link_map *asker,
                   const char *library_path)
{
    const char *last = list_of(asker, DT_RUNPATH);
    return (!last && (search_rpath(found, asker) || search_rpath(found, program))) ||
           search_list(found, library_path, program) || search_list(found, last, asker);
}
