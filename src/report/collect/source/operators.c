/* Every operation is entered through at::_ops::NAME_OVERLOAD. Both parts may have underscores, so
   the schemas among the library's strings tell where one ends. */
#include "report/collect/source/operators.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#define NAMESPACE "aten::"
#define ENTRY_POINT "at::_ops::"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static void add_schemas(Job *job, Operators *operators, const char *text, size_t size)
{
    const char *end = memrchr(text, 0, size);
    while (end && (text = memmem(text, (size_t)(end - text), NAMESPACE, strlen(NAMESPACE)))) {
        text += strlen(NAMESPACE);
        int length = (int)strspn(text, WORD ".");
        if (text[length] == '(' && text[strspn(text, WORD)] == '.')
            *VEC_ADD(job, &operators->schemas) = job_format(job, "%.*s", length, text);
    }
}

static void read_schemas(Job *job, Operators *operators, const char *path)
{
    operators->library = job_format(job, "%s", path);
    operators->schemas.count = 0;
    elf_version(EV_CURRENT);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        Elf_Data *data = name && !strcmp(name, ".rodata") ? elf_rawdata(section, NULL) : NULL;
        if (data && data->d_buf)
            add_schemas(job, operators, data->d_buf, data->d_size);
    }
    elf_end(elf);
    if (file >= 0)
        close(file);
}

static size_t without_overload(const Operators *operators, const char *name, size_t length)
{
    VEC_EACH (schema, &operators->schemas) {
        size_t dot = strcspn(*schema, ".");
        if (strlen(*schema) == length && name[dot] == '_' && !memcmp(name, *schema, dot) &&
            !memcmp(name + dot + 1, *schema + dot + 1, length - dot - 1))
            return dot;
    }
    return length;
}

const char *operators_find(Job *job, Operators *operators, const HostFrames *native)
{
    for (size_t i = native->count; i--;) {
        const HostFrame *frame = &native->items[i];
        if (!frame->function || strncmp(frame->function, ENTRY_POINT, strlen(ENTRY_POINT)) != 0)
            continue;
        if (!operators->library || strcmp(operators->library, frame->object) != 0)
            read_schemas(job, operators, frame->object);
        const char *name = frame->function + strlen(ENTRY_POINT);
        return job_format(job, NAMESPACE "%.*s",
                          (int)without_overload(operators, name, strspn(name, WORD)), name);
    }
    return NULL;
}
